// Checks a cascade, builds its look-ahead tables in a wider type, and picks a loop for each call.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/core/buffer.h"
#include "kernels/core/error.h"
#include "kernels/core/overlap.h"
#include "kernels/core/threads.h"
#include "kernels/dsp/biquad_loops.h"
#include "kernels/dsp/dsp.h"
#include "kernels/dsp/subnormals.h"

namespace kernels {
namespace {

using dsp::Section;
using dsp::Wide;
using State = std::array<Wide, 2 * dsp::kGroupSections>;

template <class T>
Wide step(std::span<const Section<T>> sections, Wide x, State& state) {
  for (size_t i = 0; i < sections.size(); ++i)
    x = sections[i].step(x, state[2 * i], state[2 * i + 1]);
  return x;
}

/// See dsp::leap_rows.
template <class T>
void fill_leaps(const Section<T>& section, int lanes, T* table) {
  std::fill_n(table, dsp::leap_rows(lanes) * lanes, T{0});
  const auto put = [&](int row, int at, Wide value) {
    table[row * lanes + at] = static_cast<T>(value);
  };
  State impulse{};
  std::array<State, 2> units{State{1, 0}, State{0, 1}};
  for (int t = 0; t < lanes; ++t) {
    const Wide response = step<T>({&section, 1}, t == 0 ? 1 : 0, impulse);
    for (int lane = t; lane < lanes; ++lane) put(lane - t, lane, response);
    for (int i = 0; i < 2; ++i) {
      put(lanes + i, t, step<T>({&section, 1}, 0, units[i]));
      put(lanes + 2 + 2 * i, lanes - 1 - t, impulse[i]);
      put(lanes + 6, 4 * t + i, units[i][0]);
      put(lanes + 6, 4 * t + 2 + i, units[i][1]);
    }
  }
}

/// Group::responses, followed by Group::powers.
template <class T>
std::vector<T> group_tables(std::span<const Section<T>> sections, int lanes) {
  const int64_t states = 2 * std::ssize(sections);
  std::vector<T> table(dsp::kTileSteps * states);
  State impulse{};
  for (int64_t t = dsp::kTileSteps - 1; t >= 0; --t) {
    step(sections, t == dsp::kTileSteps - 1 ? 1 : 0, impulse);
    std::copy_n(impulse.begin(), states, &table[t * states]);
  }
  // The scan's longest leap is half a tile.
  dsp::StateMatrix power(sections, lanes);
  for (int64_t leap = 1; leap < dsp::kTileSteps; leap *= 2, power = power * power)
    power.append_to(table);
  return table;
}

}  // namespace

template <class T>
struct Biquads<T>::Plan {
  dsp::BiquadLoops<T> loops;
  int64_t channels;
  int threads;
  std::vector<Section<T>> sections;
  std::vector<dsp::Group<T>> groups;
  std::vector<std::vector<T>> tables;
  Buffer<T> leaps, state;
  dsp::Cascade<T> cascade;

  /// How the last call's length was best done: streams mostly keep one length.
  struct Schedule {
    int64_t samples = -1;
    /// The least channels for which a lane each beats filtering them one by one.
    int64_t least_across;
    int threads;
  } schedule;

  Plan(std::span<const T> sos, int64_t channel_count, Execution execution)
      : loops(dsp::biquad_loops<T>(execution.isa)),
        channels(channel_count),
        threads(execution.threads),
        sections(dsp::sections_of(sos)) {
    require(channels >= 1 && channels <= 1 << 30, "biquad: channels is ", channels,
            "; it must be from 1 to 2^30");
    const int64_t count = std::ssize(sections);
    const int64_t leap_size = dsp::leap_rows(loops.lanes) * loops.lanes;
    leaps = Buffer<T>(count * leap_size);
    for (int64_t i = 0; i < count; ++i) fill_leaps(sections[i], loops.lanes, &leaps[i * leap_size]);
    const int64_t group_count = ceil_div(count, dsp::kGroupSections);
    for (int64_t i = 0; i < group_count; ++i) {
      const Range range = share_of(count, group_count, i);
      const std::span<const Section<T>> members(&sections[range.begin], range.size());
      const T* table = tables.emplace_back(group_tables(members, loops.lanes)).data();
      groups.push_back({static_cast<int>(range.size()), members.data(),
                        std::ranges::all_of(members, [](const auto& s) { return s.centre == 1; }),
                        table, table + dsp::kTileSteps * 2 * range.size()});
    }
    state = Buffer<T>(2 * count * channels);
    cascade = {group_count, groups.data(), count, leaps.data(), channels};
  }

  /// Estimates in cycles, at two multiply-adds in each: see docs/dsp.md for the counts.
  void reschedule(int64_t samples) {
    const int64_t count = cascade.section_count;
    const int lanes = loops.lanes;
    const int64_t least = dsp::least_for_stretches(lanes);
    const int64_t stretched = samples / least * least;
    const int64_t tiles =
        stretched / (dsp::kTileSteps * lanes) +
        std::popcount(static_cast<uint64_t>(stretched % (dsp::kTileSteps * lanes)));
    const double recursion = std::max(8.0 * cascade.group_count, 2.5 * count);
    const double one = (4 + 3.6 * count) * stretched / lanes + tiles * (60 + 30.0 * count) +
                       ceil_div(samples - stretched, lanes) * (lanes / 2.0 + 5) * count +
                       10 * count;
    const double all =
        round_up(samples, lanes) * 4 + samples * recursion + 40 * cascade.group_count;
    schedule = {
        samples, std::max<int64_t>(2, std::ceil(all / one)),
        static_cast<int>(std::min<int64_t>(
            channels, threads_for(std::min(one, all / lanes * 1.3) * channels / 3.5, threads)))};
  }

  void filter(const T* in, T* out, int64_t samples, int64_t stride, Range mine) const {
    const dsp::FlushSubnormals flush;
    for (int64_t channel = mine.begin; channel < mine.end;) {
      const int64_t count = std::min<int64_t>(mine.end - channel, loops.lanes);
      const int64_t at = channel * stride;
      if (count >= schedule.least_across) {
        loops.across(cascade, &state[channel], in + at, out + at, samples, stride, count);
        channel += count;
      } else {
        loops.along(cascade, &state[channel], in + at, out + at, samples);
        ++channel;
      }
    }
  }
};

template <class T>
Biquads<T>::Biquads(std::span<const T> sos, int64_t channels, Execution execution)
    : plan_(detail::make_opaque<Plan>(sos, channels, execution.resolved())) {
  reset();
}

template <class T>
void Biquads<T>::reset() {
  std::fill_n(plan_->state.data(), plan_->state.size(), T{0});
}

template <class T>
void Biquads<T>::operator()(std::span<const T> in, std::span<T> out) {
  const int64_t samples = std::ssize(in) / plan_->channels;
  require(samples * plan_->channels == std::ssize(in), "biquad: in has ", in.size(),
          " samples, which is no multiple of ", plan_->channels, " channels");
  require(out.size() == in.size(), "biquad: out has ", out.size(), " samples, and in ", in.size());
  (*this)(in, out, samples, samples);
}

template <class T>
void Biquads<T>::operator()(std::span<const T> in, std::span<T> out, int64_t samples,
                            int64_t stride) {
  Plan& plan = *plan_;
  require(samples >= 0 && stride >= samples, "biquad: samples is ", samples, " and stride ", stride,
          "; they need 0 <= samples <= stride");
  int64_t last = 0;
  const int64_t room = std::min(in.size(), out.size());
  require(!__builtin_mul_overflow(plan.channels - 1, stride, &last) && last <= room - samples,
          "biquad: in and out must each hold ", plan.channels, " channels of ", samples,
          " samples at stride ", stride);
  require(in.data() == out.data() || !overlap(in.first(last + samples), out.first(last + samples)),
          "biquad: in and out overlap without being the same");
  if (samples != plan.schedule.samples) plan.reschedule(samples);
  if (plan.schedule.threads == 1)
    return plan.filter(in.data(), out.data(), samples, stride, {0, plan.channels});
  parallel(plan.schedule.threads, [&](Team team) {
    const int lanes = plan.loops.lanes;
    const Range mine = team.share(plan.channels, plan.channels >= team.size * lanes ? lanes : 1);
    plan.filter(in.data(), out.data(), samples, stride, mine);
  });
}

template class Biquads<float>;
template class Biquads<double>;

}  // namespace kernels
