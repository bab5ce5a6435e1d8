// Gathers a run's cases from the shipped suites, the command line, files and random draws.
#pragma once

#include <string_view>
#include <vector>

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/spec.h"

namespace bench {

/// In the order given, each once, narrowed by --ops. Throws UsageError.
std::vector<Instance> gather_cases(const Options& options);

/// The cases of a case file's text. Errors name `origin` and the line.
std::vector<Instance> parse_case_list(std::string_view text, std::string_view origin);

}  // namespace bench
