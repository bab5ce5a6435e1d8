// The DFT that the references of `fft` and `stft` share: recursion on the least prime factor, and
// Bluestein's identity for a large prime. The tests check it against the defining sum.
#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <memory>
#include <numbers>
#include <type_traits>
#include <vector>

#include "benchmarks/api/workload.h"

namespace bench {

/// The type that a reference for values of type T computes in.
template <class T>
using Wider = std::conditional_t<std::is_same_v<T, double>, long double, double>;

template <class Real>
class Fourier {
 public:
  using Complex = std::complex<Real>;

  explicit Fourier(int64_t n) : n_(n), roots_(n) {
    for (int64_t k = 0; 2 * k <= n; ++k) {
      roots_[k] = std::polar<Real>(1, -2 * std::numbers::pi_v<Real> * k / n);
      if (k > 0) roots_[n - k] = std::conj(roots_[k]);
    }
    int64_t rest = n;
    for (int64_t prime = 2; prime < kLargePrime; ++prime) {
      for (; rest % prime == 0; rest /= prime) primes_.push_back(prime);
    }
    if (rest == 1) return;
    padded_ = std::make_unique<Fourier>(std::bit_ceil(static_cast<uint64_t>(2 * rest)));
    std::vector<Complex> mirrored(padded_->n_);
    for (int64_t j = 0; j < rest; ++j) {
      chirp_.push_back(
          std::polar<Real>(1, -std::numbers::pi_v<Real> * (j * j % (2 * rest)) / rest));
      mirrored[j] = mirrored[(padded_->n_ - j) % padded_->n_] = std::conj(chirp_[j]);
    }
    response_ = (*padded_)(mirrored.data());
  }

  /// The forward transform of x[0], x[stride], …
  std::vector<Complex> operator()(const Complex* x, int64_t stride = 1) const {
    std::vector<Complex> result(n_);
    std::vector<Complex> terms(kLargePrime);
    split(x, stride, n_, 0, result.data(), terms.data());
    return result;
  }

 private:
  static constexpr int64_t kLargePrime = 32;

  /// Without the library's check for infinities, which costs more than the product.
  static Complex times(Complex a, Complex b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }

  void split(const Complex* x, int64_t stride, int64_t n, size_t depth, Complex* out,
             Complex* terms) const {
    if (n == 1) {
      *out = *x;
      return;
    }
    if (depth == primes_.size()) return convolve(x, stride, n, out);
    const int64_t prime = primes_[depth];
    const int64_t part = n / prime;
    const int64_t step = n_ / n;
    for (int64_t j = 0; j < prime; ++j)
      split(x + j * stride, stride * prime, part, depth + 1, out + j * part, terms);
    for (int64_t k = 0; k < part; ++k) {
      if (prime == 2) {
        const Complex odd = times(out[part + k], roots_[k * step]);
        out[part + k] = out[k] - odd;
        out[k] += odd;
        continue;
      }
      for (int64_t j = 0; j < prime; ++j) terms[j] = out[j * part + k];
      for (int64_t bin = k; bin < n; bin += part) {
        Complex sum = terms[0];
        for (int64_t j = 1, power = bin; j < prime; ++j, power += bin - (power + bin >= n ? n : 0))
          sum += times(terms[j], roots_[power * step]);
        out[bin] = sum;
      }
    }
  }

  void convolve(const Complex* x, int64_t stride, int64_t n, Complex* out) const {
    const int64_t size = padded_->n_;
    std::vector<Complex> work(size);
    for (int64_t j = 0; j < n; ++j) work[j] = times(x[j * stride], chirp_[j]);
    work = (*padded_)(work.data());
    for (int64_t k = 0; k < size; ++k) work[k] = times(work[k], response_[k]);
    work = (*padded_)(work.data());
    for (int64_t k = 0; k < n; ++k)
      out[k] = times(work[(size - k) % size], chirp_[k]) / static_cast<Real>(size);
  }

  int64_t n_;
  std::vector<Complex> roots_;
  std::vector<int64_t> primes_;
  std::unique_ptr<Fourier> padded_;
  std::vector<Complex> chirp_, response_;
};

/// Which rows to compute whole, if each costs `cost` steps: all of them if that takes a moment, and
/// otherwise the ends and a seeded sample.
inline std::vector<int64_t> rows_to_check(int64_t count, double cost, Random& random) {
  // Plain code does this many butterfly points or filter steps in some 30 ms.
  constexpr double kBudget = 4e6;
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < count; ++row) {
    if (row == 0 || row == count - 1 || random.chance(kBudget / cost / count)) rows.push_back(row);
  }
  return rows;
}

/// The error allowed in an FFT of `points`, as a share of the result's norm. Good libraries reach
/// about 0.6 u √log₂n, and three times that on large primes.
inline double fft_norm_bound(int64_t points, DType dtype) {
  return 4 * unit_roundoff(dtype) * std::sqrt(1 + std::log2(points));
}

}  // namespace bench
