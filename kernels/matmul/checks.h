// What every device refuses of a MatmulSpec.
#pragma once

#include "kernels/matmul/matmul.h"

namespace kernels::gemm {

/// The elements from an operand's first to its last. Refuses strides that can't be meant.
inline int64_t extent_of(const char* name, int64_t rows, int64_t columns, int64_t batch,
                         const MatrixStrides& strides) {
  const int64_t row = strides.row.value_or(columns);
  require(row >= columns, "matmul: the row stride of ", name, " is ", row, ", but its rows have ",
          columns, " elements");
  require(strides.batch.value_or(0) >= 0, "matmul: the batch stride of ", name, " is negative");
  // Far beyond any memory, and low enough that no offset in bytes overflows.
  constexpr double kMostElements = 0x1p56;
  const double matrix = strides.batch ? *strides.batch : 1.0 * rows * row;
  require(matrix * batch + (rows + 1.0) * (row + 1.0) < kMostElements, "matmul: ", name,
          " is too large");
  if (rows == 0 || columns == 0 || batch == 0) return 0;
  return (batch - 1) * strides.batch.value_or(rows * row) + (rows - 1) * row + columns;
}

/// The least lengths of a, b and c.
inline std::array<int64_t, 3> validate(const MatmulSpec& spec) {
  require(is_floating(spec.dtype), "matmul: dtype is ", name_of(spec.dtype),
          "; it must be f32, f64, f16 or bf16");
  require(std::min({spec.m, spec.n, spec.k, spec.batch}) >= 0, "matmul: m, n, k and batch are ",
          spec.m, ", ", spec.n, ", ", spec.k, " and ", spec.batch, "; none may be negative");
  const auto [a_rows, a_columns] =
      spec.transpose_a ? std::pair(spec.k, spec.m) : std::pair(spec.m, spec.k);
  const auto [b_rows, b_columns] =
      spec.transpose_b ? std::pair(spec.n, spec.k) : std::pair(spec.k, spec.n);
  const std::array extents = {extent_of("a", a_rows, a_columns, spec.batch, spec.a_strides),
                              extent_of("b", b_rows, b_columns, spec.batch, spec.b_strides),
                              extent_of("c", spec.m, spec.n, spec.batch, spec.c_strides)};
  if (spec.batch > 1 && extents[2] > 0 && spec.c_strides.batch) {
    // The matrices follow each other, or their rows take turns.
    const int64_t row = spec.c_strides.row.value_or(spec.n);
    const int64_t batch = *spec.c_strides.batch;
    require(batch >= (spec.m - 1) * row + spec.n ||
                (batch >= spec.n && row >= (spec.batch - 1) * batch + spec.n),
            "matmul: with a batch stride of ", batch, " the matrices of c overlap");
  }
  return extents;
}

}  // namespace kernels::gemm
