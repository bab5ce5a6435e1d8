// The tiles of planar convolution: a few output channels by a few vectors of neighbouring pixels.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/matmul/tile.h"

namespace kernels::conv {

/// A vector of output pixels of one row. Offsets count floats.
struct PixelVector {
  /// Of its first pixel's window in the planes.
  int64_t source;
  /// Of its first pixel's first channel in the output.
  int64_t target;
};

struct PlanarJob {
  const float* planes;
  /// From a window's start to each of its `depth` inputs.
  const int64_t* taps;
  int64_t depth;
  /// [depth + 1][channels], the last row being the bias.
  const float* weights;
  /// Padded with repeats to a multiple of kPlanarVectorMultiple.
  const PixelVector* vectors;
  int64_t count;
  /// How many of a vector's lanes are pixels: all, unless rows are narrower than a vector.
  int64_t lanes;
  float* out;
  /// From one channel's output to the next. 1 interleaves them, which takes whole vectors and a
  /// number of channels that `PlanarKernels::interleaves` allows.
  int64_t channel_stride;
  bool relu;
  /// Input that will be needed next, which each tile prefetches `ahead_bytes` more of.
  const std::byte* ahead = nullptr;
  int64_t ahead_bytes = 0;
};

/// A multiple of the number of vectors of every tile.
inline constexpr int64_t kPlanarVectorMultiple = 12;

struct PlanarKernels {
  /// By the number of channels less one.
  std::array<void (*)(const PlanarJob&), gemm::kMaxTileRows> tiles;
  std::array<int, gemm::kMaxTileRows> vectors;
  std::array<bool, gemm::kMaxTileRows> interleaves;
  /// The most channels that use the registers well.
  int best_channels;
  /// to[i] = from[i · stride] for i in [0, count), in each of `rows` rows.
  void (*gather)(const float* from, int64_t from_row, int64_t stride, float* to, int64_t to_row,
                 int64_t rows, int64_t count);
};

const PlanarKernels& planar_kernels(Isa isa);

}  // namespace kernels::conv
