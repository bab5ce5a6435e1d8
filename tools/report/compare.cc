#include "tools/report/compare.h"

#include <cmath>
#include <format>
#include <set>
#include <unordered_map>

#include "benchmarks/harness/text.h"

namespace report {
namespace {

/// A row's rounds can't show how far two runs of it differ, through where its memory happens to
/// lie and what else the machine does. This much is allowed for that, as a logarithm.
constexpr double kBetweenRuns = 0.02;
/// The spread assumed of a time that was measured once: about 10% in a ratio of two.
constexpr double kUnknownSpread = 0.066;

Comparison::Pair pair_up(const std::string& name, const Record& before, const Record& after,
                         double threshold) {
  const double ratio = after.time / before.time;
  const double margin = std::exp(std::hypot(before.spread.value_or(kUnknownSpread),
                                            after.spread.value_or(kUnknownSpread), kBetweenRuns));
  const bench::Interval interval{ratio, ratio / margin, ratio * margin};
  const double limit = 1 + threshold / 100;
  const char* verdict = ratio <= limit && ratio >= 1 / limit ? "same"
                        : interval.low > 1                   ? "slower"
                        : interval.high < 1                  ? "faster"
                                                             : "inconclusive";
  return {name, before.time, after.time, interval, verdict};
}

std::vector<std::string> differences_between(const ResultFile& before, const ResultFile& after) {
  std::vector<std::string> found;
  const auto note = [&](const std::string& what, const std::string& was, const std::string& is) {
    if (was != is && !was.empty() && !is.empty())
      found.push_back(std::format("{}: {} before, {} now", what, was, is));
  };
  const auto named = [](const ResultFile& file) {
    return text_of(file.context(), file.context().contains("machine") ? "machine" : "host_name");
  };
  note("machine", named(before), named(after));
  for (const char* key : {"cpu", "num_cpus", "num_threads", "compiler", "version",
                          "library_version", "library_build_type"}) {
    note(key, text_of(before.context(), key), text_of(after.context(), key));
  }
  const Json earlier = before.context().value("backends", Json::object());
  const Json later = after.context().value("backends", Json::object());
  for (const auto& [backend, entry] : later.items()) {
    if (!earlier.contains(backend)) continue;
    for (const char* key : {"version", "kernel", "device"})
      note(backend + " " + key, text_of(earlier[backend], key), text_of(entry, key));
  }
  return found;
}

/// A file's rows that have a time, or a reason for having none.
struct Index {
  explicit Index(const ResultFile& file) {
    for (const Record& record : file.records) {
      if (record.status == Status::checked ||
          (record.status == Status::timed && !record.has_time()))
        continue;
      if (!by_identity.emplace(record.identity, &record).second) continue;
      records.push_back(&record);
      by_name[record.name].push_back(&record);
    }
  }

  /// The conditions are shown only where the name doesn't tell rows apart.
  std::string label(const Record& record) const {
    return record.name + (by_name.at(record.name).size() > 1 ? conditions_of(record) : "");
  }

  std::vector<const Record*> records;
  std::unordered_map<std::string, const Record*> by_identity;
  std::unordered_map<std::string, std::vector<const Record*>> by_name;
};

/// The row of the same identity or, if each file has just one of that name, the row of that name.
const Record* counterpart(const Record& record, const Index& own, const Index& other) {
  if (const auto same = other.by_identity.find(record.identity); same != other.by_identity.end())
    return same->second;
  const auto named = other.by_name.find(record.name);
  return named != other.by_name.end() && named->second.size() == 1 &&
                 own.by_name.at(record.name).size() == 1
             ? named->second.front()
             : nullptr;
}

}  // namespace

double Comparison::geometric_mean() const {
  std::vector<double> ratios(pairs.size());
  std::ranges::transform(pairs, ratios.begin(), [](const Pair& pair) { return pair.ratio.middle; });
  return pairs.empty() ? 1 : bench::geometric_mean(ratios);
}

int Comparison::count(std::string_view verdict) const {
  return static_cast<int>(std::ranges::count(pairs, verdict, &Pair::verdict));
}

Comparison compare(const ResultFile& before, const ResultFile& after, double threshold) {
  Comparison result;
  result.threshold = threshold;
  result.differences = differences_between(before, after);
  const Index earlier(before);
  const Index later(after);
  std::set<std::string> other_conditions;
  for (const Record* now : later.records) {
    const Record* was = counterpart(*now, later, earlier);
    const std::string label = later.label(*now);
    if (now->status == Status::failed) {
      (was != nullptr && was->status == Status::failed ? result.still_failing : result.failed)
          .push_back({label, now->reason});
    } else if (now->has_time() && was != nullptr && was->has_time()) {
      result.pairs.push_back(pair_up(label, *was, *now, threshold));
      if (was->identity != now->identity)
        other_conditions.insert(
            std::format("rows measured{} before are paired with rows measured{} now",
                        conditions_of(*was), conditions_of(*now)));
    } else if (now->has_time()) {
      result.added.push_back({label, was != nullptr ? "before: " + was->reason : ""});
    }
  }
  for (const Record* was : earlier.records) {
    const Record* now = counterpart(*was, earlier, later);
    if (was->has_time() && (now == nullptr || now->status == Status::skipped))
      result.missing.push_back(
          {earlier.label(*was), now != nullptr ? "skipped: " + now->reason : ""});
  }
  result.differences.insert(result.differences.end(), other_conditions.begin(),
                            other_conditions.end());
  return result;
}

}  // namespace report
