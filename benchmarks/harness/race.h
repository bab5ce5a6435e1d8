// One case on all its back ends: prepare, check, then time in paired rounds.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "benchmarks/harness/gate.h"
#include "benchmarks/harness/options.h"
#include "benchmarks/harness/results.h"
#include "benchmarks/harness/roster.h"

namespace bench {

/// Told the back end whose code is about to run, or "" for none, so that a crash can be pinned.
using Announce = std::function<void(const std::string& backend)>;

/// A row for each contender, in their order. A back end's failure is its own row's alone.
/// `gate` is null but under --fail_slower.
std::vector<Row> race(const Instance& instance, const std::vector<const Contender*>& contenders,
                      const Options& options, const Gate* gate, const Announce& announce,
                      Ledger& ledger);

}  // namespace bench
