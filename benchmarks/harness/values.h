// The values of one key: their canonical text, and sweeps over them. Both throw UsageError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "benchmarks/api/workload.h"

namespace bench {

/// Sizes, and the products of shapes, are below this.
inline constexpr int64_t kSizeLimit = int64_t{1} << 40;

std::string canonical_value(const Key& key, std::string_view text);

/// `64,100` lists values, and `64..1024` doubles.
std::vector<std::string> sweep_values(const Key& key, std::string_view text);

}  // namespace bench
