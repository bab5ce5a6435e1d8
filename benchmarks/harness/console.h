// The table that a person reads: a heading, a group of lines a case, and a summary.
#pragma once

#include <string>

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/results.h"

namespace bench {

struct ConsoleTable {
  const Results& results;
  const Options& options;
  /// Of the column of names; a case with longer names widens its own group.
  size_t name_width;
  bool color;

  std::string heading() const;
  std::string group(const CaseResult& result) const;
  std::string summary() const;
};

}  // namespace bench
