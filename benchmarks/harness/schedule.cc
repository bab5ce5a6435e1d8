#include "benchmarks/harness/schedule.h"

#include <cmath>

#include "benchmarks/harness/machine.h"

namespace bench {
namespace {

/// Long enough to hide the timers, short enough that a round's turns see the same machine.
constexpr double kTurnSeconds = 4e-3;
constexpr double kShortestTurn = 2e-4;
/// Nine rounds are the fewest whose 95% interval can leave an outlier out at each end.
constexpr int64_t kLeastRounds = 9;
constexpr int64_t kMostRounds = 1000;
/// Even a capped row gets these, unless they would take several times the cap.
constexpr size_t kLeastCappedRounds = 3;
/// An iteration this long warms its own caches and threads in a negligible part of its time.
constexpr double kSelfWarming = 0.03;
constexpr double kMostIterations = 1e9;

Pace pace_of(double iterations) {
  const auto timed = static_cast<int64_t>(std::clamp(std::ceil(iterations), 1.0, kMostIterations));
  return {kernels::ceil_div(timed, 4), timed};
}

}  // namespace

void Tally::add(const TurnTime& turn, int64_t turn_iterations, double turn_wall_seconds) {
  samples.push_back(turn.seconds / turn_iterations);
  iterations += turn_iterations;
  total.seconds += turn.seconds;
  total.cpu_seconds += turn.cpu_seconds;
  wall_seconds += turn_wall_seconds;
}

Measurement Tally::measurement() const {
  return {samples, iterations, total.cpu_seconds / iterations, {}};
}

Schedule::Schedule(const Options& options)
    : options_(options),
      rounds_(options.fixed_iterations > 0
                  ? std::min(options.fixed_iterations, kLeastRounds)
                  : std::clamp<int64_t>(std::lround(options.min_time / kTurnSeconds), kLeastRounds,
                                        kMostRounds)),
      turn_seconds_(std::max(options.min_time / rounds_, kShortestTurn)) {}

Pace Schedule::calibrate(Fixture& fixture, double first_run_seconds) const {
  for (const Stopwatch warming; warming.seconds() < options_.warmup_time;) run_turn(fixture, 1);
  // A first run can be slow for reasons of its own, but not this slow.
  if (!fixture.self_timed() && first_run_seconds > 10 * kSelfWarming) return {};

  double overhead = 0;
  for (int64_t iterations = 1;; iterations *= 4) {
    const Stopwatch watch;
    const double seconds = run_turn(fixture, iterations).seconds;
    const double wall = watch.seconds();
    if (iterations == 1) overhead = wall - seconds;
    // A device's clock may run far behind the wall's, which is the one that the user waits on.
    const double growth =
        std::min(turn_seconds_ / seconds, std::max(4 * turn_seconds_, 2 * overhead) / wall);
    if (growth > 4 && iterations < kMostIterations) continue;
    if (seconds / iterations > kSelfWarming) return {};
    return pace_of(iterations * growth);
  }
}

int64_t Schedule::next_iterations(const Pace& pace, const Tally& tally) const {
  if (options_.fixed_iterations > 0)
    return kernels::share_of(options_.fixed_iterations, rounds_, std::ssize(tally.samples)).size();
  return pace.timed;
}

void Schedule::correct(Pace& pace, double iteration_seconds) const {
  const double fitting = turn_seconds_ / iteration_seconds;
  if (fitting > 1.5 * pace.timed) pace = pace_of(fitting);
}

bool Schedule::finished(const Tally& tally) const {
  const int64_t rounds = std::ssize(tally.samples);
  if (options_.fixed_iterations > 0) return rounds >= rounds_;
  const double cap = std::max(kRowCap, 3 * options_.min_time);
  if (tally.wall_seconds >= (tally.samples.size() >= kLeastCappedRounds ? cap : 3 * cap))
    return true;
  return rounds >= kLeastRounds && tally.total.seconds >= options_.min_time;
}

}  // namespace bench
