// Signals and filters for the tests of every device.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "benchmarks/api/random.h"

namespace bench::test {

using Samples = std::vector<float>;

inline Samples noise(int64_t size) {
  Random random(size);
  Samples x(size);
  for (float& value : x) value = static_cast<float>(random.uniform(-1, 1));
  return x;
}

template <class Wanted>
double distance(const Samples& got, const std::vector<Wanted>& wanted) {
  double error = 0;
  double energy = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    error += std::pow(double{got.at(i)} - wanted[i], 2);
    energy += std::pow(double{wanted[i]}, 2);
  }
  return std::sqrt(error / energy);
}

/// A high-pass section, with a0 = 1.
inline Samples high_pass(double cycles_per_sample, double q) {
  const double k = std::tan(std::numbers::pi * cycles_per_sample);
  const double a0 = 1 + k / q + k * k;
  Samples sos;
  for (const double value : {1., -2., 1., a0, 2 * (k * k - 1), 1 - k / q + k * k})
    sos.push_back(static_cast<float>(value / a0));
  return sos;
}

template <class Real>
std::vector<Real> plain_recursion(const Samples& c, const Samples& x) {
  std::vector<Real> y;
  Real first = 0;
  Real second = 0;
  for (const Real in : x) {
    y.push_back(c[0] * in + first);
    first = c[1] * in - c[4] * y.back() + second;
    second = c[2] * in - c[5] * y.back();
  }
  return y;
}

}  // namespace bench::test
