// The elementwise functions. The choice among them is made once for several values.
#pragma once

#include "kernels/gpu/math.cuh"
#include "kernels/gpu/memory.cuh"
#include "kernels/tensor/tensor.h"

namespace kernels::gpu::tensors {

template <class Real, int kCount, class Function>
KERNELS_DEVICE void transform(Pack<Real, kCount>& values, Function function) {
#pragma unroll
  for (Real& value : values.values) value = function(value);
}

template <class Real, int kCount>
KERNELS_DEVICE void apply_unary(Unary kind, Real alpha, Pack<Real, kCount>& values) {
  switch (kind) {
    case Unary::exp:
      return transform(values, [](Real x) { return exp(x); });
    case Unary::log:
      return transform(values, [](Real x) { return log(x); });
    case Unary::sqrt:
      return transform(values, [](Real x) { return sqrt(x); });
    case Unary::relu:
      return transform(values, [](Real x) { return relu(x); });
    case Unary::relu6:
      return transform(values, [](Real x) { return x > 6 ? 6 : relu(x); });
    case Unary::relu_squared:
      return transform(values, [](Real x) { return relu(x) * relu(x); });
    case Unary::silu:
      return transform(values, [](Real x) { return silu(x); });
    case Unary::gelu:
      return transform(values, [](Real x) { return gelu(x); });
    case Unary::softplus:
    case Unary::log_sigmoid: {
      // log_sigmoid(x) = −softplus(−x), but that it has no threshold.
      const Real sign = kind == Unary::softplus ? 1 : -1;
      const Real threshold = kind == Unary::softplus ? 20 : kInfinity<Real>;
      return transform(values, [=](Real x) {
        const Real smooth = sign * (relu(sign * x) + log1p(exp(-fabs(x))));
        return x > threshold ? x : smooth;
      });
    }
    case Unary::mish:
      // tanh(log(1 + e)) = n / (n + 2) with n = e(e + 2), which is 1 to the last bit from x = 20.
      return transform(values, [](Real x) {
        const Real e = exp(fmin(x, Real(20)));
        return x * fast_divide(e * (e + 2), e * (e + 2) + 2);
      });
    case Unary::selu:
    case Unary::elu:
    case Unary::celu: {
      const Real above = kind == Unary::selu ? Real(1.0507009873554804934) : 1;
      const Real below = kind == Unary::selu ? Real(1.7580993408473768599) : alpha;
      const Real rate = kind == Unary::celu ? 1 / alpha : 1;
      return transform(values, [=](Real x) {
        const Real negative = below * expm1(x * rate);
        return x > 0 ? above * x : negative;
      });
    }
    case Unary::leaky_relu:
      return transform(values, [=](Real x) { return x > 0 ? x : alpha * x; });
    case Unary::scalar_mul:
      return transform(values, [=](Real x) { return alpha * x; });
    case Unary::step:
      return transform(values, [](Real x) { return Real(x >= 0 ? 1 : 0); });
  }
}

template <class Real, int kCount>
KERNELS_DEVICE void apply_binary(Binary kind, Pack<Real, kCount>& values,
                                 const Pack<Real, kCount>& others) {
  const auto combine = [&](auto function) {
#pragma unroll
    for (int index = 0; index < kCount; ++index)
      values[index] = function(values[index], others[index]);
  };
  switch (kind) {
    case Binary::add:
      return combine([](Real x, Real y) { return x + y; });
    case Binary::subtract:
      return combine([](Real x, Real y) { return x - y; });
    case Binary::mul:
      return combine([](Real x, Real y) { return x * y; });
    case Binary::maximum:
      return combine([](Real x, Real y) { return x > y || is_nan(x) ? x : y; });
    case Binary::gate:
      return combine([](Real x, Real y) { return x > 0 ? y : 0; });
  }
}

}  // namespace kernels::gpu::tensors
