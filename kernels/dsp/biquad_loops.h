// The vector loops of biquad cascades, and the tables that they read.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/core/execution.h"

namespace kernels::dsp {

/// The transposed direct form II, expanded about z = `centre` (1, 0 or −1, whichever is nearest the
/// poles) rather than about 0:
///
///   y = direct · x + s,   s' = feed1 · x + back1 · y + w,   w' = feed2 · x + back2 · y + centre ·
///   w
///
/// Near z = ±1 the plain form's two states are large and nearly cancel. Here w is their small sum,
/// so it keeps its digits, and so do the powers of the state matrix that look ahead.
template <class T>
struct Section {
  T direct, feed1, back1, feed2, back2, centre;

  template <class Real>
  Real step(Real x, Real& s, Real& w) const {
    const Real y = direct * x + s;
    s = back1 * y + (feed1 * x + w);
    w = back2 * y + (feed2 * x + centre * w);
    return y;
  }
};

/// Sections that go through a tile together: a step's latency is 8 cycles, and four take 10.
inline constexpr int kGroupSections = 4;
/// The most samples of each lane in a tile. Two tiles take a third of the nearest cache.
inline constexpr int64_t kTileSteps = 128;

template <class T>
struct Group {
  int count;
  const Section<T>* sections;
  /// Whether every centre is 1, which saves a product.
  bool low;
  /// [kTileSteps][state]: the state at a full tile's end after an impulse at each step.
  const T* responses;
  /// [j][state][state]: the state matrix to the power lanes · 2^j.
  const T* powers;
};

/// One section's step over a vector of samples. Rows of `lanes` values: the output for an impulse
/// in each lane, and for each unit state; two double rows, each a state at the end for an impulse
/// in each lane and then zeros; and four rows holding the state matrix's powers 1 to `lanes`.
constexpr int64_t leap_rows(int lanes) { return lanes + 10; }

template <class T>
struct Cascade {
  int64_t group_count;
  const Group<T>* groups;
  int64_t section_count;
  /// [section][leap_rows][lanes].
  const T* leaps;
  /// State i of the cascade is this far from state i − 1; adjacent channels' states are adjacent.
  int64_t state_pitch;
};

template <class T>
struct BiquadLoops {
  int lanes;
  /// Up to `lanes` channels, one in each lane.
  void (*across)(const Cascade<T>&, T* state, const T* in, T* out, int64_t samples, int64_t stride,
                 int64_t channels);
  /// One channel, cut into a stretch for each lane while it is long enough, and then a vector at a
  /// time.
  void (*along)(const Cascade<T>&, T* state, const T* in, T* out, int64_t samples);
};

/// The least samples that are cut into stretches: below it, finding their states costs too much.
constexpr int64_t least_for_stretches(int lanes) { return lanes * (lanes < 16 ? 16 : lanes); }

template <class T>
BiquadLoops<T> biquad_loops(Isa isa);

}  // namespace kernels::dsp
