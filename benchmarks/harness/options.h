// The command line.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/api/backend.h"

namespace bench {

struct Options {
  std::string executable;

  // Which cases.
  std::string suite;
  std::vector<std::string> cases;
  std::vector<std::string> case_files;
  /// Those that the peers' manifests name, which join the default suite.
  std::vector<std::string> peer_cases;
  int random_cases = 0;
  uint64_t seed = 1;
  std::vector<std::string> ops;
  int shard_index = 0;  ///< from 0
  int shard_count = 1;

  // Which rows.
  std::vector<std::string> backends;
  std::vector<std::string> modules;
  std::vector<std::string> cblas;
  std::vector<std::string> peers;
  std::string filter;
  std::string exclude;
  std::string baseline;
  /// The slow-down against the baseline, in percent, that fails the run.
  std::optional<double> fail_slower;

  // How they run.
  Settings settings;
  bool tune = false;
  /// Where a tuning run writes its policy.
  std::string policy_out;
  std::string input_dir;
  std::string dump_dir;
  /// A row's total over its rounds, in seconds.
  double min_time = 0.1;
  /// If positive, a row's total iterations, in place of `min_time`.
  int64_t fixed_iterations = 0;
  double warmup_time = 0;
  int repetitions = 1;

  // What is written.
  bool list_tests = false;
  bool list_backends = false;
  bool list_workloads = false;
  std::string format = "console";
  std::string out;
  std::string out_format = "json";
  /// Empty for nanoseconds in files and whatever reads best on the console.
  std::string time_unit;
  bool report_aggregates_only = false;
  bool display_aggregates_only = false;
  bool color = false;
  std::string machine;
  std::map<std::string, std::string> context;
};

/// Nothing if the help or the version was asked for and printed. Throws UsageError.
std::optional<Options> parse_options(int argc, char** argv, bool takes_peers = false);

/// A command that verifies one row again, on the same inputs.
std::string repeat_command(const Options& options, const std::string& row);

}  // namespace bench
