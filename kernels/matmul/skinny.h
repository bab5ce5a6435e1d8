// Products of a few rows with a large matrix, which is read once, in the order it lies in.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/matmul/tile.h"

namespace kernels::gemm {

/// sums[i][j] = Σ few[i][step] · many[step][j]. `few` holds words that run along the depth, and
/// `many` elements of the kernel's format. Strides are in bytes.
struct Skinny {
  const std::byte* few;
  int64_t few_row;
  int64_t rows;
  const std::byte* many;
  /// Between the contiguous runs of `many`.
  int64_t many_row;
  int64_t columns;
  /// In elements.
  int64_t depth;
  /// Its rows are padded to whole cache lines, and the padding is overwritten.
  std::byte* sums;
  int64_t sums_row;
  bool accumulate = false;
  /// If not 0, dot products prefetch the runs of `many` this many bytes further on.
  int64_t ahead = 0;
};

using SkinnyKernel = void (*)(const Skinny&);

/// Columns that a tile of dot products takes at once: their sums fill 128 bits of floats.
inline constexpr int kDotColumns = 4;

/// Whether a vector of dot products is taken at once, which needs a format without pairs.
constexpr bool dots_are_short(int64_t rows, int64_t columns, int64_t depth, int64_t lanes) {
  return depth <= lanes && rows <= 4 && columns >= lanes;
}

/// For a `many` that is contiguous along the depth: each sum is a dot product.
SkinnyKernel dot_kernel(Isa isa, Format format);

inline constexpr int kMaxAxpyRows = 4;

/// Whether rows of `many` that follow each other with no gap are taken several to a vector.
constexpr bool axpy_rows_are_short(int64_t columns, int64_t depth, int64_t lanes) {
  return 2 * columns <= lanes && depth >= 4 * lanes;
}

/// For a `many` that is contiguous along the columns, and at most kMaxAxpyRows rows: multiples of
/// its rows are added to the sums. It takes no pairs.
SkinnyKernel axpy_kernel(Isa isa, Format format);

}  // namespace kernels::gemm
