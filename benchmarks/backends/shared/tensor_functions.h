#pragma once

#include "benchmarks/workloads/tensor.h"
#include "kernels/tensor/tensor.h"

namespace bench {

/// The library's function for a unary operation.
inline kernels::Unary library_function(UnaryOp op) {
  using enum kernels::Unary;
  static constexpr std::array kFunctions = {
      exp,  log,  sqrt, relu,       relu6,      relu_squared, silu, softplus,   log_sigmoid,
      mish, selu, gelu, leaky_relu, leaky_relu, elu,          celu, scalar_mul, step};
  static_assert(kFunctions.size() == kUnaryNames.size());
  return kFunctions[static_cast<size_t>(op)];
}

}  // namespace bench
