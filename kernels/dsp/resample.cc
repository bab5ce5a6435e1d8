// Output m is at time m · down on the fine grid. Its newest sample is that time over `up`, and the
// remainder picks the taps that meet samples rather than zeros.
#include <numeric>

#include "kernels/core/error.h"
#include "kernels/core/overlap.h"
#include "kernels/core/threads.h"
#include "kernels/dsp/dsp.h"
#include "kernels/dsp/history.h"
#include "kernels/dsp/sums.h"

namespace kernels {

template <class T>
struct Resampler<T>::Plan {
  dsp::SumLoops<T> loops;
  int64_t taps, up, down;
  /// Taps in a phase.
  int64_t length;
  int threads;
  Buffer<T> table;
  std::vector<dsp::Phase> pattern;
  dsp::Polyphase<T> filter;
  dsp::History<T> history;
  std::vector<T> silence;
  /// Samples taken and given since the start of the pattern's present period.
  int64_t taken = 0, given = 0;
  bool started = false;

  Plan(std::span<const T> weights, int64_t up_by, int64_t down_by, Execution execution)
      : loops(dsp::sum_loops<T>(execution.isa)),
        taps(std::ssize(weights)),
        up(up_by),
        down(down_by),
        length(ceil_div(taps, up)),
        threads(execution.threads),
        history(length),
        silence(length) {
    // The table has the phases in the order of use, so it is read from start to end.
    const int64_t cycle = up / std::gcd(up, down);
    const int64_t pitch = round_up(length, loops.lanes);
    table = Buffer<T>(cycle * pitch);
    for (int64_t m = 0; m < cycle; ++m) {
      for (int64_t j = 0; j < pitch; ++j) {
        const int64_t tap = m * down % up + (length - 1 - j) * up;
        table[m * pitch + j] = j < length && tap < taps ? weights[tap] : 0;
      }
    }
    const int64_t period = round_up(loops.lanes, cycle);
    for (int64_t m = 0; m < period + loops.lanes; ++m)
      pattern.push_back({m % cycle * pitch, m * down / up - (length - 1)});
    filter = {table.data(), length, pattern.data(), period, period * down / up};
  }

  /// How many more outputs come within `reach` on the fine grid of the last of `samples` more.
  int64_t due(int64_t samples, int64_t reach) const {
    const int64_t time = (taken + samples - 1) * up + reach;
    return std::max<int64_t>(0, (time > 0 ? ceil_div(time, down) : 0) - given);
  }

  /// Outputs [begin, end) of this call, from samples whose first new one is at `in`.
  void sum(const T* in, T* out, Range outputs) const {
    const int64_t first = given + outputs.begin;
    loops.polyphase(filter, in, first / filter.period * filter.advance - taken,
                    first % filter.period, out + outputs.begin, outputs.size());
  }

  void feed(std::span<const T> in, T* out, int64_t count) {
    history.feed(in, [&](const dsp::Signal<T>& signal) {
      const int64_t early = signal.seam == nullptr ? 0 : std::min(count, due(signal.joint, up));
      if (early > 0) sum(signal.seam, out, {0, early});
      // A vector of taps a cycle or two, and two cycles to reduce.
      const double nanoseconds = count * (0.6 + 0.4 * ceil_div(length, loops.lanes));
      parallel(threads_for(nanoseconds, threads), [&](Team team) {
        const Range mine = team.share(count - early, loops.lanes);
        sum(signal.data, out, {early + mine.begin, early + mine.end});
      });
    });
    given += count;
    const int64_t periods = given / filter.period;
    given -= periods * filter.period;
    taken += std::ssize(in) - periods * filter.advance;
    started |= !in.empty();
  }
};

template <class T>
Resampler<T>::Resampler(std::span<const T> taps, int64_t up, int64_t down, Execution execution)
    : plan_(nullptr, nullptr) {
  constexpr int64_t kMostFactor = 1 << 20;
  require(!taps.empty(), "resample: taps is empty");
  require(up >= 1 && down >= 1 && std::max(up, down) <= kMostFactor, "resample: up is ", up,
          " and down ", down, "; each must be from 1 to ", kMostFactor);
  plan_ = detail::make_opaque<Plan>(taps, up, down, execution.resolved());
}

template <class T>
int64_t Resampler<T>::output_size(int64_t inputs) const {
  require(inputs >= 0 && inputs <= int64_t{1} << 40, "resample: inputs is ", inputs,
          "; it must be from 0 to 2^40");
  return plan_->due(inputs, std::min(plan_->up, plan_->taps));
}

template <class T>
int64_t Resampler<T>::tail_size() const {
  return plan_->started ? plan_->due(0, plan_->taps) : 0;
}

template <class T>
int64_t Resampler<T>::operator()(std::span<const T> in, std::span<T> out) {
  const int64_t count = output_size(std::ssize(in));
  require(std::ssize(out) >= count, "resample: out has room for ", out.size(),
          " samples; it needs ", count);
  require(!overlap(in, out.first(count)), "resample: in and out overlap");
  plan_->feed(in, out.data(), count);
  return count;
}

template <class T>
int64_t Resampler<T>::finish(std::span<T> out) {
  const int64_t count = tail_size();
  require(std::ssize(out) >= count, "resample: out has room for ", out.size(),
          " samples; the tail has ", count);
  plan_->feed(plan_->silence, out.data(), count);
  reset();
  return count;
}

template <class T>
void Resampler<T>::reset() {
  plan_->history.reset();
  plan_->taken = plan_->given = 0;
  plan_->started = false;
}

template class Resampler<float>;
template class Resampler<double>;

}  // namespace kernels
