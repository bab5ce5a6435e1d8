// Exponentials, and the activations that fused epilogues and elementwise kernels share.
// Coefficients are minimax fits on the stated intervals.

#include <limits>
#include <numbers>

#include "kernels/core/activation.h"
#include "kernels/core/normal_tail.h"

#if defined(KERNELS_CORE_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_CORE_MATH_INL_H
#undef KERNELS_CORE_MATH_INL_H
#else
#define KERNELS_CORE_MATH_INL_H
#endif

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

template <class D>
inline constexpr bool kIsFloat = std::is_same_v<hn::TFromD<D>, float>;

/// c0 + c1 x + c2 x² + …, by Horner's rule.
template <class D, class... Rest>
HWY_INLINE hn::Vec<D> polynomial(D d, hn::Vec<D> x, hn::TFromD<D> c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(d, c0);
  } else {
    return hn::MulAdd(polynomial(d, x, rest...), x, hn::Set(d, c0));
  }
}

/// The larger of x and `floor`; a NaN in x stays. x86 returns the second operand for a NaN.
template <class V>
HWY_INLINE V at_least(V x, V floor) {
  if constexpr (HWY_ARCH_X86) return hn::Max(floor, x);
  return hn::IfThenElse(hn::Lt(x, floor), floor, x);
}

/// The smaller of x and `ceiling`; a NaN in x stays.
template <class V>
HWY_INLINE V at_most(V x, V ceiling) {
  if constexpr (HWY_ARCH_X86) return hn::Min(ceiling, x);
  return hn::IfThenElse(hn::Gt(x, ceiling), ceiling, x);
}

/// Adding this to a small value rounds it to an integer, left in the sum's low bits.
template <class T>
inline constexpr T kRounder = T{1.5} / std::numeric_limits<T>::epsilon();

/// x · 2^n, given n + kRounder. Without kWide, 2^n must be a normal number, or the power just
/// below them, which gives 0 or a subnormal; with it, n may reach twice as far.
template <bool kWide, class D>
HWY_INLINE hn::Vec<D> scale_by_power(D d, hn::Vec<D> x, hn::Vec<D> rounded) {
  using T = hn::TFromD<D>;
  const hn::RebindToSigned<D> integers;
  const auto rounder = hn::Set(d, kRounder<T>);
  if constexpr (kAvx512) return hn::MulByFloorPow2(x, hn::Sub(rounded, rounder));
  const auto power = [&](auto n) KERNELS_LAMBDA {
    const auto one = hn::BitCast(integers, hn::Set(d, T{1}));
    return hn::BitCast(d, hn::Add(hn::ShiftLeft<std::numeric_limits<T>::digits - 1>(n), one));
  };
  const auto bits = hn::BitCast(integers, rounded);
  if constexpr (!kWide) return hn::Mul(x, power(bits));
  const auto n = hn::Sub(bits, hn::BitCast(integers, rounder));
  const auto half = hn::ShiftRight<1>(n);
  return hn::Mul(hn::Mul(x, power(half)), power(hn::Sub(n, half)));
}

/// x = n ln 2 + r with |r| ≤ ln 2 / 2.
template <class D>
struct ReducedExponent {
  hn::Vec<D> rounded;  ///< n + kRounder
  hn::Vec<D> r;
  hn::Vec<D> slope;  ///< (e^r − 1) / r
};

template <class D>
HWY_INLINE ReducedExponent<D> reduce_exponent(D d, hn::Vec<D> x) {
  using T = hn::TFromD<D>;
  // ln 2 in two parts, the first short enough that n times it is exact without an FMA.
  constexpr T kHigh = kIsFloat<D> ? 0x1.62e4p-1 : 0x1.62e42fee00000p-1;
  constexpr T kLow = kIsFloat<D> ? 0x1.7f7d1cp-20 : 0x1.a39ef35793c76p-33;
  const auto rounder = hn::Set(d, kRounder<T>);
  const auto rounded = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<T>), rounder);
  const auto n = hn::Sub(rounded, rounder);
  const auto r = hn::NegMulAdd(n, hn::Set(d, kLow), hn::NegMulAdd(n, hn::Set(d, kHigh), x));
  if constexpr (kIsFloat<D>) {
    return {rounded, r,
            polynomial(d, r, 1.F, 0.499999934F, 0.166665206F, 0.0416683879F, 0.00836871541F,
                       0.00138145999F)};
  } else {
    return {rounded, r,
            polynomial(d, r, 1., 0.50000000000000011, 0.16666666666666669, 0.041666666666624136,
                       0.0083333333333300633, 0.001388888891720967, 0.00019841269863050506,
                       2.4801521302241082e-05, 2.7557268464831627e-06, 2.7620085455018414e-07,
                       2.5100383195867021e-08)};
  }
}

/// e^x for any x, overflowing to ∞ and underflowing gradually.
template <class D>
HWY_INLINE hn::Vec<D> exp(D d, hn::Vec<D> x) {
  constexpr hn::TFromD<D> kBeyond = kIsFloat<D> ? 110 : 750;
  const auto e =
      reduce_exponent(d, at_most(at_least(x, hn::Set(d, -kBeyond)), hn::Set(d, kBeyond)));
  return scale_by_power<true>(d, hn::MulAdd(e.slope, e.r, hn::Set(d, 1)), e.rounded);
}

/// 2^x for floats x ≤ 127, within 3 ULP: softmax's exponential, with log₂e folded into the scale.
/// Below −125 (−∞ too) the result is exactly 0, so that no subnormal slows what follows.
template <class D>
HWY_INLINE hn::Vec<D> exp2_flushed(D d, hn::Vec<D> x) {
  static_assert(kIsFloat<D>);
  const auto rounder = hn::Set(d, kRounder<float>);
  const auto rounded = hn::Add(x, rounder);
  // AVX-512 rounds in one step, and scales by the rounded value itself.
  const auto whole = kAvx512 ? hn::Round(x) : hn::Sub(rounded, rounder);
  const auto r = hn::Sub(x, whole);
  const auto fraction = polynomial(d, r, 1.F, 0.693146978F, 0.240222421F, 0.0555073375F,
                                   0.00967151287F, 0.00132647239F);
  return hn::IfThenZeroElse(
      hn::Lt(x, hn::Set(d, -125.F)),
      kAvx512 ? hn::MulByFloorPow2(fraction, whole) : scale_by_power<false>(d, fraction, rounded));
}

template <class D>
HWY_INLINE hn::Vec<D> relu(D d, hn::Vec<D> x) {
  return at_least(x, hn::Zero(d));
}

/// x / (1 + e^−x).
template <class D>
HWY_INLINE hn::Vec<D> silu(D d, hn::Vec<D> x) {
  return hn::Div(x, hn::Add(hn::Set(d, 1), exp(d, hn::Neg(x))));
}

/// Φ(−a) for a ≥ 0, with an absolute error of about one ULP of ½.
template <class D>
HWY_INLINE hn::Vec<D> normal_tail(D d, hn::Vec<D> a) {
  if constexpr (!kIsFloat<D>) {
    // e^(−a²/2) P(t), with t = (4 − a) / (4 + a) and P fitted for a ≤ 8.6.
    const auto near = hn::Min(a, hn::Set(d, 40));
    const auto four = hn::Set(d, 4);
    const auto t = hn::Div(hn::Sub(four, near), hn::Add(four, near));
    return hn::Mul(
        exp(d, hn::Mul(hn::Mul(near, near), hn::Set(d, -0.5))),
        polynomial(d, t, 0.094410641301912429, 0.17039772154965455, 0.12437925535787518,
                   0.071707406565414189, 0.030864814123089557, 0.0084920227610507677,
                   0.00050790225080345728, -0.00063990097101174486, -0.00018475714366679005,
                   4.1793991443094395e-05, 3.248784887246033e-05, -6.7350089206444117e-06,
                   -4.5272980948362993e-06, 2.168153352046946e-06, -2.9348177375902303e-07));
  } else if constexpr (hn::MaxLanes(D()) == 16) {
    // Two registers hold a coefficient of all 32 pieces, which halves the multiplications.
    const auto rounder = hn::Set(d, kRounder<float>);
    const auto scaled = hn::Min(hn::Mul(a, hn::Set(d, 16.F / 3)), hn::Set(d, 31));
    const auto rounded = hn::Add(scaled, rounder);
    const auto r = hn::Sub(scaled, hn::Sub(rounded, rounder));
    const hn::RebindToSigned<D> integers;
    const auto piece =
        hn::IndicesFromVec(d, hn::And(hn::BitCast(integers, rounded), hn::Set(integers, 31)));
    const auto coefficient = [&](int power) KERNELS_LAMBDA {
      const float* const row = kNormalTailPieces[power];
      return hn::TwoTablesLookupLanes(d, hn::LoadU(d, row), hn::LoadU(d, row + 16), piece);
    };
    auto tail = coefficient(4);
    unroll<4>([&](auto step) KERNELS_LAMBDA { tail = hn::MulAdd(tail, r, coefficient(3 - step)); });
    return tail;
  } else {
    // 2^P(a), fitted on [0, 6]; P falls monotonically beyond, to −∞.
    // The two halves of P go side by side, since latency bounds this function.
    const auto square = hn::Mul(a, a);
    const auto low = polynomial(d, a, -1.F, -1.15110734F, -0.459182662F, -0.0525941038F);
    const auto high =
        hn::MulAdd(polynomial(d, a, -0.000117191866F, 2.35578766e-05F, -1.42831296e-06F), square,
                   polynomial(d, a, 0.00723268145F, -0.000286083257F));
    return exp2_flushed(d, hn::MulAdd(high, hn::Mul(square, square), low));
  }
}

/// x Φ(x), the erf form. Like PyTorch's, its error is absolute: within 3 ULP of x.
template <class D>
HWY_INLINE hn::Vec<D> gelu(D d, hn::Vec<D> x) {
  const auto tail = normal_tail(d, hn::Abs(x));
  return hn::Mul(x, hn::MaskedSubOr(tail, hn::Gt(x, hn::Zero(d)), hn::Set(d, 1), tail));
}

template <class D>
HWY_INLINE hn::Vec<D> activate(D d, Activation activation, hn::Vec<D> x) {
  switch (activation) {
    case Activation::relu:
      return relu(d, x);
    case Activation::gelu:
      return gelu(d, x);
    case Activation::silu:
      return silu(d, x);
    case Activation::none:
      break;
  }
  return x;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
