// The forward DFT of a few vectors in registers, for any length: odd primes by their symmetric
// sums, coprime factors by Good's mapping, and prime powers by Cooley and Tukey's.

#include <numbers>
#include <numeric>

#if defined(KERNELS_FFT_BUTTERFLY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_FFT_BUTTERFLY_INL_H
#undef KERNELS_FFT_BUTTERFLY_INL_H
#else
#define KERNELS_FFT_BUTTERFLY_INL_H
#endif

#include "kernels/fft/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// cos(2πk/n), by its series, since the library's is not constexpr.
constexpr long double cosine_of_turn(int k, int n) {
  k = (k % n + n) % n;
  const long double angle = 2 * std::numbers::pi_v<long double> * (2 * k > n ? n - k : k) / n;
  long double sum = 1;
  for (int term = 40; term > 0; term -= 2) sum = 1 - sum * angle * angle / (term * (term - 1));
  return sum;
}

template <class T, int kIndex, int kLength>
inline constexpr T kCosine = static_cast<T>(cosine_of_turn(kIndex, kLength));
template <class T, int kIndex, int kLength>
inline constexpr T kSine = kCosine<T, 4 * kIndex - kLength, 4 * kLength>;

/// x · exp(−2πi kIndex / kLength).
template <int kIndex, int kLength, class V>
HWY_INLINE V rotate(V x) {
  using T = hn::TFromV<V>;
  if constexpr (kIndex == 0) {
    return x;
  } else if constexpr (4 * kIndex == kLength) {
    return conjugate(swap_parts(x));
  } else {
    return hn::MulAdd(swap_parts(x), alternating(kSine<T, kIndex, kLength>),
                      hn::Mul(x, hn::Set(Tag<T>(), kCosine<T, kIndex, kLength>)));
  }
}

/// The factor that a length is split by: the power of its least prime if there is another prime.
/// A prime is its own.
constexpr int first_factor(int length) {
  int prime = 2;
  while (length % prime != 0) ++prime;
  int power = prime;
  while (length % (power * prime) == 0) power *= prime;
  if (power < length) return power;
  return length % 8 == 0 ? 4 : prime;
}

template <int kLength, class V>
HWY_INLINE void prime_butterfly(V* x) {
  using T = hn::TFromV<V>;
  constexpr int kHalf = kLength / 2;
  V sums[kHalf];
  V differences[kHalf];
  const V first = x[0];
  unroll<kHalf>([&](auto j) KERNELS_LAMBDA {
    sums[j] = hn::Add(x[j + 1], x[kLength - 1 - j]);
    differences[j] = swap_parts(hn::Sub(x[j + 1], x[kLength - 1 - j]));
    x[0] = hn::Add(x[0], sums[j]);
  });
  unroll<kHalf>([&](auto k) KERNELS_LAMBDA {
    constexpr int kBin = k + 1;
    V even = first;
    V odd = hn::Mul(differences[0], alternating(kSine<T, kBin, kLength>));
    unroll<kHalf>([&](auto j) KERNELS_LAMBDA {
      constexpr int kIndex = kBin * (j + 1) % kLength;
      even = hn::MulAdd(sums[j], hn::Set(Tag<T>(), kCosine<T, kIndex, kLength>), even);
      if constexpr (j > 0)
        odd = hn::MulAdd(differences[j], alternating(kSine<T, kIndex, kLength>), odd);
    });
    x[kBin] = hn::Add(even, odd);
    x[kLength - kBin] = hn::Sub(even, odd);
  });
}

/// Replaces x by its DFT.
template <int kLength, class V>
HWY_INLINE void butterfly(V* x) {
  if constexpr (kLength == 2) {
    const V sum = hn::Add(x[0], x[1]);
    x[1] = hn::Sub(x[0], x[1]);
    x[0] = sum;
  } else if constexpr (kLength == 4) {
    const V sign = alternating(hn::TFromV<V>{1});
    const V even_sum = hn::Add(x[0], x[2]);
    const V even_difference = hn::Sub(x[0], x[2]);
    const V odd_sum = hn::Add(x[1], x[3]);
    const V odd_difference = swap_parts(hn::Sub(x[1], x[3]));
    x[0] = hn::Add(even_sum, odd_sum);
    x[1] = hn::MulAdd(odd_difference, sign, even_difference);
    x[2] = hn::Sub(even_sum, odd_sum);
    x[3] = hn::NegMulAdd(odd_difference, sign, even_difference);
  } else if constexpr (first_factor(kLength) == kLength) {
    prime_butterfly<kLength>(x);
  } else {
    constexpr int kRows = first_factor(kLength);
    constexpr int kColumns = kLength / kRows;
    constexpr bool kCoprime = std::gcd(kRows, kColumns) == 1;
    V grid[kRows][kColumns];
    unroll<kColumns>([&](auto c) KERNELS_LAMBDA {
      constexpr int kColumn = c;
      V column[kRows];
      unroll<kRows>([&](auto r) KERNELS_LAMBDA {
        column[r] = x[(r * kColumns + kColumn * (kCoprime ? kRows : 1)) % kLength];
      });
      butterfly<kRows>(column);
      unroll<kRows>([&](auto r) KERNELS_LAMBDA {
        grid[r][kColumn] = rotate<(kCoprime ? 0 : r * kColumn), kLength>(column[r]);
      });
    });
    unroll<kRows>([&](auto r) KERNELS_LAMBDA { butterfly<kColumns>(grid[r]); });
    unroll<kLength>([&](auto k) KERNELS_LAMBDA {
      x[k] = grid[k % kRows][kCoprime ? k % kColumns : k / kRows];
    });
  }
}

/// Loads points `leg` apart and transforms them. The inverse transform is the forward one of the
/// points in reverse cyclic order.
template <int kLength, class T>
HWY_INLINE void load_butterfly(const std::complex<T>* from, int64_t leg, bool inverse,
                               Vector<T>* x) {
  x[0] = load_complex(from);
  from += inverse ? kLength * leg : 0;
  const int64_t stride = inverse ? -leg : leg;
  unroll<kLength - 1>([&](auto j) KERNELS_LAMBDA {
    hop(from, stride);
    x[j + 1] = load_complex(from);
  });
  butterfly<kLength>(x);
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
