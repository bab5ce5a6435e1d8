// --fail_slower: whether a row is slower than its baseline beyond doubt.
#pragma once

#include <string>
#include <vector>

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/results.h"
#include "benchmarks/harness/roster.h"

namespace bench {

class Gate {
 public:
  /// `rows` is how many the whole run judges; they share its chance of a false alarm.
  Gate(const Options& options, size_t rows) : options_(options), rows_(rows) {}

  /// Our back ends and those named by --backends, but for the baseline.
  bool judges(const Contender& contender) const;

  /// From the blocks of paired rounds so far: pass, slower or inconclusive, or empty to go on.
  std::string verdict(const std::vector<Measurement>& baseline,
                      const std::vector<Measurement>& subject, double seconds_spent) const;

 private:
  const Options& options_;
  size_t rows_;
};

/// Blocks as one measurement.
Measurement joined(const std::vector<Measurement>& blocks);

/// The console's lines for the rows that did not simply pass; empty without a gate.
std::string gate_summary(const Results& results, const Options& options);

bool gate_failed(const Results& results);

}  // namespace bench
