// What a run finds. Times are in seconds.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "benchmarks/api/backend.h"
#include "benchmarks/harness/ledger.h"
#include "benchmarks/harness/statistics.h"

namespace bench {

/// One repetition of a row.
struct Measurement {
  /// An iteration's time in each round.
  std::vector<double> samples;
  int64_t iterations = 0;
  /// An iteration's, of the whole process.
  double cpu_time = 0;
  /// Against the row's baseline, if it has one.
  Interval speedup;

  double time() const { return median(samples); }
};

enum class Status { timed, checked, failed, skipped };

inline constexpr std::array kStatusNames = {"timed", "checked", "failed", "skipped"};
/// The array of a result file that rows of each status stand in.
inline constexpr std::array kStatusLists = {"benchmarks", "checked", "failures", "skipped"};

/// The version of what we add to Google Benchmark's schema.
inline constexpr int kResultFormatVersion = 1;

struct Row {
  std::string backend;
  Status status = Status::checked;
  /// Why it failed or was skipped.
  std::string reason = {};
  std::string device = {};
  std::string kernel = {};
  double relative_error = 0;
  double prepare_time = 0;
  std::map<std::string, double> counters = {};
  /// The launch parameters that were forced on the back end, if any.
  std::string tuning = {};
  std::string policy_entry = {};
  /// False for a time that a program reported of work that we never saw.
  bool verified = true;
  /// The counters that the console is to show, in words.
  std::string note = {};

  std::vector<Measurement> repetitions = {};
  /// The least time that the device's ceilings allow, or 0 if they are unknown, and which does.
  double least_time = 0;
  std::string bound_by = {};
  std::string baseline = {};
  /// Over the rounds of all repetitions.
  Interval speedup = {};
  /// Under --fail_slower: pass, slower, inconclusive or new. Empty for a row that is not judged.
  std::string gate = {};

  /// Of each repetition.
  std::vector<double> times() const {
    std::vector<double> all(repetitions.size());
    std::ranges::transform(repetitions, all.begin(), &Measurement::time);
    return all;
  }

  double time() const { return median(times()); }
};

/// The last part of a row's name.
inline std::string row_label(const std::string& backend, const std::string& tuning) {
  return tuning.empty() ? backend : backend + "@" + tuning;
}

struct CaseResult {
  std::string name;
  std::string family;
  double flops = 0;
  double bytes = 0;
  std::vector<Row> rows = {};
  Spent spent = {};

  std::string name_of(const Row& row) const {
    return row.backend.empty() ? name : name + "/" + row_label(row.backend, row.tuning);
  }
};

struct BackendReport {
  Identity identity = {};
  /// Why it is not running; empty if it is.
  std::string unavailable = {};
};

struct Results {
  std::string date;
  std::map<std::string, BackendReport> backends;
  /// By device.
  std::map<std::string, Ceilings> ceilings;
  std::vector<CaseResult> cases;
  /// Of the whole run.
  Spent spent;
  bool interrupted = false;
};

}  // namespace bench
