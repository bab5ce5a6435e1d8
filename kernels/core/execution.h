// Where a plan or a call may run: how many threads, and up to which instruction set.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace kernels {

/// In ascending order. `baseline` is SSE2 on x86-64 and NEON on Arm.
enum class Isa : int16_t { baseline, avx2, avx512, avx512_bf16 };

/// Highway's name for it: SSE2, NEON, AVX2, AVX3 or AVX3_ZEN4.
std::string_view name_of(Isa isa);

/// The instruction sets that are compiled in and that this CPU has, in ascending order.
std::span<const Isa> available_isas();

/// How a matmul, convolution or attention plan chooses among its methods.
enum class Planning : int16_t {
  /// By a model of their cost: at once, and the same way each time.
  estimate,
  /// By timing the likeliest on arrays of the plan's own, for up to about 0.1 s. Another plan of
  /// the same spec may then round differently.
  measure,
};

struct Execution {
  /// At most this many threads; 0 is OpenMP's default. Small problems use fewer.
  int threads = 0;
  /// The best available instruction set up to this one is used.
  Isa isa = Isa::avx512_bf16;
  Planning planning = Planning::estimate;

  /// The thread count and instruction set that this stands for on this machine.
  Execution resolved() const;
};

/// Bytes of data cache that blocking may count on: the first two levels a core, the last in all.
struct Caches {
  int64_t l1;
  int64_t l2;
  int64_t l3;
};

const Caches& caches();

}  // namespace kernels
