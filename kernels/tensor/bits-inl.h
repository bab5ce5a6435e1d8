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

template <class D, class Bits, class... Count>
HWY_INLINE auto load_bits_as(D d, const Bits* from, Count... count) {
  const auto bits = load(hn::Rebind<Bits, D>(), from, count...);
  if constexpr (sizeof(Bits) == 2) {
    return hn::BitCast(d, hn::PromoteTo(hn::RebindToUnsigned<D>(), bits));
  } else {
    return hn::BitCast(d, bits);
  }
}

template <class Bits, class... Count>
HWY_INLINE auto load_bits(const Bits* from, Count... count) {
  return load_bits_as(Tag<Carrier<Bits>>(), from, count...);
}

template <class Bits, class V>
HWY_INLINE auto to_bits(V lanes) {
  const auto words = hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), lanes);
  if constexpr (sizeof(Bits) == 2) {
    return hn::TruncateTo(hn::Rebind<Bits, hn::DFromV<V>>(), words);
  } else {
    return words;
  }
}

/// Transposes the top left `rows` × `columns` of a register square. Row i starts at `offsets[i]`,
/// and those beyond `rows` repeat one. Masks are slow on some CPUs and from memory, so with
/// `reads_whole` a whole vector is read from each row.
template <class Bits>
HWY_NOINLINE void transpose_corner(const Bits* from, const int64_t* offsets, int64_t rows,
                                   int64_t columns, bool reads_whole, Bits* to, int64_t to_stride) {
  constexpr int kSide = kLanes<Carrier<Bits>>;
  constexpr int kHalf = kSide / 2;
  const Tag<Carrier<Bits>> d;
  const hn::Half<decltype(d)> half;
  Vector<Carrier<Bits>> square[kSide];
  const auto read = [&](auto count, const auto& vector_at) KERNELS_LAMBDA {
    const auto all = [&](auto... lanes) KERNELS_LAMBDA {
      unroll<count>([&](auto row) KERNELS_LAMBDA { square[row] = vector_at(row, lanes...); });
    };
    reads_whole ? all() : all(columns);
  };
  const auto whole_row = [&](int row, auto... lanes)
                             KERNELS_LAMBDA { return load_bits(from + offsets[row], lanes...); };
  const auto write = [&](auto count, auto tag, const auto& vector_at) KERNELS_LAMBDA {
    const hn::Rebind<Bits, decltype(tag)> stored;
    const auto all = [&](auto... lanes) KERNELS_LAMBDA {
      unroll<count>([&](auto column) KERNELS_LAMBDA {
        if (column < columns) store(to_bits<Bits>(vector_at(column)), stored, to, lanes...);
        if (column + 1 < columns) to += to_stride;
      });
    };
    rows == int64_t{hn::MaxLanes(stored)} ? all() : all(rows);
  };
  const auto whole_column = [&](int column) KERNELS_LAMBDA { return square[column]; };
  constexpr std::integral_constant<int, kHalf> kSome;
  constexpr std::integral_constant<int, kSide> kAll;

  // With half the columns or rows, the loads or the stores do the last step, on half the vectors.
  if constexpr (sizeof(square[0]) > 16) {
    if (columns <= kHalf) {
      read(kSome, [&](int row, auto... lanes) KERNELS_LAMBDA {
        return hn::Combine(d, load_bits_as(half, from + offsets[row + kHalf], lanes...),
                           load_bits_as(half, from + offsets[row], lanes...));
      });
      transpose_within_halves<kHalf>(d, square);
      return write(kSome, d, whole_column);
    }
    if (rows <= kHalf) {
      read(kSome, whole_row);
      transpose_within_halves<kHalf>(d, square);
      return write(kAll, half, [&](int column) KERNELS_LAMBDA {
        return column < kHalf ? hn::LowerHalf(half, square[column % kHalf])
                              : hn::UpperHalf(half, square[column % kHalf]);
      });
    }
  }
  read(kAll, whole_row);
  transpose(d, square);
  write(kAll, d, whole_column);
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
