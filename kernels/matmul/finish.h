// The part of an epilogue that the tiles leave to a pass over their sums while those are in cache.
#pragma once

#include <cstdint>

#include "kernels/core/activation.h"
#include "kernels/core/dtype.h"
#include "kernels/core/execution.h"

namespace kernels::gemm {

/// out = activation(alpha · sums + beta · out + bias), rounded to the type of `out`. The sums and
/// the bias are floats, or doubles for f64, and `sums` may be `out`. Strides are in bytes.
struct Epilogue {
  const void* sums;
  int64_t sums_row;
  void* out;
  int64_t out_row;
  int64_t rows;
  int64_t columns;
  Activation activation = Activation::none;
  double alpha = 1;
  double beta = 0;
  /// A value for each column, or with `bias_by_row` for each row.
  const void* bias = nullptr;
  bool bias_by_row = false;
};

using Finish = void (*)(const Epilogue&);

Finish finisher(Isa isa, DType out);

}  // namespace kernels::gemm
