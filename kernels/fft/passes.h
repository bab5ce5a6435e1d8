// How a device that transforms in shared memory factors a length: into passes over its memory, and
// each pass into butterflies.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <cstdint>
#include <vector>

#include "kernels/fft/fft.h"
#include "kernels/fft/roots.h"

namespace kernels::fft {

/// Descending. Empty for 1.
inline std::vector<int64_t> prime_factors(int64_t length) {
  std::vector<int64_t> primes;
  for (int64_t prime = 2; prime * prime <= length; ++prime) {
    for (; length % prime == 0; length /= prime) primes.push_back(prime);
  }
  if (length > 1) primes.push_back(length);
  std::ranges::reverse(primes);
  return primes;
}

/// Whether butterflies alone serve it.
inline bool has_small_factors(int64_t length) {
  return length == 1 || prime_factors(length).front() <= 13;
}

/// The butterflies of a length with small factors: 8, 4, 2, 9, 3, 5, 7, 11 and 13, or a lone 1.
inline std::vector<int> radices_of(int64_t length) {
  std::vector<int> radices;
  for (const int radix : {8, 4, 2, 9, 3, 5, 7, 11, 13}) {
    // 4 × 4 keeps all threads as busy as 8 × 2 does, in fewer registers.
    for (; length % radix == 0 && (radix != 8 || length % 32 != 16); length /= radix)
      radices.push_back(radix);
  }
  if (radices.empty()) radices.push_back(1);
  return radices;
}

/// Few and nearly equal factors of a length with small factors, none over `longest` (13 or more).
inline std::vector<int64_t> passes_of(int64_t length, int64_t longest) {
  const std::vector<int64_t> primes = prime_factors(length);
  for (size_t count = 1;; ++count) {
    std::vector<int64_t> passes(count, 1);
    for (const int64_t prime : primes) *std::ranges::min_element(passes) *= prime;
    if (std::ranges::max(passes) <= longest) return passes;
  }
}

/// Bluestein's algorithm for a forward transform, as a cyclic convolution of a length that has
/// small factors: see `chirp`.
struct ChirpConvolution {
  int64_t padded;

  explicit ChirpConvolution(int64_t length) : padded(INT64_MAX), length_(length) {
    for (const int64_t odd : {1, 3, 5}) {
      const uint64_t least = (2 * length - 2) / odd + 1;
      padded = std::min(padded, odd * static_cast<int64_t>(std::bit_ceil(least)));
    }
  }

  /// The transform of the conjugate chirp, wrapped round `padded` points, over `padded`.
  template <class T>
  std::vector<std::complex<T>> spectrum() const {
    const auto conjugate = chirp<double>(length_, true);
    std::vector<std::complex<double>> wrapped(padded);
    for (int64_t j = 0; j < length_; ++j)
      wrapped[j] = wrapped[(padded - j) % padded] = conjugate[j] / static_cast<double>(padded);
    std::vector<std::complex<double>> bins(padded);
    Fft<double>({padded}, FftKind::forward, 1, {.threads = 1})(wrapped, bins);
    return {bins.begin(), bins.end()};
  }

 private:
  int64_t length_;
};

}  // namespace kernels::fft
