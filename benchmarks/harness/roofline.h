// A device's measured limits, and the least time that they allow a case.
#pragma once

#include "benchmarks/api/backend.h"
#include "benchmarks/harness/spec.h"

namespace bench {

/// Peaks for each floating type and bandwidths for each level, on this many threads.
Ceilings measure_cpu(int threads);

struct Limit {
  double seconds = 0;
  /// "compute", or the name of the memory level.
  std::string bound_by = {};
};

/// Data comes from the nearest level that holds all of it, less the share that the level before it
/// retains; with `cold`, all from the last.
Limit least_time(const Instance& instance, const Ceilings& ceilings, bool cold);

}  // namespace bench
