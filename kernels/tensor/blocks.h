// The vector loops under the elementwise operations. Each does one block, and knows no shape.
#pragma once

#include <hwy/cache_control.h>

#include <cstddef>

#include "kernels/core/threads.h"
#include "kernels/tensor/tensor.h"

namespace kernels::tensor {

/// `rows` runs of `columns` elements. Strides, from row to row, count elements.
struct Block {
  struct Input {
    const void* data;
    int64_t stride;
    /// One element stands for a whole row.
    bool broadcast;
  };

  int64_t rows;
  int64_t columns;
  Input inputs[2];
  void* out;
  int64_t out_stride;
  double alpha;
  /// Write around the caches, which saves reading the output first.
  bool stream;
};

using BlockKernel = void (*)(const Block&);

/// Whether a function costs no more than moving its elements.
constexpr bool is_cheap(Unary function) {
  return function == Unary::relu || function == Unary::relu6 || function == Unary::relu_squared ||
         function == Unary::leaky_relu || function == Unary::scalar_mul || function == Unary::step;
}

/// Only a binary kernel takes a broadcast input, and only one.
BlockKernel unary_kernel(Isa isa, Unary function, DType dtype);
BlockKernel binary_kernel(Isa isa, Binary function, DType dtype);
BlockKernel copy_kernel(Isa isa, int64_t element_size);

/// Writes a row of each input in turn. `bytes`, the rows' lengths, are even.
void join_rows(Isa isa, std::array<const void*, 2> inputs, std::array<int64_t, 2> bytes,
               int64_t rows, void* out, bool stream);

/// Rounds `count` floats to f16 or bf16.
void narrow_floats(Isa isa, const float* from, int64_t count, DType dtype, void* to);

/// to[column][row] = from[row][column].
using TransposeKernel = void (*)(const void* from, int64_t from_stride, int64_t rows,
                                 int64_t columns, void* to, int64_t to_stride);

TransposeKernel transpose_kernel(Isa isa, int64_t element_size);

/// A block of the output, at least kRows each way, from a transposed source: a copy, or for f32
/// and f64 a sum or product with another operand that is not the output.
struct Band {
  static constexpr int64_t kRows = 16;
  enum class Other { none, like_source, like_output };

  int64_t rows;
  int64_t columns;
  /// Its stride is from one of the output's columns to the next.
  Block::Input source;
  void* out;
  int64_t out_stride;
  /// Only if every row is made of whole, aligned cache lines.
  bool stream;
  Other other_layout = Other::none;
  Block::Input other = {};
  bool multiply = false;
};

using BandKernel = void (*)(const Band&);

BandKernel band_kernel(Isa isa, int64_t element_size);

/// Whether an operation that touches this many bytes should write around the caches. The last
/// one keeps most of a working set that is only a little larger than it.
inline bool should_stream(double bytes) { return bytes > 1.5 * static_cast<double>(caches().l3); }

/// Each thread that has written around the caches calls this before others may read.
inline void finish_streaming() { hwy::FlushStream(); }

/// Up to this many elements, the pool is never woken.
inline constexpr int64_t kMostElementsAlone = 8192;

/// The threads worth using on this many elements.
inline int threads_for_elements(int64_t elements, double nanoseconds_each,
                                const Execution& resolved) {
  return elements <= kMostElementsAlone || resolved.threads == 1
             ? 1
             : threads_for(elements * nanoseconds_each, resolved.threads);
}

inline const void* advance(const void* pointer, int64_t bytes) {
  return static_cast<const std::byte*>(pointer) + bytes;
}
inline void* advance(void* pointer, int64_t bytes) {
  return static_cast<std::byte*>(pointer) + bytes;
}

}  // namespace kernels::tensor
