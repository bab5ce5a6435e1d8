// The vector loops of biquad cascades, and the tables that they read.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/core/execution.h"
#include "kernels/dsp/section.h"

namespace kernels::dsp {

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
