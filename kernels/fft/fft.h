// Discrete Fourier transforms of any length, in one to three dimensions.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "kernels/core/execution.h"
#include "kernels/core/view.h"

namespace kernels {

enum class FftKind : int32_t {
  /// X[k] = Σ x[j] exp(−2πijk/n).
  forward,
  /// The same with +; not divided by n.
  inverse,
  /// Forward, from real values to the n/2 + 1 lowest bins of the last axis.
  real_forward,
  /// Inverse, from such bins, which must be those of a real signal, to real values.
  real_inverse,
};

/// A plan for `batch` transforms of row-major arrays, one after another in memory. T is float or
/// double. Results are in natural order and unnormalised.
///
/// A call allocates nothing and leaves its input as it was. It uses the plan's scratch memory, so
/// a plan serves one call at a time.
template <class T>
class Fft {
 public:
  using Complex = std::complex<T>;

  /// `shape` is that of one complex array or, for the real kinds, of one real array.
  explicit Fft(const Shape& shape, FftKind kind = FftKind::forward, int64_t batch = 1,
               Execution execution = {});
  Fft(Fft&&) noexcept;
  Fft& operator=(Fft&&) noexcept;
  ~Fft();

  /// Each takes the kinds that have these types. The spans hold the whole batch, and don't overlap.
  void operator()(std::span<const Complex> in, std::span<Complex> out);
  void operator()(std::span<const T> in, std::span<Complex> out);
  void operator()(std::span<const Complex> in, std::span<T> out);

  /// How many elements, real or complex, the spans must have.
  int64_t input_size() const;
  int64_t output_size() const;

  /// The factors and algorithms that were chosen, for people to read.
  std::string algorithm() const;

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

extern template class Fft<float>;
extern template class Fft<double>;

}  // namespace kernels
