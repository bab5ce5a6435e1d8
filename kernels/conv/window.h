// Which inputs an output reads along one axis.
#pragma once

#include <numeric>

#include "kernels/conv/conv.h"
#include "kernels/core/integers.h"

namespace kernels::conv {

/// The input positions that a range of outputs reads. The padding lies outside [0, size).
inline Range window_of(const ConvAxis& axis, Range outputs) {
  return {outputs.begin * axis.stride - axis.pad,
          (outputs.end - 1) * axis.stride - axis.pad + axis.extent()};
}

/// The outputs read only every so many positions of their window.
inline int64_t window_step(const ConvAxis& axis, Range outputs) {
  return std::max<int64_t>(
      1, std::gcd(outputs.size() > 1 ? axis.stride : 0, axis.kernel > 1 ? axis.dilation : 0));
}

/// The taps of an output's window that are not padding.
inline Range taps_inside(const ConvAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.pad;
  const auto taps_before = [&](int64_t position) {
    if (position <= start) return int64_t{0};
    return position >= start + axis.extent() ? axis.kernel
                                             : ceil_div(position - start, axis.dilation);
  };
  return {taps_before(0), taps_before(axis.size)};
}

}  // namespace kernels::conv
