// The kernels behind convolution.
#pragma once

#include "kernels/gpu/matmul_kernels.h"

namespace kernels::gpu::convolution {

struct Axis {
  int size;
  int stride;
  int pad;
  int dilation;
  Divisor kernel;
  Divisor outputs;
};

/// The input, as the windows that the output's pixels take from it. Offsets within an image are
/// below 2^31.
struct Windows {
  const float* data;
  Axis height;
  Axis width;
  /// Of the output, in all images.
  int pixels;
  /// In a group.
  Divisor channels;
  int64_t image_stride;
  int pixel_stride;
  int channel_stride;
  /// Whether four channels of a group can be read at once.
  bool aligned;
};

/// For each group, the weights times a matrix with a window in each column.
struct Implicit {
  product::Operand weights;
  Windows windows;
};

product::TileKernel<Implicit> tile_kernel(const DeviceInfo& device, bool tf32, int rows);

inline constexpr int kDirectThreads = 256;
/// The pixels of a thread of the direct kernel.
inline constexpr int kDirectPixels = 4;

/// A thread sums a pack of neighbouring output channels, and a block has 2^lane_bits such packs.
struct Direct {
  Windows windows;
  const float* weights;
  const float* bias;
  float* output;
  Activation activation;
  int outputs;
  Divisor group_outputs;
  Divisor depth;
  int lane_bits;
  Divisor channel_blocks;
  bool planar;
  bool aligned_output;
};

using DirectKernel = void (*)(Direct);

/// A pack is 1, 4 or 8 channels of one group or, if `depthwise`, 4 groups of one channel each.
DirectKernel direct_kernel(int pack, bool depthwise);

/// Winograd's F(4×4, 3×3): a tile of outputs comes from 6 × 6 products, and not from 12 × 12.
inline constexpr int kWinogradTile = 4;
inline constexpr int kWinogradPoints = 6;

/// A matrix for each of the 36 points, of `count` elements in lines of `length`.
struct Transformed {
  float* data;
  uint32_t count;
  Divisor length;
  int pitch;
  int64_t stride;
};

struct Winograd {
  Windows windows;
  const float* weights;
  const float* bias;
  float* output;
  Activation activation;
  int outputs;
  bool planar;
  /// Whether each row of a tile of the output is 16 aligned bytes.
  bool aligned_rows;
  /// An image's tiles.
  Divisor down;
  Divisor across;
  /// [tile][channel], or the reverse if planar.
  Transformed inputs;
  Transformed products;
  /// [output channel][input channel].
  Transformed filters;
  float input_matrix[kWinogradPoints][kWinogradPoints];
  float filter_matrix[kWinogradPoints][3];
  float output_matrix[kWinogradTile][kWinogradPoints];
};

void before_products(const Winograd& winograd, Stream stream);
void after_products(const Winograd& winograd, Stream stream);

}  // namespace kernels::gpu::convolution
