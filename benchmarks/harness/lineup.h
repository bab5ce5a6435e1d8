// Which rows a run has, and the checks that can refuse it before anything is timed.
#pragma once

#include <vector>

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/roster.h"
#include "benchmarks/harness/spec.h"

namespace bench {

/// A case, and the selected back ends that have its operation.
struct Heat {
  const Instance* instance;
  std::vector<const Contender*> contenders;
};

/// Applies the filter, --exclude and --shard. Throws UsageError if that leaves no row.
std::vector<Heat> line_up(const std::vector<Instance>& cases,
                          const std::vector<Contender>& contenders, const Options& options);

/// Throws UsageError for a case beyond free memory, an input file that doesn't fit its tensor, or
/// a --dump_dir that can't take the case.
void check_feasible(const std::vector<Heat>& heats, const Options& options);

}  // namespace bench
