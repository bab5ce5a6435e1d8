// The kernels behind matmul, and the parts of them that convolution shares.
#pragma once

#include "kernels/core/activation.h"
#include "kernels/core/dtype.h"
#include "kernels/gpu/tile_grid.h"

namespace kernels::gpu::product {

/// Where a batch of results goes, and what is done to it on the way. Each is `lines` of `length`.
struct Output {
  void* data = nullptr;
  // Null if not wanted. The addend and the gate lie as `data` does.
  const void* bias = nullptr;
  const void* addend = nullptr;
  const void* gate = nullptr;
  int batch = 1;
  int lines = 0;
  int length = 0;
  int64_t line_stride = 0;
  int64_t batch_stride = 0;
  /// A line lies in runs of this many neighbours, such as the pixels of one image after another.
  Divisor run = Divisor(INT32_MAX);
  int64_t run_stride = 0;
  /// The bias has an element for each line, rather than for each place in a line.
  bool bias_by_line = false;
  int64_t bias_batch_stride = 0;
  double alpha = 1;
  double beta = 0;
  Activation activation = Activation::none;
  /// Whether fours of elements can be moved at once.
  bool aligned = false;
  /// If set, raw sums go here instead, as [splits][batch][lines][partial_length()].
  void* partials = nullptr;

  constexpr int partial_length() const { return (length + 3) / 4 * 4; }
};

/// How a product of m × depth by depth × n is dealt to blocks.
struct Tiling {
  int m;
  int n;
  int depth;
  /// Whether the output's lines are the product's columns.
  bool transposed;
  Bands bands;
  Divisor tiles;
  Divisor batch;
  int split_depth;
  /// Tiles of the operands that shared memory holds, and lines of the result.
  int slots;
  int staged_lines;
};

/// A batch of stored matrices.
struct Operand {
  const void* data;
  int64_t line_stride;
  int64_t batch_stride;
  /// The elements of a line that may be read; any beyond the matrix are zeros.
  int length;
  /// Whether each line starts on 16 bytes.
  bool aligned;
};

struct Matrices {
  Operand left;
  Operand right;
};

/// A tile kernel's fixed sizes.
struct TileShape {
  int m = 0;
  int n = 0;
  int depth = 0;
  /// Warps that share each sum.
  int slices = 0;
  int slot_bytes = 0;
  /// Shared memory after the slots.
  int extra_bytes = 0;
  /// Blocks that a multiprocessor has registers for.
  int resident = 0;
  bool tensor = false;
};

template <class Inputs>
struct TileKernel {
  /// Null if there is no such kernel.
  void (*function)(Inputs, Tiling, Output) = nullptr;
  TileShape shape = {};
};

/// The rows of the tiles that there may be kernels for.
inline constexpr std::array<int, 3> kTileRows = {128, 64, 16};

/// A square tile has no kernel with only the right operand along the depth: exchange the two.
TileKernel<Matrices> tile_kernel(const DeviceInfo& device, DType dtype, bool tf32, int rows,
                                 bool left_along_depth, bool right_along_depth);

inline constexpr int kVectorThreads = 256;

/// A matrix times a vector. The results are one line of the output, or its only column.
struct VectorProduct {
  Operand matrix;
  /// Its line stride is from one element to the next.
  Operand vector;
  int count;
  int depth;
  /// log2 of the threads that share a sum in `dots`, and of a block's results in `columns`.
  int width_bits;
  Divisor blocks;
  Divisor batch;
  int split_depth;
};

using VectorKernel = void (*)(VectorProduct, Output);

/// For a matrix along the depth, and for one across it. The `wide` ones read 16 bytes at a time,
/// and need whole, aligned lines of that.
VectorKernel dots_kernel(DType dtype, bool wide);
VectorKernel columns_kernel(DType dtype, bool wide);

/// Adds up `output.partials`, if there are any, and finishes the results.
void merge_splits(DType dtype, const Output& output, int splits, Stream stream);

/// Copies a batch of matrices to dense ones whose lines are lengthened by zeros to `pitch`.
void realign(DType dtype, const Operand& source, int64_t batch, int64_t lines, void* target,
             int64_t pitch, Stream stream);

}  // namespace kernels::gpu::product
