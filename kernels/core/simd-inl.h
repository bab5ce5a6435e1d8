// Vector loads and stores of every storage type, unrolling, and the register transpose.
// All targets have vectors of a fixed size, so arrays of vectors and constexpr lane counts are
// fine.

#include <cstdint>
#include <type_traits>
#include <utility>

#include "kernels/core/dispatch.h"
#include "kernels/core/dtype.h"

#if defined(KERNELS_CORE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_CORE_SIMD_INL_H
#undef KERNELS_CORE_SIMD_INL_H
#else
#define KERNELS_CORE_SIMD_INL_H
#endif

#include <hwy/highway.h>

/// Goes after a lambda's parameters in vector code, so that its vectors stay in registers.
#define KERNELS_LAMBDA __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int kLanes = hn::MaxLanes(Tag<T>());

inline constexpr bool kAvx512 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;
inline constexpr int kRegisters = HWY_ARCH_X86 && !kAvx512 ? 16 : 32;

template <class Body, int... kIndex>
HWY_INLINE void unroll_over(const Body& body, std::integer_sequence<int, kIndex...> /*indices*/) {
  (body(std::integral_constant<int, kIndex>()), ...);
}

/// Calls `body(i)` for i in [0, kCount), each i a compile-time constant.
template <int kCount, class Body>
HWY_INLINE void unroll(const Body& body) {
  unroll_over(body, std::make_integer_sequence<int, kCount>());
}

/// Floats from the bits of as many 16-bit values of type `Stored`.
template <class Stored, class D, class Bits>
HWY_INLINE hn::Vec<D> widen(D d, Bits bits) {
  if constexpr (std::is_same_v<Stored, Float16>) {
    const auto values = hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
    if constexpr (HWY_TARGET != HWY_SSE2) return values;
    // Highway's emulation reads infinities and NaNs as ordinary numbers from 65536 up.
    return hn::Or(values,
                  hn::IfThenElseZero(hn::Ge(hn::Abs(values), hn::Set(d, 65536)), hn::Inf(d)));
  } else {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::bfloat16_t, D>(), bits));
  }
}

/// The bits of the floats rounded to `Stored`.
template <class Stored, class D>
HWY_INLINE auto narrow(D /*d*/, hn::Vec<D> values) {
  using Half = std::conditional_t<std::is_same_v<Stored, Float16>, hwy::float16_t, hwy::bfloat16_t>;
  return hn::BitCast(hn::Rebind<uint16_t, D>(), hn::DemoteTo(hn::Rebind<Half, D>(), values));
}

/// A vector from memory of any alignment. Float16 and BFloat16 are widened to float.
template <class D, class Stored>
HWY_INLINE hn::Vec<D> load(D d, const Stored* from) {
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
    return hn::LoadU(d, from);
  } else {
    return widen<Stored>(d, hn::LoadU(hn::Rebind<uint16_t, D>(), &from->bits));
  }
}

/// The first `count` (0 or more) lanes, and zeros; nothing beyond them is read.
template <class D, class Stored>
HWY_INLINE hn::Vec<D> load(D d, const Stored* from, int64_t count) {
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
    return hn::LoadN(d, from, count);
  } else {
    return widen<Stored>(d, hn::LoadN(hn::Rebind<uint16_t, D>(), &from->bits, count));
  }
}

template <class D, class Stored>
HWY_INLINE void store(hn::Vec<D> values, D d, Stored* to) {
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
    hn::StoreU(values, d, to);
  } else {
    hn::StoreU(narrow<Stored>(d, values), hn::Rebind<uint16_t, D>(), &to->bits);
  }
}

/// The first `count` (0 or more) lanes; nothing beyond them is written.
template <class D, class Stored>
HWY_INLINE void store(hn::Vec<D> values, D d, Stored* to, int64_t count) {
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
    hn::StoreN(values, d, to, count);
  } else {
    hn::StoreN(narrow<Stored>(d, values), hn::Rebind<uint16_t, D>(), &to->bits, count);
  }
}

/// The first steps of `transpose`, on its first kCount rows: within 128-bit blocks, and then within
/// the halves of a vector of four blocks. One shuffle a row and doubling.
template <int kCount, class D>
HWY_INLINE void transpose_within_halves(D d, hn::Vec<D>* rows) {
  constexpr int kBlock = 16 / sizeof(hn::TFromD<D>);
  static_assert(kCount >= kBlock && (kBlock == 4 || kBlock == 2));
  const hn::Repartition<double, D> pairs;
  unroll<kCount / kBlock>([&](auto group) KERNELS_LAMBDA {
    hn::Vec<D>* row = rows + group * kBlock;
    const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, row[0], row[1]));
    const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, row[0], row[1]));
    if constexpr (kBlock == 2) {
      row[0] = hn::BitCast(d, low01);
      row[1] = hn::BitCast(d, high01);
    } else {
      const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, row[2], row[3]));
      const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, row[2], row[3]));
      row[0] = hn::BitCast(d, hn::InterleaveLower(pairs, low01, low23));
      row[1] = hn::BitCast(d, hn::InterleaveUpper(pairs, low01, low23));
      row[2] = hn::BitCast(d, hn::InterleaveLower(pairs, high01, high23));
      row[3] = hn::BitCast(d, hn::InterleaveUpper(pairs, high01, high23));
    }
  });
  if constexpr (hn::MaxLanes(D()) == 4 * kBlock) {
    // One instruction each, where Highway's interleaving of blocks takes two.
    alignas(64) static constexpr int64_t kPicks[2][8] = {{0, 1, 8, 9, 4, 5, 12, 13},
                                                         {2, 3, 10, 11, 6, 7, 14, 15}};
    const auto even = hn::SetTableIndices(pairs, kPicks[0]);
    const auto odd = hn::SetTableIndices(pairs, kPicks[1]);
    unroll<kCount / 2>([&](auto pair) KERNELS_LAMBDA {
      hn::Vec<D>* row = rows + pair / kBlock * 2 * kBlock + pair % kBlock;
      const auto first = hn::BitCast(pairs, row[0]);
      const auto second = hn::BitCast(pairs, row[kBlock]);
      row[0] = hn::BitCast(d, hn::TwoTablesLookupLanes(pairs, first, second, even));
      row[kBlock] = hn::BitCast(d, hn::TwoTablesLookupLanes(pairs, first, second, odd));
    });
  }
}

/// Transposes the square matrix whose rows are the MaxLanes(d) vectors at `rows`, for lanes of 4
/// or 8 bytes.
template <class D>
HWY_INLINE void transpose(D d, hn::Vec<D>* rows) {
  constexpr int kCount = hn::MaxLanes(D());
  transpose_within_halves<kCount>(d, rows);
  if constexpr (sizeof(hn::Vec<D>) > 16) {
    unroll<kCount / 2>([&](auto row) KERNELS_LAMBDA {
      const auto lower = hn::ConcatLowerLower(d, rows[row + kCount / 2], rows[row]);
      rows[row + kCount / 2] = hn::ConcatUpperUpper(d, rows[row + kCount / 2], rows[row]);
      rows[row] = lower;
    });
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
