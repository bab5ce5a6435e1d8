// Two result files, row by row.
#pragma once

#include "tools/report/result_file.h"

namespace report {

struct Comparison {
  struct Pair {
    std::string name;
    double old_time;
    double new_time;
    /// The new time over the old.
    bench::Interval ratio;
    /// faster, slower, same or inconclusive.
    std::string verdict;
  };
  struct Note {
    std::string name;
    std::string reason;
  };

  /// In percent.
  double threshold = 0;
  /// How the machines, thread counts or versions differ.
  std::vector<std::string> differences;
  std::vector<Pair> pairs;
  /// Rows that had a time and now have none, and the reverse.
  std::vector<Note> missing;
  std::vector<Note> added;
  /// Rows that fail now and didn't before, and those that fail in both.
  std::vector<Note> failed;
  std::vector<Note> still_failing;

  /// Of the pairs' ratios; 1 if there are none.
  double geometric_mean() const;
  int count(std::string_view verdict) const;
  bool regressed() const { return count("slower") > 0 || !failed.empty(); }
};

Comparison compare(const ResultFile& before, const ResultFile& after, double threshold);

/// `format` is text, markdown or json.
std::string render(const Comparison& comparison, const std::string& format);

}  // namespace report
