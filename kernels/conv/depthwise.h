// The kernel for groups narrower than a vector: each vector holds several whole groups.
#pragma once

#include <cstdint>

#include "kernels/conv/window.h"

namespace kernels::conv {

/// A run of output pixels of one NHWC row. Strides count floats.
struct DepthwiseRow {
  /// Column 0 of the first of the `kernel_rows` input rows that are not padding.
  const float* x;
  int64_t x_row;
  int64_t kernel_rows;
  /// [chunk][kernel row][kernel column][group_in][lanes], from that first row on.
  const float* weights;
  int64_t chunk_weights;
  /// [chunk][lanes]
  const float* bias;
  /// Column 0 of the output row.
  float* y;
  Range columns;

  ConvAxis width;
  int64_t in_channels, out_channels;
  /// The channels that one vector's groups read and write.
  int64_t chunk_in, chunk_out;
  int64_t group_in;
  /// [group_in][lanes]: the input lane that each output lane multiplies. Null if they are the same.
  const int32_t* sources;
  bool relu;
};

using DepthwiseKernel = void (*)(const DepthwiseRow&);

DepthwiseKernel depthwise_kernel(Isa isa);

}  // namespace kernels::conv
