// Integer arithmetic for tiling.
#pragma once

#include <algorithm>
#include <cstdint>

namespace kernels {

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

constexpr int64_t round_down(int64_t value, int64_t step) { return value / step * step; }

struct Range {
  int64_t begin;
  int64_t end;

  constexpr int64_t size() const { return end - begin; }
};

/// Part `index` of [0, count) cut into `parts` nearly equal parts at multiples of `step`.
constexpr Range share_of(int64_t count, int64_t parts, int64_t index, int64_t step = 1) {
  if (parts == 1) return {0, count};
  const int64_t steps = ceil_div(count, step);
  return {std::min(count, steps * index / parts * step),
          std::min(count, steps * (index + 1) / parts * step)};
}

}  // namespace kernels
