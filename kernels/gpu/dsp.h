// Streaming filters on a GPU, with the meanings of kernels/dsp/dsp.h. T is float or double.
//
// Coefficients are in host memory, and signals in the device's. A call enqueues its work and
// returns; it neither allocates nor waits. The state lives on the device, so calls may be captured
// in a graph, and one object's calls must be on one stream.
#pragma once

#include "kernels/dsp/dsp.h"
#include "kernels/gpu/runtime.h"

namespace kernels::gpu {

/// A cascade of second-order sections, the same for each channel: SciPy's `sosfilt`.
template <class T>
class Biquads {
 public:
  /// `sos` has b0 b1 b2 a0 a1 a2 for each section, whose poles must be inside the unit circle. A
  /// call of up to `block` samples is one launch; it may have any length.
  Biquads(std::span<const T> sos, int64_t channels, int64_t block);

  /// Filters the next `samples` of each channel. Channels start `stride` apart. `out` may be `in`.
  void operator()(const T* in, T* out, int64_t samples, int64_t stride, Stream stream = {});

  /// Returns to rest.
  void reset(Stream stream = {});

 private:
  struct State;
  detail::Opaque<State> state_;
};

/// An FIR filter with no latency: out[i] = Σ taps[j] · in[i − j].
template <class T>
class Fir {
 public:
  /// `block` is how many samples most calls will have. It decides between direct sums and
  /// overlap-save; calls may have any length.
  Fir(std::span<const T> taps, int64_t block, const DeviceInfo& device = current_device());

  /// Filters the next samples. The arrays don't overlap.
  void operator()(const T* in, T* out, int64_t samples, Stream stream = {});

  void reset(Stream stream = {});
  std::string algorithm() const;

 private:
  struct State;
  detail::Opaque<State> state_;
};

}  // namespace kernels::gpu
