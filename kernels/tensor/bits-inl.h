// Loads and stores for the loops that move elements without computing on them.

#include <cstdint>

#if defined(KERNELS_TENSOR_BITS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_TENSOR_BITS_INL_H
#undef KERNELS_TENSOR_BITS_INL_H
#else
#define KERNELS_TENSOR_BITS_INL_H
#endif

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// The lanes that elements travel in: 16-bit ones in floats' places, and nothing is converted.
template <class Bits>
using Carrier = std::conditional_t<sizeof(Bits) == 8, double, float>;

template <class Bits, class... Count>
HWY_INLINE auto load_bits(const Bits* from, Count... count) {
  const Tag<Carrier<Bits>> d;
  const auto bits = load(hn::Rebind<Bits, decltype(d)>(), from, count...);
  if constexpr (sizeof(Bits) == 2) {
    return hn::BitCast(d, hn::PromoteTo(Tag<uint32_t>(), bits));
  } else {
    return hn::BitCast(d, bits);
  }
}

template <class Bits>
HWY_INLINE auto to_bits(Vector<Carrier<Bits>> lanes) {
  if constexpr (sizeof(Bits) == 2) {
    return hn::TruncateTo(hn::Rebind<Bits, Tag<float>>(), hn::BitCast(Tag<uint32_t>(), lanes));
  } else {
    return hn::BitCast(Tag<Bits>(), lanes);
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
