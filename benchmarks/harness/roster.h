// The back ends that a run can draw on: those built beside the program, and the user's.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "benchmarks/api/backend.h"
#include "benchmarks/harness/options.h"
#include "benchmarks/harness/spec.h"

namespace bench {

/// A back end that has not been opened yet.
struct Candidate {
  std::string name;
  /// Throws the reason if it is unavailable.
  std::function<std::unique_ptr<Backend>(const Settings&)> open;
};

/// Gives the back ends that are not modules. It may add workloads, and `Options::peer_cases`.
using FindPeers = std::function<std::vector<Candidate>(Options&)>;

/// An open back end.
struct Contender {
  std::string name;
  std::unique_ptr<Backend> backend;
  Identity identity;
  /// The launch parameters that are forced on it, if any.
  std::string tuning = {};
};

/// The back ends that the options and cases select, by name. Loads nothing. Spells the back ends
/// named in `options` and `cases` as the roster does, and throws UsageError for an unknown one.
std::vector<Candidate> select_backends(Options& options, std::vector<Instance>& cases,
                                       std::vector<Candidate> peers = {});

/// Gives every threading runtime the same count and a short idle spin, whatever the environment
/// said. Call it before any module is loaded.
void configure_runtimes(int threads);

}  // namespace bench
