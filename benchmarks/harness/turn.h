// One back end's turn, timed by Google Benchmark.
#pragma once

#include <string>
#include <vector>

#include "benchmarks/api/backend.h"
#include "benchmarks/harness/rotation.h"

namespace bench {

/// A row as Google Benchmark runs it.
struct Fixture {
  std::string name;
  /// One plan; under --cold several, used in turn, if they hold packed constants.
  std::vector<Prepared> plans = {};
  size_t next_plan = 0;
  Buffers buffers = {};
  /// If set, replaces `buffers`.
  Rotation* rotation = nullptr;

  bool self_timed() const { return static_cast<bool>(plans.front().time); }
};

/// Totals over a turn's iterations.
struct TurnTime {
  /// Wall time, or the back end's own clock's.
  double seconds = 0;
  double cpu_seconds = 0;
};

/// Rethrows what the back end throws.
TurnTime run_turn(Fixture& fixture, int64_t iterations);

}  // namespace bench
