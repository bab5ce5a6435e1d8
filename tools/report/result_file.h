// A result file of ours or of any other Google Benchmark program, read into rows.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/harness/results.h"

namespace report {

using bench::Status;
using Json = nlohmann::ordered_json;

/// All the entries of one benchmark in one file: its repetitions and aggregates.
struct Record {
  std::string name;
  /// The name, device, thread count, coldness and cap on the instruction set.
  std::string identity;
  Status status = Status::timed;
  /// The top-level array that it stands in.
  std::string list;
  std::vector<Json> entries = {};
  /// The entry that speaks for the row: the median's if there is one, else the first.
  size_t main = 0;
  std::string reason = {};
  /// In seconds. 0 for a row without a time, such as a fit of complexity.
  double time = 0;
  /// The half-width of the time's 95% interval, as a logarithm, if the file shows any spread.
  std::optional<double> spread = {};

  bool has_time() const { return status == Status::timed && time > 0; }
  const Json& fields() const { return entries[main]; }
};

struct ResultFile {
  std::string path;
  /// Everything but the rows.
  Json document;
  std::vector<Record> records;

  const Json& context() const { return document.at("context"); }
  /// Its name in the results, or failing that its host's or the file's.
  std::string machine() const;
  /// When it was made, in seconds since 1970; 0 if it doesn't say.
  int64_t moment() const;
};

/// Throws bench::UsageError, naming the file and the cause.
ResultFile load(const std::string& path);

/// A string or a number as text; empty if the key is missing or holds something else.
std::string text_of(const Json& object, const std::string& key);

/// Nothing unless the key holds a finite number.
std::optional<double> number_of(const Json& object, const std::string& key);

/// The seconds since 1970 of a Google Benchmark date; 0 for anything else.
int64_t moment_of(const std::string& date);

/// What sets a row apart from others of its name, as ` (2 threads, cold)`.
std::string conditions_of(const Record& record);

}  // namespace report
