// The host's side of the kernels that use Hopper's copy engine and warpgroups.
#pragma once

#include "kernels/core/dtype.h"
#include "kernels/gpu/launch.h"

namespace kernels::gpu::hopper {

/// Four warps, which multiply together.
inline constexpr int kGroupThreads = 128;
inline constexpr int kGroupWarps = kGroupThreads / kWarp;
/// The rows of a result that a group and a warp hold.
inline constexpr int kGroupRows = 64;
inline constexpr int kWarpRows = 16;

/// A tile in shared memory is a row of panels, whose lines are this long. The 16-byte pieces of
/// line i change places by i mod 8, so that a column's are in different banks.
inline constexpr int kLineBytes = 128;

/// What a warp has for its results on their way out: two panels.
inline constexpr int kWarpStagingBytes = 2 * kWarpRows * kLineBytes;

/// A batch of matrices in device memory. It starts on 16 bytes, as do its lines and matrices.
struct Array {
  const void* data;
  DType dtype;
  int64_t length;
  int64_t lines;
  int64_t matrices;
  int64_t line_stride;
  int64_t matrix_stride;
  /// Of the panels that are copied to or from it.
  int panel_lines;
  /// Whether floats are rounded to TF32 as they are read.
  bool tf32 = false;
};

/// An Array as the copy engine wants it described.
struct alignas(64) TensorMap {
  uint64_t words[16];
};

TensorMap map_of(const Array& array);

}  // namespace kernels::gpu::hopper
