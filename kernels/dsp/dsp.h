// Filters and spectra of real signals, in float or double.
//
// A call allocates nothing. An object holds scratch memory, and the streaming ones hold state, so
// each serves one call at a time. A stream gives the same result, to rounding, however it is cut
// into calls.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/execution.h"

namespace kernels {

namespace detail {

/// Owns a plan whose type is complete only in the library. Move-only.
template <class Plan>
using Opaque = std::unique_ptr<Plan, void (*)(Plan*)>;

template <class Plan, class... Arguments>
Opaque<Plan> make_opaque(Arguments&&... arguments) {
  return {new Plan(std::forward<Arguments>(arguments)...), [](Plan* plan) { delete plan; }};
}

}  // namespace detail

/// A streaming cascade of second-order sections, the same for each channel: SciPy's `sosfilt`.
/// Subnormal values count as zero within a call; the caller's floating-point mode is kept.
template <class T>
class Biquads {
 public:
  /// `sos` has b0 b1 b2 a0 a1 a2 for each section, whose poles must be inside the unit circle.
  explicit Biquads(std::span<const T> sos, int64_t channels = 1, Execution execution = {});

  /// Filters the next samples, [channel][sample]. `out` may be `in` itself.
  void operator()(std::span<const T> in, std::span<T> out);
  /// The same for `samples` of each channel, where channels start `stride` apart.
  void operator()(std::span<const T> in, std::span<T> out, int64_t samples, int64_t stride);

  /// Returns to rest.
  void reset();

 private:
  struct Plan;
  detail::Opaque<Plan> plan_;
};

/// A streaming FIR filter with no latency: out[i] = Σ taps[j] · in[i − j].
template <class T>
class Fir {
 public:
  /// `block` is how many samples most calls will have. It decides between direct sums, overlap-save
  /// and partitioned convolution; calls may have any length.
  explicit Fir(std::span<const T> taps, int64_t block = 4096, Execution execution = {});

  /// Filters the next samples. The spans are equally long, and don't overlap.
  void operator()(std::span<const T> in, std::span<T> out);

  void reset();
  std::string algorithm() const;

 private:
  struct Plan;
  detail::Opaque<Plan> plan_;
};

/// The full convolution of signals of one length with fixed taps.
template <class T>
class Convolution {
 public:
  Convolution(std::span<const T> taps, int64_t length, Execution execution = {});

  /// `out` has length + taps − 1 samples, and doesn't overlap `in`.
  void operator()(std::span<const T> in, std::span<T> out);

  std::string algorithm() const;

 private:
  struct Plan;
  detail::Opaque<Plan> plan_;
};

/// The spectra of windowed frames, `hop` samples apart, with no padding.
template <class T>
class Stft {
 public:
  Stft(std::span<const T> window, int64_t hop, Execution execution = {});

  /// How many frames a signal has; it must be no shorter than the window.
  int64_t frames(int64_t samples) const;
  /// window/2 + 1.
  int64_t bins() const;

  /// `out` is [frames][bins].
  void operator()(std::span<const T> in, std::span<std::complex<T>> out);

 private:
  struct Plan;
  detail::Opaque<Plan> plan_;
};

/// The periodic Hann window, sin²(πi/length).
template <class T>
std::vector<T> hann_window(int64_t length);

/// Streaming resampling by up/down: `up` − 1 zeros after each sample, the filter, then every
/// `down`th sample. All calls' outputs and `finish`'s together are SciPy's `upfirdn`.
template <class T>
class Resampler {
 public:
  Resampler(std::span<const T> taps, int64_t up, int64_t down, Execution execution = {});

  /// How many samples the next call will write if it is given `inputs`.
  int64_t output_size(int64_t inputs) const;
  /// Writes the start of `out`, and returns how many samples that was.
  int64_t operator()(std::span<const T> in, std::span<T> out);

  /// How many samples `finish` will write.
  int64_t tail_size() const;
  /// Writes what is left in the filter, returns how many samples that was, and resets.
  int64_t finish(std::span<T> out);

  void reset();

 private:
  struct Plan;
  detail::Opaque<Plan> plan_;
};

/// Cross-correlation of row-major images with size × size weights, whose centre is at size/2.
/// Beyond its edges an image is zero.
template <class T>
class Filter2d {
 public:
  Filter2d(std::span<const T> weights, int64_t size, int64_t height, int64_t width,
           Execution execution = {});

  /// Both are height × width, and don't overlap.
  void operator()(std::span<const T> in, std::span<T> out);

 private:
  struct Plan;
  detail::Opaque<Plan> plan_;
};

}  // namespace kernels
