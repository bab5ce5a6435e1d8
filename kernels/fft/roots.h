// Roots of unity, rounded from a wider type.
#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <type_traits>
#include <vector>

#include "kernels/core/buffer.h"

namespace kernels::fft {

/// exp(∓2πik/n), forward or inverse. Each is the product of entries of two tables of about √n, so
/// that a plan evaluates few sines.
template <class T>
class Roots {
 public:
  Roots(int64_t n, bool inverse)
      : n_(n), shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(n)) / 2)) {
    const Wide step = (inverse ? 2 : -2) * std::numbers::pi_v<Wide> / n;
    for (int64_t k = 0; k < int64_t{1} << shift_; ++k)
      fine_.push_back(std::polar<Wide>(1, k * step));
    for (int64_t k = 0; k < n; k += int64_t{1} << shift_)
      coarse_.push_back(std::polar<Wide>(1, (2 * k > n ? k - n : k) * step));
  }

  /// For any k ≥ 0.
  std::complex<T> operator()(int64_t k) const {
    if (k >= n_) k %= n_;
    const std::complex<Wide> a = coarse_[k >> shift_];
    const std::complex<Wide> b = fine_[k & ((int64_t{1} << shift_) - 1)];
    return {rounded(a.real() * b.real() - a.imag() * b.imag()),
            rounded(a.real() * b.imag() + a.imag() * b.real())};
  }

 private:
  using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

  /// No part of a root lies between 0 and 1/n, so what does is a zero's rounding error.
  T rounded(Wide part) const { return std::abs(part) * n_ < 1 ? 0 : static_cast<T>(part); }

  int64_t n_;
  int shift_;
  std::vector<std::complex<Wide>> fine_, coarse_;
};

/// Bluestein's algorithm rests on jk = (j² + k² − (k − j)²)/2: with c[j] = exp(∓πij²/n), a DFT is
/// a product with c, a convolution with conj c, and another product with c.
template <class T>
Buffer<std::complex<T>> chirp(int64_t n, bool inverse) {
  const Roots<T> roots(2 * n, inverse);
  Buffer<std::complex<T>> result(n);
  for (int64_t j = 0, square = 0; j < n; ++j) {
    result[j] = roots(square);
    square += 2 * j + 1;
    if (square >= 2 * n) square -= 2 * n;
  }
  return result;
}

}  // namespace kernels::fft
