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

/// Transposes the top left `rows` × `columns` of a register square. `row_at(i)` is the address of
/// row i, and beyond `rows` of any row.
template <class Bits, class RowAt>
HWY_INLINE void transpose_corner(const RowAt& row_at, int64_t rows, int64_t columns, Bits* to,
                                 int64_t to_stride) {
  constexpr int kSide = kLanes<Carrier<Bits>>;
  const Tag<Carrier<Bits>> d;
  const hn::Rebind<Bits, decltype(d)> stored;
  Vector<Carrier<Bits>> square[kSide];
  unroll<kSide>([&](auto row) KERNELS_LAMBDA {
    square[row] =
        kAvx512 || columns < kSide ? load_bits(row_at(row), columns) : load_bits(row_at(row));
  });
  transpose(d, square);
  unroll<kSide>([&](auto column) KERNELS_LAMBDA {
    if (column >= columns) return;
    kAvx512 || rows < kSide
        ? store(to_bits<Bits>(square[column]), stored, to + column * to_stride, rows)
        : store(to_bits<Bits>(square[column]), stored, to + column * to_stride);
  });
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
