// Between a few vectors and memory that holds their lanes in turn, as pixels hold channels.

#if defined(KERNELS_MATMUL_INTERLEAVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_MATMUL_INTERLEAVE_INL_H
#undef KERNELS_MATMUL_INTERLEAVE_INL_H
#else
#define KERNELS_MATMUL_INTERLEAVE_INL_H
#endif

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// The numbers of vectors that the functions below take.
constexpr bool interleaves(int64_t count) { return count <= 4 || count == 8; }

template <int kCount, class T>
HWY_INLINE void load_interleaved(const T* from, Vector<T>* rows) {
  const Tag<T> d;
  if constexpr (kCount == 3) {
    hn::LoadInterleaved3(d, from, rows[0], rows[1], rows[2]);
  } else {
    unroll<kCount>([&](auto row) KERNELS_LAMBDA { rows[row] = load(d, from + row * kLanes<T>); });
    // Each round takes the even elements first, and so moves one bit of the index to its top.
    unroll<std::countr_zero(unsigned{kCount})>([&](auto /*round*/) KERNELS_LAMBDA {
      Vector<T> next[kCount];
      unroll<kCount / 2>([&](auto pair) KERNELS_LAMBDA {
        next[pair] = hn::ConcatEven(d, rows[2 * pair + 1], rows[2 * pair]);
        next[pair + kCount / 2] = hn::ConcatOdd(d, rows[2 * pair + 1], rows[2 * pair]);
      });
      unroll<kCount>([&](auto row) KERNELS_LAMBDA { rows[row] = next[row]; });
    });
  }
}

/// `rows` is overwritten.
template <int kCount, class T>
HWY_INLINE void store_interleaved(Vector<T>* rows, T* to) {
  const Tag<T> d;
  if constexpr (kCount == 3) {
    hn::StoreInterleaved3(rows[0], rows[1], rows[2], d, to);
  } else {
    // The rounds of load_interleaved, backwards.
    unroll<std::countr_zero(unsigned{kCount})>([&](auto /*round*/) KERNELS_LAMBDA {
      Vector<T> next[kCount];
      unroll<kCount / 2>([&](auto pair) KERNELS_LAMBDA {
        next[2 * pair] = hn::InterleaveWholeLower(d, rows[pair], rows[pair + kCount / 2]);
        next[2 * pair + 1] = hn::InterleaveWholeUpper(d, rows[pair], rows[pair + kCount / 2]);
      });
      unroll<kCount>([&](auto row) KERNELS_LAMBDA { rows[row] = next[row]; });
    });
    unroll<kCount>([&](auto row) KERNELS_LAMBDA { store(rows[row], d, to + row * kLanes<T>); });
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
