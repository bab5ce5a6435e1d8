// Arithmetic on vectors of interleaved complex values.

#include <array>
#include <complex>

#include "kernels/fft/loops.h"

#if defined(KERNELS_FFT_COMPLEX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_FFT_COMPLEX_INL_H
#undef KERNELS_FFT_COMPLEX_INL_H
#else
#define KERNELS_FFT_COMPLEX_INL_H
#endif

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

template <class T>
inline constexpr int kComplexLanes = kLanes<T> / 2;

template <class T>
HWY_INLINE Vector<T> load_complex(const std::complex<T>* from) {
  return hn::LoadU(Tag<T>(), reinterpret_cast<const T*>(from));
}

template <class T>
HWY_INLINE Vector<T> load_complex(const std::complex<T>* from, int64_t count) {
  return hn::LoadN(Tag<T>(), reinterpret_cast<const T*>(from), 2 * count);
}

template <class T>
HWY_INLINE void store_complex(Vector<T> values, std::complex<T>* to) {
  hn::StoreU(values, Tag<T>(), reinterpret_cast<T*>(to));
}

template <class T>
HWY_INLINE void store_complex(Vector<T> values, std::complex<T>* to, int64_t count) {
  hn::StoreN(values, Tag<T>(), reinterpret_cast<T*>(to), 2 * count);
}

/// Moves a pointer on in a way that the compiler can't follow. It would otherwise keep an offset
/// for each point of a butterfly, in more registers than there are.
template <class Pointer>
HWY_INLINE void hop(Pointer*& pointer, int64_t stride) {
  pointer += stride;
  asm("" : "+r"(pointer));
}

/// (value, −value) in every complex lane.
template <class T>
HWY_INLINE Vector<T> alternating(T value) {
  if constexpr (sizeof(T) == 4) {
    return hn::Dup128VecFromValues(Tag<T>(), value, -value, value, -value);
  } else {
    return hn::Dup128VecFromValues(Tag<T>(), value, -value);
  }
}

/// Exchanges real and imaginary parts. Times alternating(1), that is a product with −i.
template <class V>
HWY_INLINE V swap_parts(V x) {
  return hn::Reverse2(hn::DFromV<V>(), x);
}

template <class V>
HWY_INLINE V conjugate(V x) {
  return hn::Xor(x, alternating(hn::TFromV<V>{0}));
}

/// x · (real + i imaginary), where each factor fills both halves of its complex lane.
template <class V>
HWY_INLINE V times(V x, V real, V imaginary) {
  return hn::MulAddSub(x, real, hn::Mul(swap_parts(x), imaginary));
}

template <class V>
HWY_INLINE V times(V x, V factors) {
  return times(x, hn::DupEven(factors), hn::DupOdd(factors));
}

template <class T>
HWY_INLINE Vector<T> times_scalar(Vector<T> x, const std::complex<T>* factor) {
  const T* parts = reinterpret_cast<const T*>(factor);
  return times(x, hn::Set(Tag<T>(), parts[0]), hn::Set(Tag<T>(), parts[1]));
}

template <class V>
HWY_INLINE V reverse_complex(V x) {
  const hn::DFromV<V> d;
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return hn::BitCast(d, hn::Reverse(Tag<double>(), hn::BitCast(Tag<double>(), x)));
  } else {
    return hn::ReverseBlocks(d, x);
  }
}

/// Transposes the square of complex values whose rows are kComplexLanes vectors.
template <class V>
HWY_INLINE void transpose_complex(V* rows) {
  using T = hn::TFromV<V>;
  constexpr int kCount = kComplexLanes<T>;
  const Tag<T> d;
  if constexpr (sizeof(T) == 4) {
    Vector<double> wide[kCount];
    unroll<kCount>([&](auto r) KERNELS_LAMBDA { wide[r] = hn::BitCast(Tag<double>(), rows[r]); });
    transpose(Tag<double>(), wide);
    unroll<kCount>([&](auto r) KERNELS_LAMBDA { rows[r] = hn::BitCast(d, wide[r]); });
  } else if constexpr (kCount > 1) {
    if constexpr (kCount == 4) {
      unroll<2>([&](auto pair) KERNELS_LAMBDA {
        V* row = rows + 2 * pair;
        const V even = hn::InterleaveEvenBlocks(d, row[0], row[1]);
        row[1] = hn::InterleaveOddBlocks(d, row[0], row[1]);
        row[0] = even;
      });
    }
    unroll<kCount / 2>([&](auto r) KERNELS_LAMBDA {
      const V lower = hn::ConcatLowerLower(d, rows[r + kCount / 2], rows[r]);
      rows[r + kCount / 2] = hn::ConcatUpperUpper(d, rows[r + kCount / 2], rows[r]);
      rows[r] = lower;
    });
  }
}

/// Fetches into the second-level cache what `vectors` of work have earned.
HWY_INLINE void look_ahead(fft::Lookahead* ahead, int64_t vectors) {
  if (ahead == nullptr) return;
  int64_t credit = ahead->credit + vectors * ahead->rate;
  for (; credit >= fft::Lookahead::kCost && ahead->rows > 0; credit -= fft::Lookahead::kCost) {
    for (int64_t at = 0; at < ahead->row_bytes; at += 64) {
      __builtin_prefetch(ahead->next + at, 0, 2);
      if (ahead->twin != 0) __builtin_prefetch(ahead->next + ahead->twin + at, 0, 2);
    }
    ahead->next += ahead->pitch;
    --ahead->rows;
  }
  ahead->credit = credit;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
