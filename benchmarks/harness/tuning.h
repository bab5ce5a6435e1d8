// --tune and --policy: a back end's candidate tunings as rows of their own, and the file that keeps
// the best of them. Nothing here knows what a tuning means.
#pragma once

#include <string>
#include <vector>

#include "benchmarks/harness/results.h"
#include "benchmarks/harness/roster.h"

namespace bench {

/// The tunings that get a row beside the back end's usual one: all its candidates under --tune,
/// and otherwise those that pasted row names ask for.
std::vector<std::string> tunings_to_run(const Contender& contender, const Instance& instance,
                                        const Options& options);

/// The back end with one tuning forced on it. `base` must outlive the result.
Contender with_tuning(const Contender& base, const std::string& tuning);

/// Checks the policy file, and leaves in the settings what back ends are to load. Throws
/// UsageError.
void resolve_policy(Options& options);

/// Under --tune, adds each case's fastest tuning to the policy file. Throws UsageError.
void save_policy(const Results& results, const Options& options);

}  // namespace bench
