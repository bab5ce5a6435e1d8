// Case text, `op/key:value/key:value`, and the cases that it stands for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "benchmarks/api/workload.h"

namespace bench {

/// The most cases that one sweep, or a whole run, may have.
inline constexpr int64_t kMostCases = 100'000;

/// A valid case, with everything that follows from its keys.
struct Instance : Problem {
  const Workload* workload = nullptr;
  /// Keys in declared order, those at their default left out.
  std::string name;
  double flops = 0;
  double bytes_read = 0;
  double bytes_written = 0;
  double nominal_seconds = 0;
  /// The back ends that pasted row names ask for; empty for all.
  std::vector<std::string> only_backends;
  /// Those of them that ask for a tuning, as in `vulkan@tile=64`, and which.
  std::vector<std::pair<std::string, std::string>> only_tunings;

  double bytes() const { return bytes_read + bytes_written; }
  /// False for a whole program, which has neither a rate nor a roofline.
  bool has_traffic() const { return !inputs.empty(); }
};

/// Null if there is none.
const Workload* find_workload(std::string_view op);

/// Expands sweeps, with the last key written varying fastest. Letter case and spaces don't matter.
/// Throws UsageError.
std::vector<Instance> parse_cases(std::string_view spec);

/// A valid case whose nominal time is near a log-uniform draw from [least, most] seconds.
Instance draw_case(const Workload& workload, Random& random, double least, double most);

}  // namespace bench
