// What every device refuses of a ConvSpec.
#pragma once

#include <algorithm>

#include "kernels/conv/conv.h"
#include "kernels/core/error.h"

namespace kernels::conv {

/// Far beyond any memory, and low enough that no offset in bytes overflows.
inline constexpr double kMostElements = 0x1p56;

/// Returns the padded size.
inline double validate(const char* name, const ConvAxis& axis) {
  require(std::min({axis.size, axis.kernel, axis.stride, axis.dilation}) >= 1 && axis.pad >= 0,
          "conv: ", name, " has size ", axis.size, ", kernel ", axis.kernel, ", stride ",
          axis.stride, ", dilation ", axis.dilation, " and pad ", axis.pad,
          "; pad must be 0 or more, and the others 1 or more");
  const double padded = axis.size + 2.0 * axis.pad;
  require(padded < kMostElements, "conv: ", name, " is too large");
  require((axis.kernel - 1.0) * axis.dilation < padded, "conv: along ", name, " a kernel of ",
          axis.kernel, " at dilation ", axis.dilation, " is larger than size ", axis.size,
          " with pad ", axis.pad);
  return padded;
}

inline void validate(const ConvSpec& spec) {
  require(spec.images >= 0, "conv: images is ", spec.images, "; it must be 0 or more");
  const double pixels = validate("height", spec.height) * validate("width", spec.width);
  require(std::min({spec.in_channels, spec.out_channels, spec.groups}) >= 1 &&
              spec.in_channels % spec.groups == 0 && spec.out_channels % spec.groups == 0,
          "conv: in_channels (", spec.in_channels, ") and out_channels (", spec.out_channels,
          ") must be positive multiples of groups (", spec.groups, ")");
  const double taps = 1.0 * spec.height.kernel * spec.width.kernel;
  require((spec.images + 1.0) * pixels * std::max(spec.in_channels, spec.out_channels) <
                  kMostElements &&
              taps * spec.in_channels * spec.out_channels < kMostElements,
          "conv: the tensors are too large");
}

}  // namespace kernels::conv
