// Scalar functions in float and double, for the elementwise kernels and the fused epilogues.
#pragma once

#include "kernels/core/activation.h"
#include "kernels/gpu/platform.cuh"

namespace kernels::gpu {

template <class Real>
inline constexpr Real kInfinity = __builtin_huge_val();

/// Within 2 ULP. Results below 2^−126 may be 0.
using platform::fast_exp2;

/// Within 2 ULP, for |y| from 2^−126 to 2^126; beyond that it may be 0.
using platform::fast_divide;
KERNELS_DEVICE double fast_divide(double x, double y) { return x / y; }

/// Within 2 + |x| ULP in float, which suits a softmax's x ≤ 0.
KERNELS_DEVICE float fast_exp(float x) { return fast_exp2(x * 1.4426950408889634F); }
KERNELS_DEVICE double fast_exp(double x) { return exp(x); }

template <class Real>
KERNELS_DEVICE bool is_nan(Real x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// NaN stays NaN.
template <class Real>
KERNELS_DEVICE Real relu(Real x) {
  return x < 0 ? 0 : x;
}

template <class Real>
KERNELS_DEVICE Real gelu(Real x) {
  return x * (Real(0.5) + Real(0.5) * erf(x * Real(0.70710678118654752440)));
}

template <class Real>
KERNELS_DEVICE Real silu(Real x) {
  return fast_divide(x, 1 + exp(-x));
}

template <class Real>
KERNELS_DEVICE Real activate(Activation activation, Real x) {
  if (activation == Activation::none) return x;
  if (activation == Activation::relu) return relu(x);
  return activation == Activation::gelu ? gelu(x) : silu(x);
}

}  // namespace kernels::gpu
