// Products as dot products, with vectors along the depth: for a few rows against many.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/matmul/tile.h"

namespace kernels::gemm {

/// Rows of `many` that a tile takes at once: their sums fill 128 bits of floats.
inline constexpr int kDotColumns = 4;

/// sums[i][j] = few[i] · many[j]. `few` holds words, and `many` elements of the family's format.
/// Strides are in bytes.
struct Dots {
  const std::byte* few;
  int64_t few_row;
  int64_t rows;
  const std::byte* many;
  int64_t many_row;
  int64_t columns;
  /// In elements.
  int64_t depth;
  /// Its rows are padded to a multiple of kDotColumns.
  std::byte* sums;
  int64_t sums_row;
  bool accumulate = false;
  /// If not 0, the rows of `many` this many bytes further on are prefetched.
  int64_t ahead = 0;
};

using DotKernel = void (*)(const Dots&);

DotKernel dot_kernel(Isa isa, Format format);

}  // namespace kernels::gemm
