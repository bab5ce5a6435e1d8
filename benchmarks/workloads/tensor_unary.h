// The unary operations by their textbook formulas: in long double the reference, and in the
// case's own type the `scalar` back end.
#pragma once

#include <cmath>
#include <numbers>

#include "benchmarks/workloads/tensor.h"

namespace bench {

template <class Real>
[[gnu::always_inline]] inline Real unary_value(UnaryOp function, Real x, Real alpha) {
  const Real rectified = x < 0 ? 0 : x;
  switch (function) {
    case UnaryOp::exp:
      return std::exp(x);
    case UnaryOp::log:
      return std::log(x);
    case UnaryOp::sqrt:
      return std::sqrt(x);
    case UnaryOp::relu:
      return rectified;
    case UnaryOp::relu6:
      return rectified > 6 ? 6 : rectified;
    case UnaryOp::relu_squared:
      return rectified * rectified;
    case UnaryOp::silu:
      return x / (1 + std::exp(-x));
    case UnaryOp::softplus:
      return x > 20 ? x : std::log1p(std::exp(x));
    case UnaryOp::log_sigmoid:
      return (x > 0 ? 0 : x) - std::log1p(std::exp(-std::abs(x)));
    case UnaryOp::mish:
      return x * std::tanh(std::log1p(std::exp(x)));
    case UnaryOp::selu:
      return static_cast<Real>(kSeluScale) *
             (x > 0 ? x : static_cast<Real>(kSeluAlpha) * std::expm1(x));
    case UnaryOp::gelu:
      return x * (std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2);
    case UnaryOp::leaky_relu:
    case UnaryOp::prelu:
      return x > 0 ? x : alpha * x;
    case UnaryOp::elu:
      return x > 0 ? x : alpha * std::expm1(x);
    case UnaryOp::celu:
      return x > 0 ? x : alpha * std::expm1(x / alpha);
    case UnaryOp::scalar_mul:
      return alpha * x;
    case UnaryOp::step:
      break;
  }
  return x >= 0 ? 1 : 0;
}

}  // namespace bench
