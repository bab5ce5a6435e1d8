#include "kernels/dsp/biquad_loops.h"

#include <algorithm>
#include <bit>

#include "kernels/core/without_bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dsp/biquad_loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using dsp::Cascade;
using dsp::Group;
using dsp::kGroupSections;
using dsp::kTileSteps;

/// tile[t] has sample t of each of `rows` rows.
template <class T>
HWY_NOINLINE void gather_tile(const T* in, int64_t stride, int64_t rows, int64_t steps,
                              Vector<T>* tile) {
  const Tag<T> d;
  const auto square = [&](int64_t t, auto... part) KERNELS_LAMBDA {
    Vector<T> x[kLanes<T>];
    const T* from = in + t;
    unroll<kLanes<T>>([&](auto row) KERNELS_LAMBDA {
      x[row] = load(d, from, part...);
      from += sizeof...(part) == 0 || row + 1 < rows ? stride : 0;
    });
    transpose(d, x);
    unroll<kLanes<T>>([&](auto step) KERNELS_LAMBDA { tile[t + step] = x[step]; });
  };
  int64_t t = 0;
  for (; rows == kLanes<T> && t + kLanes<T> <= steps; t += kLanes<T>) square(t);
  for (; t < steps; t += kLanes<T>) square(t, steps - t);
}

template <class T>
HWY_NOINLINE void scatter_tile(const Vector<T>* tile, int64_t steps, int64_t rows, int64_t stride,
                               T* out) {
  const Tag<T> d;
  const auto square = [&](int64_t t, auto... part) KERNELS_LAMBDA {
    Vector<T> x[kLanes<T>];
    unroll<kLanes<T>>([&](auto step) KERNELS_LAMBDA { x[step] = tile[t + step]; });
    transpose(d, x);
    T* to = out + t;
    unroll<kLanes<T>>([&](auto row) KERNELS_LAMBDA {
      if (sizeof...(part) == 0 || row < rows) store(x[row], d, to, part...);
      to += stride;
    });
  };
  int64_t t = 0;
  for (; rows == kLanes<T> && t + kLanes<T> <= steps; t += kLanes<T>) square(t);
  for (; t < steps; t += kLanes<T>) square(t, steps - t);
}

/// The memory of the next tiles, fetched while the recursion keeps the arithmetic units busy.
/// Each step fetches a vector, a row at a time, so a tile's steps cover as much as a tile holds.
template <class T>
struct Next {
  const T* in;
  T* out;
  int64_t stride;
  /// The first `exchanges` steps also go a tile back from there: each writes a vector of `staged`
  /// to `out`, and reads one of `in` in its place.
  int64_t exchanges = 0;
  Vector<T>* staged = nullptr;
};

/// The recursion itself, in place in kTiles tiles. `states` is [tile][state].
template <class T, int kCount, int kTiles, bool kLow>
void recur(const Group<T>& group, Vector<T>* states, Vector<T>* tiles, int64_t steps,
           Next<T> next) {
  const Tag<T> d;
  Vector<T> state[kTiles][2 * kCount];
  unroll<kTiles * 2 * kCount>(
      [&](auto i) KERNELS_LAMBDA { state[i / (2 * kCount)][i % (2 * kCount)] = states[i]; });
  constexpr uint64_t kRun = kTileSteps / kLanes<T>;
  std::array<dsp::Section<T>, kCount> sections;
  std::copy_n(group.sections, kCount, sections.begin());
  for (uint64_t t = 0; t < static_cast<uint64_t>(steps); ++t) {
    unroll<kTiles>([&](auto tile) KERNELS_LAMBDA {
      if (next.in != nullptr) {
        const int64_t at = (t / kRun + tile * kLanes<T>)*next.stride + t % kRun * kLanes<T>;
        __builtin_prefetch(next.in + at, 0, 2);
        __builtin_prefetch(next.out + at, 0, 2);
        if (kTiles == 1 && t < static_cast<uint64_t>(next.exchanges)) {
          store(next.staged[t], d, next.out + at - kTileSteps);
          next.staged[t] = load(d, next.in + at - kTileSteps);
        }
      }
      Vector<T> x = tiles[tile * kTileSteps + t];
      unroll<kCount>([&](auto i) KERNELS_LAMBDA {
        const dsp::Section<T>& c = sections[i];
        Vector<T>& s = state[tile][2 * i];
        Vector<T>& w = state[tile][2 * i + 1];
        const auto y = hn::MulAdd(hn::Set(d, c.direct), x, s);
        const auto kept = kLow ? w : hn::Mul(hn::Set(d, c.centre), w);
        s = hn::MulAdd(hn::Set(d, c.back1), y, hn::MulAdd(hn::Set(d, c.feed1), x, w));
        w = hn::MulAdd(hn::Set(d, c.back2), y, hn::MulAdd(hn::Set(d, c.feed2), x, kept));
        x = y;
      });
      tiles[tile * kTileSteps + t] = x;
    });
  }
  unroll<kTiles * 2 * kCount>(
      [&](auto i) KERNELS_LAMBDA { states[i] = state[i / (2 * kCount)][i % (2 * kCount)]; });
}

/// Few sections can't hide their latency, so they take two tiles at once.
template <class T, int kCount>
void recur_tiles(const Group<T>& group, Vector<T>* states, Vector<T>* tiles, int64_t count,
                 int64_t steps, Next<T> next) {
  if constexpr (kCount <= 2) {
    if (count == 2)
      return (group.low ? recur<T, kCount, 2, true>
                        : recur<T, kCount, 2, false>)(group, states, tiles, steps, next);
  }
  for (int64_t tile = 0; tile < count; ++tile) {
    (group.low ? recur<T, kCount, 1, true>
               : recur<T, kCount, 1, false>)(group, states + tile * 2 * kCount,
                                             tiles + tile * kTileSteps, steps, next);
    if (next.in == nullptr) continue;
    next.in += kLanes<T> * next.stride;
    next.out += kLanes<T> * next.stride;
  }
}

/// to += matrix · from. No section's state depends on a later one's.
template <int kStates, class T>
HWY_INLINE void add_product(const T* matrix, const Vector<T>* from, Vector<T>* to) {
  unroll<kStates>([&](auto row) KERNELS_LAMBDA {
    constexpr int kRow = row;
    unroll<(kRow | 1) + 1>([&](auto column) KERNELS_LAMBDA {
      to[kRow] =
          hn::MulAdd(hn::Set(Tag<T>(), matrix[kRow * kStates + column]), from[column], to[kRow]);
    });
  });
}

/// The lanes of a tile are consecutive stretches of one signal. Finds the state at the start of
/// each: its end state from rest is a sum over its samples, and a scan over the lanes adds what the
/// earlier ones hand on. `carried` goes from the start of the tile to its end.
template <class T, int kCount>
void find_states(const Group<T>& group, const Vector<T>* tile, int64_t steps, T* carried,
                 int64_t pitch, Vector<T>* starts) {
  constexpr int kStates = 2 * kCount;
  // Eight sums keep the multipliers busy.
  constexpr int kChains = kCount == 1 ? 4 : kCount == 2 ? 2 : 1;
  const Tag<T> d;
  Vector<T> ends[kChains * kStates];
  unroll<kChains * kStates>([&](auto i) KERNELS_LAMBDA { ends[i] = hn::Zero(d); });
  const T* response = group.responses + (kTileSteps - steps) * kStates;
  for (int64_t t = 0; t < steps; t += kChains, response += kChains * kStates) {
    unroll<kChains * kStates>([&](auto i) KERNELS_LAMBDA {
      ends[i] = hn::MulAdd(hn::Set(d, response[i]), tile[t + i / kStates], ends[i]);
    });
  }
  unroll<(kChains - 1) * kStates>([&](auto i) KERNELS_LAMBDA {
    ends[i % kStates] = hn::Add(ends[i % kStates], ends[kStates + i]);
  });

  Vector<T> state[kStates];
  unroll<kStates>([&](auto i) KERNELS_LAMBDA {
    state[i] =
        hn::IfThenElse(hn::FirstN(d, 1), hn::Set(d, carried[i * pitch]), hn::Slide1Up(d, ends[i]));
  });
  const T* power =
      group.powers + std::countr_zero(static_cast<uint64_t>(steps / kLanes<T>)) * kStates * kStates;
  unroll<std::countr_zero(unsigned{kLanes<T>})>([&](auto round) KERNELS_LAMBDA {
    Vector<T> earlier[kStates];
    unroll<kStates>([&](auto i)
                        KERNELS_LAMBDA { earlier[i] = hn::SlideUpLanes(d, state[i], 1 << round); });
    add_product<kStates>(power + round * kStates * kStates, earlier, state);
  });
  add_product<kStates>(power, state, ends);
  unroll<kStates>([&](auto i) KERNELS_LAMBDA {
    starts[i] = state[i];
    carried[i * pitch] = hn::ExtractLane(ends[i], kLanes<T> - 1);
  });
}

template <class T>
inline constexpr std::array kRecur = {recur_tiles<T, 1>, recur_tiles<T, 2>, recur_tiles<T, 3>,
                                      recur_tiles<T, 4>};

/// Channels are often a power of two apart, and then a square of them falls in one cache set. So
/// within a long call the recursion moves them a row at a time, and the transposes use its copy.
template <class T>
void across(const Cascade<T>& cascade, T* state, const T* in, T* out, int64_t samples,
            int64_t stride, int64_t channels) {
  const Tag<T> d;
  Vector<T> tiles[3][kTileSteps];
  Vector<T>* tile = tiles[0];
  Vector<T>* finished = tiles[1];
  T* staged = reinterpret_cast<T*>(tiles[2]);
  Vector<T> states[2 * kGroupSections];
  bool exchange = false;
  for (int64_t at = 0; at < samples; at += kTileSteps, std::swap(tile, finished)) {
    const int64_t steps = std::min(kTileSteps, samples - at);
    const bool more = at + steps < samples;
    gather_tile(exchange ? staged : in + at, exchange ? kTileSteps : stride, channels, steps, tile);
    exchange = at > 0 && at + 2 * kTileSteps <= samples;
    if (at > 0) {
      scatter_tile(finished, kTileSteps, channels, exchange ? kTileSteps : stride,
                   exchange ? staged : out + at - kTileSteps);
    }
    Next<T> next{more ? in + at + 2 * kTileSteps : nullptr, out + at, stride,
                 exchange ? channels * kTileSteps / kLanes<T> : 0, tiles[2]};
    T* kept = state;
    for (const Group<T>& group : std::span(cascade.groups, cascade.group_count)) {
      for (int i = 0; i < 2 * group.count; ++i)
        states[i] = load(d, kept + i * cascade.state_pitch, channels);
      kRecur<T>[group.count - 1](group, states, tile, 1, steps, next);
      for (int i = 0; i < 2 * group.count; ++i, kept += cascade.state_pitch)
        store(states[i], d, kept, channels);
      next.in = nullptr;
    }
    if (!more) scatter_tile(tile, steps, channels, stride, out + at);
  }
}

/// Filters `count` (1 or 2) tiles' worth of one signal, of `steps` samples a lane.
template <class T>
void stretches(const Cascade<T>& cascade, T* state, const T* in, T* out, int64_t count,
               int64_t steps, bool more) {
  static constexpr std::array kFind = {find_states<T, 1>, find_states<T, 2>, find_states<T, 3>,
                                       find_states<T, 4>};
  Vector<T> tiles[2 * kTileSteps];
  Vector<T> states[2 * 2 * kGroupSections];
  const int64_t size = steps * kLanes<T>;
  for (int64_t tile = 0; tile < count; ++tile)
    gather_tile(in + tile * size, steps, kLanes<T>, steps, tiles + tile * kTileSteps);
  Next<T> next{more ? in + count * size : nullptr, out + count * size, steps};
  for (const Group<T>& group : std::span(cascade.groups, cascade.group_count)) {
    for (int64_t tile = 0; tile < count; ++tile) {
      kFind[group.count - 1](group, tiles + tile * kTileSteps, steps, state, cascade.state_pitch,
                             states + tile * 2 * group.count);
    }
    kRecur<T>[group.count - 1](group, states, tiles, count, steps, next);
    state += 2 * group.count * cascade.state_pitch;
    next.in = nullptr;
  }
  for (int64_t tile = 0; tile < count; ++tile)
    scatter_tile(tiles + tile * kTileSteps, steps, kLanes<T>, steps, out + tile * size);
}

/// One section, a vector of samples a step: the outputs are the inputs times a triangular matrix of
/// the impulse response, plus the response to the state.
template <class T>
HWY_INLINE void leap(const T* table, T* state, int64_t pitch, const T* in, T* out,
                     int64_t samples) {
  constexpr int kWidth = kLanes<T>;
  const Tag<T> d;
  const auto row = [&](int64_t index)
                       KERNELS_LAMBDA { return hn::Load(d, table + index * kWidth); };
  // Held in registers: the samples' own loads take as long as the products.
  Vector<T> rows[kWidth];
  unroll<kWidth>([&](auto j) KERNELS_LAMBDA { rows[j] = row(j); });
  auto s = hn::Set(d, state[0]);
  auto w = hn::Set(d, state[pitch]);
  const auto advance = [&](Vector<T> x, int64_t count) KERNELS_LAMBDA {
    const T* ends = table + (kWidth + 3) * kWidth - count;
    const T* matrix = table + (kWidth + 6) * kWidth + 4 * (count - 1);
    const auto next = [&](int i) KERNELS_LAMBDA {
      const auto fed = hn::SumOfLanes(d, hn::Mul(x, hn::LoadU(d, ends + 2 * i * kWidth)));
      return hn::MulAdd(hn::Set(d, matrix[2 * i]), s,
                        hn::MulAdd(hn::Set(d, matrix[2 * i + 1]), w, fed));
    };
    const auto next_s = next(0);
    w = next(1);
    s = next_s;
  };
  for (; samples >= kWidth; samples -= kWidth, in += kWidth, out += kWidth) {
    Vector<T> sums[2] = {hn::Mul(hn::Set(d, in[0]), rows[0]), hn::Mul(hn::Set(d, in[1]), rows[1])};
    unroll<kWidth - 2>([&](auto j) KERNELS_LAMBDA {
      sums[j % 2] = hn::MulAdd(hn::Set(d, in[j + 2]), rows[j + 2], sums[j % 2]);
    });
    const auto y =
        hn::Add(hn::MulAdd(s, row(kWidth), sums[0]), hn::MulAdd(w, row(kWidth + 1), sums[1]));
    advance(hn::LoadU(d, in), kWidth);
    hn::StoreU(y, d, out);
  }
  if (samples > 0) {
    auto y = hn::MulAdd(s, row(kWidth), hn::Mul(w, row(kWidth + 1)));
    for (int64_t j = 0; j < samples; ++j) y = hn::MulAdd(hn::Set(d, in[j]), row(j), y);
    advance(hn::LoadN(d, in, samples), samples);
    hn::StoreN(y, d, out, samples);
  }
  state[0] = hn::GetLane(s);
  state[pitch] = hn::GetLane(w);
}

template <class T>
void along(const Cascade<T>& cascade, T* state, const T* in, T* out, int64_t samples) {
  while (samples >= dsp::least_for_stretches(kLanes<T>)) {
    const int64_t fits = std::bit_floor(static_cast<uint64_t>(samples / kLanes<T>));
    const int64_t count = fits > kTileSteps ? 2 : 1;
    const int64_t steps = std::min(fits, kTileSteps);
    const int64_t size = count * steps * kLanes<T>;
    stretches(cascade, state, in, out, count, steps, samples > size);
    in += size;
    out += size;
    samples -= size;
  }
  for (int64_t section = 0; section < cascade.section_count && samples > 0; ++section) {
    leap(cascade.leaps + section * dsp::leap_rows(kLanes<T>) * kLanes<T>,
         state + 2 * section * cascade.state_pitch, cascade.state_pitch, section == 0 ? in : out,
         out, samples);
  }
}

template <class T>
dsp::BiquadLoops<T> biquad_table() {
  return {kLanes<T>, across<T>, along<T>};
}

}  // namespace
}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::dsp {

template <class T>
BiquadLoops<T> biquad_loops(Isa isa) {
  return KERNELS_FOR_ISA(without_bf16(isa), biquad_table<T>());
}

template BiquadLoops<float> biquad_loops(Isa);
template BiquadLoops<double> biquad_loops(Isa);

}  // namespace kernels::dsp
#endif
