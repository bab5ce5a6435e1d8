// The vector loops that measure a CPU's limits, on its best instruction set.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "benchmarks/api/case.h"

namespace bench {

/// Does independent multiply-adds in registers, as fast as the CPU can for inputs of this type.
/// Returns the FLOPs done, which grow with `repeats`.
double burn_arithmetic(DType dtype, int64_t repeats);

enum class Traffic { read, write, copy };

/// Ways of moving memory. Which is fastest depends on the CPU and on the level.
inline constexpr int kTrafficStyles = 3;

/// Passes `repeats` times over `data`, which is aligned to 64 bytes and a multiple of 4096 long.
/// Returns the bytes moved.
double move_memory(Traffic traffic, int style, std::span<std::byte> data, int64_t repeats);

/// Highway's name for an instruction set of this CPU, from a user's spelling. Throws UsageError.
std::string canonical_isa(std::string_view name);

}  // namespace bench
