// The elementwise functions, on vectors of float or double. tensor.h states their errors.

#include "kernels/tensor/tensor.h"

#if defined(KERNELS_TENSOR_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_TENSOR_FUNCTIONS_INL_H
#undef KERNELS_TENSOR_FUNCTIONS_INL_H
#else
#define KERNELS_TENSOR_FUNCTIONS_INL_H
#endif

#include "kernels/core/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// log(1 + f) = 2 atanh(s) with s = f / (2 + f), by kTerms terms of its series after the first.
/// As 2s = f − s·f, the leading term is exact, and the division's error is scaled down by s.
template <int kTerms, class D>
HWY_INLINE hn::Vec<D> log1p_series(D d, hn::Vec<D> f) {
  const auto s = hn::Div(f, hn::Add(f, hn::Set(d, 2)));
  const auto z = hn::Mul(s, s);
  auto series = hn::Set(d, 2. / (2 * kTerms + 1));
  unroll<kTerms - 1>([&](auto step) KERNELS_LAMBDA {
    series = hn::MulAdd(series, z, hn::Set(d, 2. / (2 * (kTerms - step) - 1)));
  });
  return hn::MulAdd(s, hn::MulSub(series, z, f), f);
}

/// log(x) − shift · log 2, for a positive normal x.
template <class D>
HWY_INLINE hn::Vec<D> log_of_normal(D d, hn::Vec<D> x, hn::Vec<D> shift) {
  using T = hn::TFromD<D>;
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  const hn::RebindToSigned<D> integers;
  // x = 2^n · m with m in [√½, √2), so that s² < 0.03.
  const auto bits = hn::BitCast(integers, x);
  const auto n = hn::ShiftRight<kFractionBits>(
      hn::Sub(bits, hn::BitCast(integers, hn::Set(d, std::numbers::sqrt2_v<T> / 2))));
  const auto m = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<kFractionBits>(n)));
  const auto fraction = log1p_series<kIsFloat<D> ? 4 : 10>(d, hn::Sub(m, hn::Set(d, 1)));
  return hn::MulAdd(hn::Sub(hn::ConvertTo(d, n), shift), hn::Set(d, std::numbers::ln2_v<T>),
                    fraction);
}

template <class D>
HWY_NOINLINE hn::Vec<D> log_of_anything(D d, hn::Vec<D> x) {
  const auto tiny = hn::Lt(x, hn::Set(d, std::numeric_limits<hn::TFromD<D>>::min()));
  auto result = log_of_normal(d, hn::IfThenElse(tiny, hn::Mul(x, hn::Set(d, 0x1p60)), x),
                              hn::IfThenElseZero(tiny, hn::Set(d, 60)));
  result = hn::IfThenElse(hn::Lt(x, hn::Inf(d)), result, x);
  result = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(hn::Inf(d)), result);
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d), result);
}

template <class D>
HWY_INLINE hn::Vec<D> log(D d, hn::Vec<D> x) {
  const auto ordinary = hn::And(hn::Ge(x, hn::Set(d, std::numeric_limits<hn::TFromD<D>>::min())),
                                hn::Lt(x, hn::Inf(d)));
  return HWY_LIKELY(hn::AllTrue(d, ordinary)) ? log_of_normal(d, x, hn::Zero(d))
                                              : log_of_anything(d, x);
}

/// e^x − 1, for x up to where e^x overflows.
template <class D>
HWY_INLINE hn::Vec<D> expm1(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1);
  const auto e = reduce_exponent(d, at_least(x, hn::Set(d, -40)));
  const auto power = scale_by_power<false>(d, one, e.rounded);
  return hn::MulAdd(power, hn::Mul(e.slope, e.r), hn::Sub(power, one));
}

/// log(1 + e^−|x|).
template <class D>
HWY_INLINE hn::Vec<D> softplus_excess(D d, hn::Vec<D> x) {
  // s ≤ ⅓, so each term is a ninth of the last.
  return log1p_series<kIsFloat<D> ? 6 : 15>(d, exp(d, hn::Neg(hn::Abs(x))));
}

template <Unary kFunction, class D>
HWY_INLINE hn::Vec<D> evaluate(D d, hn::Vec<D> x, hn::Vec<D> alpha) {
  const auto zero = hn::Zero(d);
  const auto one = hn::Set(d, 1);
  const auto below_zero = [&](hn::Vec<D> negative_part) KERNELS_LAMBDA {
    return hn::IfThenElse(hn::Lt(x, zero), negative_part, x);
  };
  if constexpr (kFunction == Unary::exp) {
    return exp(d, x);
  } else if constexpr (kFunction == Unary::log) {
    return log(d, x);
  } else if constexpr (kFunction == Unary::sqrt) {
    return hn::Sqrt(x);
  } else if constexpr (kFunction == Unary::relu) {
    return relu(d, x);
  } else if constexpr (kFunction == Unary::relu6) {
    return at_most(relu(d, x), hn::Set(d, 6));
  } else if constexpr (kFunction == Unary::relu_squared) {
    return hn::Mul(relu(d, x), relu(d, x));
  } else if constexpr (kFunction == Unary::silu) {
    return silu(d, x);
  } else if constexpr (kFunction == Unary::softplus) {
    return hn::IfThenElse(hn::Gt(x, hn::Set(d, 20)), x, hn::Add(relu(d, x), softplus_excess(d, x)));
  } else if constexpr (kFunction == Unary::log_sigmoid) {
    return hn::Sub(at_most(x, zero), softplus_excess(d, x));
  } else if constexpr (kFunction == Unary::mish) {
    // tanh(log(1 + e)) = n / (n + 2) with n = e · (e + 2), which is 1 from e = exp(20) up.
    const auto two = hn::Set(d, 2);
    const auto e = exp(d, at_most(x, hn::Set(d, 20)));
    const auto n = hn::MulAdd(e, e, hn::Add(e, e));
    return hn::Mul(x, hn::Div(n, hn::Add(n, two)));
  } else if constexpr (kFunction == Unary::selu) {
    constexpr double kScale = 1.0507009873554804934193349852946;
    constexpr double kAlpha = 1.6732632423543772848170429916717;
    return hn::Mul(
        below_zero(expm1(d, x)),
        hn::IfThenElse(hn::Lt(x, zero), hn::Set(d, kScale * kAlpha), hn::Set(d, kScale)));
  } else if constexpr (kFunction == Unary::gelu) {
    return gelu(d, x);
  } else if constexpr (kFunction == Unary::leaky_relu) {
    return hn::IfThenElse(hn::Gt(x, zero), x, hn::Mul(x, alpha));
  } else if constexpr (kFunction == Unary::elu) {
    return below_zero(hn::Mul(alpha, expm1(d, x)));
  } else if constexpr (kFunction == Unary::celu) {
    const auto scaled = hn::Mul(at_most(x, zero), hn::Div(one, alpha));
    // Only a negative alpha gets this far, where the 1 no longer shows and e^x may overflow.
    const auto huge = hn::Gt(scaled, hn::Set(d, 40));
    auto excess = expm1(d, scaled);
    if (HWY_UNLIKELY(!hn::AllFalse(d, huge))) excess = hn::IfThenElse(huge, exp(d, scaled), excess);
    return below_zero(hn::Mul(alpha, excess));
  } else if constexpr (kFunction == Unary::scalar_mul) {
    return hn::Mul(x, alpha);
  } else {
    static_assert(kFunction == Unary::step);
    return hn::IfThenElseZero(hn::Ge(x, zero), one);
  }
}

template <Binary kFunction, class D>
HWY_INLINE hn::Vec<D> evaluate(D d, hn::Vec<D> x, hn::Vec<D> y) {
  if constexpr (kFunction == Binary::add) {
    return hn::Add(x, y);
  } else if constexpr (kFunction == Binary::subtract) {
    return hn::Sub(x, y);
  } else if constexpr (kFunction == Binary::mul) {
    return hn::Mul(x, y);
  } else if constexpr (kFunction == Binary::maximum) {
    return hn::IfThenElse(hn::IsNaN(y), y, at_least(x, y));
  } else {
    static_assert(kFunction == Binary::gate);
    return hn::IfThenElseZero(hn::Gt(x, hn::Zero(d)), y);
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
