// What the `fft` and `dsp` families share with their back ends.
#pragma once

#include "benchmarks/api/case.h"

namespace bench {

/// Returns `visitor(T{})` for float or double, the only types that signals have.
template <class Visitor>
decltype(auto) visit_real(DType dtype, Visitor&& visitor) {
  if (dtype == DType::f64) return visitor(double{});
  return visitor(float{});
}

/// Turns `prepare(request, T{})` into a function of the request alone.
template <class Prepare>
auto for_real(Prepare prepare) {
  return [=](const auto& request) {
    return visit_real(request.dtype(), [&](auto zero) { return prepare(request, zero); });
  };
}

inline int64_t largest_prime_factor(int64_t value) {
  for (int64_t factor = 2; factor * factor <= value; ++factor) {
    while (value % factor == 0 && value > factor) value /= factor;
  }
  return value;
}

}  // namespace bench
