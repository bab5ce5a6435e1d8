// Nested loops as a kernel's argument: a flat index becomes an offset into each of several arrays.
#pragma once

#include "kernels/core/view.h"
#include "kernels/gpu/launch.h"

namespace kernels::gpu {

template <class Offset, int kArrays>
struct Walk {
  struct Loop {
    Divisor size;
    Offset strides[kArrays];
  };

  /// It needs no division, and is often the only one.
  Loop outermost = {};
  /// The others, innermost first.
  Loop inner[kMaxRank] = {};
  int inner_count = 0;

  /// Adds a loop around the others.
  void enclose(int64_t size, const std::array<int64_t, kArrays>& strides) {
    if (size == 1) return;
    if (outermost.size.value() > 1) inner[inner_count++] = outermost;
    outermost.size = Divisor(size);
    std::copy(strides.begin(), strides.end(), outermost.strides);
  }
};

}  // namespace kernels::gpu
