// How long a row's turns are, and how many it gets.
#pragma once

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/results.h"
#include "benchmarks/harness/turn.h"

namespace bench {

/// Iterations in each of a row's turns.
struct Pace {
  int64_t warmup = 0;
  int64_t timed = 1;
};

/// A row's turns so far in one repetition.
struct Tally {
  std::vector<double> samples;
  int64_t iterations = 0;
  TurnTime total;
  double wall_seconds = 0;

  void add(const TurnTime& turn, int64_t turn_iterations, double turn_wall_seconds);
  Measurement measurement() const;
};

class Schedule {
 public:
  /// Wall seconds after which a row stops short of its rounds, unless min_time asks for more.
  static constexpr double kRowCap = 1.5;

  explicit Schedule(const Options& options);

  /// Runs the fixture until it is warm and its speed is known.
  Pace calibrate(Fixture& fixture, double first_run_seconds) const;

  int64_t next_iterations(const Pace& pace, const Tally& tally) const;

  /// Lengthens the turns if one shows that calibration was misled by a slow moment.
  void correct(Pace& pace, double iteration_seconds) const;

  bool finished(const Tally& tally) const;

 private:
  const Options& options_;
  int64_t rounds_;
  double turn_seconds_;
};

}  // namespace bench
