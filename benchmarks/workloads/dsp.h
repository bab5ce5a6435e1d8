// The filters and spectra of real signals. Inputs: x, and then the constant coefficients (`sos`,
// `h` or `weight`) of all but stft.
#pragma once

#include <cmath>
#include <numbers>

#include "benchmarks/workloads/signal.h"

namespace bench {

/// x is [channels, n]; each run starts from rest and is fed `block` samples a call.
struct BiquadCase {
  int64_t n, sections, channels, block;

  explicit BiquadCase(const Case& c)
      : n(c.integer("n")),
        sections(c.integer("sections")),
        channels(c.integer("channels")),
        block(std::min(c.integer("block"), n)) {}
};

/// `fir`, or `fftconv`, which is one block and goes on until the filter is empty.
struct FirCase {
  int64_t n, taps, block, outputs;

  explicit FirCase(const Case& c)
      : n(c.integer("n")),
        taps(c.integer("taps")),
        block(c.has("block") ? std::min(c.integer("block"), n) : n),
        outputs(c.has("block") ? n : n + taps - 1) {}
};

struct StftCase {
  int64_t n, window, hop, frames, bins;

  explicit StftCase(const Case& c)
      : n(c.integer("n")),
        window(c.integer("window")),
        hop(c.integer("hop")),
        frames((n - window) / hop + 1),
        bins(window / 2 + 1) {}

  /// The periodic Hann window.
  template <class T>
  std::vector<T> hann() const {
    std::vector<T> weights(window);
    for (int64_t i = 0; i < window; ++i)
      weights[i] =
          static_cast<T>(0.5L - 0.5L * std::cos(2 * std::numbers::pi_v<long double> * i / window));
    return weights;
  }
};

struct ResampleCase {
  int64_t n, up, down, taps;

  explicit ResampleCase(const Case& c)
      : n(c.integer("n")), up(c.integer("up")), down(c.integer("down")), taps(c.integer("taps")) {}

  int64_t outputs() const { return ((n - 1) * up + taps - 1) / down + 1; }
};

/// The weights' centre is at k/2.
struct Filter2dCase {
  int64_t h, w, k;

  explicit Filter2dCase(const Case& c) : h(c.integer("h")), w(c.integer("w")), k(c.integer("k")) {}
};

}  // namespace bench
