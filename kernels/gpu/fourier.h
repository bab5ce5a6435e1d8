// What the users of the transform in fourier.cuh need on the host.
#pragma once

#include <vector>

#include "kernels/gpu/launch.h"

namespace kernels::gpu::fourier {

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re;
  Real im;
};

/// Points that a thread holds. They are the thread count of their line apart.
inline constexpr int kHeldBits = 4;
inline constexpr int kHeld = 1 << kHeldBits;

/// Sixteen points take 32 registers in f32 and 64 in f64, and their butterfly as many again.
template <class Real>
inline constexpr int kMostThreads = sizeof(Real) == 4 ? 512 : 256;

/// With one spare point in 16, so that a stride of 16 spreads over the banks.
constexpr int padded(int index) { return index + (index >> kHeldBits); }

/// The most points that a block can take: a power of two.
template <class Real>
int most_points(const DeviceInfo& device) {
  int points = kHeld * kMostThreads<Real>;
  while (padded(points) * int64_t{sizeof(Complex<Real>)} > device.shared_bytes) points /= 2;
  return points;
}

/// A power of two's butterflies: 16 as often as it goes, and then the rest.
std::vector<int> power_radices(int64_t length);

/// Where a butterfly of radix R joins transforms of `span` points, entry j · span + k is the factor
/// of input j at frequency k: exp(−2πijk / (R · span)).
template <class Real>
std::vector<Complex<Real>> twiddles(const std::vector<int>& radices);

}  // namespace kernels::gpu::fourier
