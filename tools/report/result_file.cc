#include "tools/report/result_file.h"

#include <cmath>
#include <ctime>
#include <filesystem>
#include <unordered_map>

#include "benchmarks/harness/text.h"
#include "tools/report/json_text.h"

namespace report {
namespace {

using bench::reject;

/// Student's t for a 95% interval of the mean of `count` values, to within 2%.
double t_factor(double count) {
  return count < 3 ? 12.7 : 1.96 + 2.4 / (count - 1) + 4.6 / std::pow(count - 1, 2);
}

/// Files from before 2018 mark an aggregate only by its name.
std::string aggregate_of(const Json& entry) {
  if (entry.contains("run_type"))
    return text_of(entry, "run_type") == "aggregate" ? text_of(entry, "aggregate_name") : "";
  for (const std::string statistic : {"mean", "median", "stddev", "BigO", "RMS"}) {
    if (text_of(entry, "name").ends_with("_" + statistic)) return statistic;
  }
  return "";
}

std::string row_name_of(const Json& entry) {
  std::string name = text_of(entry, "name");
  const std::string aggregate = aggregate_of(entry);
  // A fit's run_name is its family's, which no row has.
  if (aggregate == "BigO" || aggregate == "RMS") return name;
  if (!text_of(entry, "run_name").empty()) return text_of(entry, "run_name");
  return aggregate.empty() || !name.ends_with("_" + aggregate)
             ? name
             : name.substr(0, name.size() - aggregate.size() - 1);
}

double units_of(const Json& entry) {
  const std::string unit = entry.contains("time_unit") ? text_of(entry, "time_unit") : "ns";
  if (unit != "ns" && unit != "us" && unit != "ms" && unit != "s")
    reject("unknown time_unit '{}'", bench::excerpt(unit));
  return bench::units_per_second(unit);
}

std::optional<double> spread_of(const std::vector<double>& values) {
  if (values.size() < 2) return std::nullopt;
  if (values.size() < 6)
    return t_factor(values.size()) * bench::standard_deviation(values) / bench::mean(values) /
           std::sqrt(values.size());
  const bench::Interval interval = bench::median_interval(values);
  return std::log(interval.high / interval.low) / 2;
}

void summarize(Record& record) {
  std::vector<double> repetitions;
  std::map<std::string, double> aggregates;
  for (const Json& entry : record.entries) {
    const auto flagged = [&](const char* key) { return entry.contains(key) && entry[key] == true; };
    if (flagged("error_occurred") || (flagged("skipped") && record.status != Status::failed)) {
      record.status = flagged("error_occurred") ? Status::failed : Status::skipped;
      record.reason = text_of(entry, "error_message") + text_of(entry, "skip_message");
    }
    const double seconds = number_of(entry, "real_time").value_or(0) / units_of(entry);
    const std::string aggregate = aggregate_of(entry);
    if (aggregate.empty() && seconds > 0) repetitions.push_back(seconds);
    if (!aggregate.empty()) aggregates[aggregate] = seconds;
    if (aggregate == "median") record.main = &entry - record.entries.data();
  }
  if (record.reason.empty()) record.reason = text_of(record.fields(), "reason");
  if (record.status != Status::timed) return;

  if (repetitions.empty()) {
    record.time = aggregates.contains("median") ? aggregates["median"] : aggregates["mean"];
    const double count = number_of(record.fields(), "repetitions").value_or(0);
    if (aggregates.contains("stddev") && count >= 2 && record.time > 0)
      record.spread = t_factor(count) * aggregates["stddev"] / record.time / std::sqrt(count);
    return;
  }
  record.time = bench::median(repetitions);
  std::vector<double> rounds;
  for (const Json& sample : record.fields().value("samples", Json::array())) {
    if (sample.is_number() && sample > 0) rounds.push_back(sample);
  }
  record.spread = spread_of(repetitions.size() > 1 ? repetitions : rounds);
}

void read_list(ResultFile& file, const std::string& list, Status status) {
  if (!file.document.contains(list)) return;
  Json entries = std::move(file.document[list]);
  file.document.erase(list);
  if (!entries.is_array()) reject("\"{}\" is not an array", list);
  std::unordered_map<std::string, size_t> positions;
  size_t number = 0;
  for (Json& entry : entries) {
    ++number;
    if (text_of(entry, "name").empty()) reject("entry {} of \"{}\" has no name", number, list);
    const bool explained = status != Status::timed || entry.contains("error_occurred") ||
                           entry.contains("skipped") || !aggregate_of(entry).empty();
    if (!explained && !(entry.contains("real_time") &&
                        (entry["real_time"].is_number() || entry["real_time"].is_null()))) {
      reject("'{}' has no numeric real_time, so this is not Google Benchmark's output",
             bench::excerpt(text_of(entry, "name")));
    }
    const std::string name = row_name_of(entry);
    const std::string identity =
        dump({name, text_of(entry, "device"), text_of(entry, "num_threads"), text_of(entry, "cold"),
              text_of(entry, "isa_cap")});
    const auto [found, is_new] = positions.emplace(identity, file.records.size());
    if (is_new) file.records.push_back({name, identity, status, list});
    file.records[found->second].entries.push_back(std::move(entry));
  }
}

}  // namespace

std::string text_of(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_structured() || found->is_null()) return "";
  return found->is_string() ? found->get<std::string>() : found->dump();
}

std::optional<double> number_of(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_number() ? std::optional(found->get<double>())
                                                     : std::nullopt;
}

int64_t moment_of(const std::string& date) {
  for (const char* format : {"%FT%T%z", "%FT%T", "%F %T", "%Y/%m/%d-%T", "%D %T"}) {
    std::tm parts{};
    if (strptime(date.c_str(), format, &parts) == nullptr) continue;
    const int64_t offset = parts.tm_gmtoff;
    return timegm(&parts) - offset;
  }
  return 0;
}

std::string conditions_of(const Record& record) {
  std::vector<std::string> parts;
  const Json& fields = record.fields();
  if (const std::string threads = text_of(fields, "num_threads"); !threads.empty())
    parts.push_back(threads + (threads == "1" ? " thread" : " threads"));
  if (text_of(fields, "cold") == "true") parts.emplace_back("cold");
  if (fields.contains("isa_cap")) parts.push_back(text_of(fields, "isa_cap"));
  if (fields.contains("device") && text_of(fields, "device") != "cpu")
    parts.push_back(text_of(fields, "device"));
  return parts.empty() ? "" : " (" + bench::join(parts, ", ") + ")";
}

std::string ResultFile::machine() const {
  for (const char* key : {"machine", "host_name"}) {
    if (!text_of(context(), key).empty()) return text_of(context(), key);
  }
  return std::filesystem::path(path).stem();
}

int64_t ResultFile::moment() const { return moment_of(text_of(context(), "date")); }

ResultFile load(const std::string& path) {
  ResultFile file{path, read_json(path), {}};
  try {
    if (!file.document.contains("benchmarks"))
      reject("not Google Benchmark's JSON: it has no \"benchmarks\"");
    if (!file.document.contains("context")) file.document["context"] = Json::object();
    if (!file.context().is_object()) reject("\"context\" is not an object");
    if (number_of(file.context(), "format_version").value_or(0) > bench::kResultFormatVersion) {
      reject("it has format_version {}, and this release reads up to {}",
             text_of(file.context(), "format_version"), bench::kResultFormatVersion);
    }
    for (size_t status = 0; status < bench::kStatusLists.size(); ++status)
      read_list(file, bench::kStatusLists[status], static_cast<Status>(status));
    for (Record& record : file.records) summarize(record);
  } catch (const bench::UsageError& error) {
    reject("{}: {}", bench::printable(path), error.what());
  }
  return file;
}

}  // namespace report
