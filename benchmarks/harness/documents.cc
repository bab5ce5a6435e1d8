#include "benchmarks/harness/documents.h"

#include <benchmark/benchmark.h>

#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/text.h"

namespace bench {

const char* source_commit();

namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json machine_context(const Results& results, const Options& options) {
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  Json caches = Json::array();
  for (const auto& cache : cpu.caches) {
    caches.push_back({{"type", cache.type},
                      {"level", cache.level},
                      {"size", cache.size},
                      {"num_sharing", cache.num_sharing}});
  }
  return {{"date", results.date},
          {"host_name", host_name()},
          {"executable", options.executable},
          {"num_cpus", cpu.num_cpus},
          {"mhz_per_cpu", std::lround(cpu.cycles_per_second / 1e6)},
          {"cpu_scaling_enabled", cpu.scaling == benchmark::CPUInfo::ENABLED},
          {"caches", caches},
          {"load_avg", cpu.load_avg},
          {"library_build_type", KERNELS_BUILD_TYPE},
          {"json_schema_version", 1},
          {"format_version", kResultFormatVersion},
          {"version", KERNELS_VERSION},
          {"commit", source_commit()},
          {"compiler", KERNELS_COMPILER},
          {"machine", options.machine},
          {"cpu", cpu_model()},
          {"num_threads", options.settings.threads},
          {"seed", std::to_string(options.seed)},
          {"interrupted", results.interrupted},
          {"seconds_spent", results.spent}};
}

Json context_of(const Results& results, const Options& options) {
  Json context = machine_context(results, options);
  Json& backends = context["backends"] = Json::object();
  for (const auto& [name, report] : results.backends) {
    const Identity& identity = report.identity;
    if (!report.unavailable.empty()) {
      backends[name] = {{"available", false}, {"reason", report.unavailable}};
      continue;
    }
    Json& entry = backends[name] = {{"available", true},
                                    {"version", identity.version},
                                    {"kernel", identity.kernel},
                                    {"device", identity.device},
                                    {"ours", identity.ours}};
    if (!identity.handicap.empty()) entry["handicap"] = identity.handicap;
    for (const auto& [key, value] : identity.details) entry.emplace(key, value);
  }
  Json& devices = context["devices"] = Json::object();
  for (const auto& [device, ceilings] : results.ceilings) {
    Json& entry = devices[device] = {{"peak_flops_per_second", ceilings.peak},
                                     {"memory_levels", Json::array()}};
    for (const MemoryLevel& level : ceilings.levels) {
      entry["memory_levels"].push_back({{"name", level.name},
                                        {"capacity", level.capacity},
                                        {"read", level.read},
                                        {"write", level.write},
                                        {"copy", level.copy},
                                        {"retained", level.retained}});
    }
  }
  for (const auto& [key, value] : options.context) context.emplace(key, value);
  return context;
}

/// Makes the entries of one row.
class RowWriter {
 public:
  RowWriter(const Results& results, const Options& options, const CaseResult& result,
            const Row& row)
      : results_(results),
        options_(options),
        result_(result),
        row_(row),
        name_(result.name_of(row)),
        unit_(options.time_unit.empty() ? "ns" : options.time_unit),
        scale_(units_per_second(unit_)) {}

  std::vector<Json> entries(bool aggregates_only) const {
    if (row_.status != Status::timed) return {untimed()};
    const size_t count = row_.repetitions.size();
    std::vector<Json> list;
    std::vector<double> times;
    std::vector<double> cpu_times;
    for (size_t index = 0; index < count; ++index) {
      times.push_back(row_.repetitions[index].time());
      cpu_times.push_back(row_.repetitions[index].cpu_time);
      if (!aggregates_only || count == 1) list.push_back(repetition(index));
    }
    if (count == 1) return list;
    const auto variation = [](const std::vector<double>& values) {
      return mean(values) > 0 ? standard_deviation(values) / mean(values) : 0;
    };
    list.push_back(aggregate("mean", mean(times), mean(cpu_times)));
    list.push_back(aggregate("median", median(times), median(cpu_times)));
    list.push_back(aggregate("stddev", standard_deviation(times), standard_deviation(cpu_times)));
    list.push_back(aggregate("cv", variation(times), variation(cpu_times)));
    return list;
  }

 private:
  void add_identity(Json& entry) const {
    entry.update({{"case", result_.name}, {"family", result_.family}, {"backend", row_.backend}});
    if (!row_.tuning.empty()) entry["tuning"] = row_.tuning;
    const auto report = results_.backends.find(row_.backend);
    if (report != results_.backends.end()) entry["device"] = report->second.identity.device;
    entry.update({{"num_threads", options_.settings.threads}, {"cold", options_.settings.cold}});
    if (report == results_.backends.end()) return;
    const Identity& identity = report->second.identity;
    entry["isa"] = identity.kernel;
    const std::string& cap = identity.ours ? options_.settings.isa : options_.settings.peer_isa;
    if (!cap.empty() && identity.device == "cpu") entry["isa_cap"] = cap;
  }

  void add_check(Json& entry) const {
    entry.update({{"kernel", row_.kernel}, {"verified", row_.verified}});
    if (row_.verified) entry["relative_error"] = std::min(row_.relative_error, 1e300);
    entry["prepare_time"] = row_.prepare_time * scale_;
    for (const auto& [counter, value] : row_.counters) {
      if (std::isfinite(value)) entry.emplace(counter, value);
    }
  }

  void add_figures(Json& entry, double seconds, const Interval& speedup) const {
    if (!row_.baseline.empty()) {
      entry.update({{"baseline", row_.baseline},
                    {"speedup", speedup.middle},
                    {"speedup_low", speedup.low},
                    {"speedup_high", speedup.high},
                    {"verdict", verdict_of(speedup)}});
      const std::string& handicap = results_.backends.at(row_.baseline).identity.handicap;
      if (!handicap.empty()) entry["baseline_handicap"] = handicap;
    }
    if (result_.bytes > 0) {
      entry.update({{"flops_per_second", result_.flops / seconds},
                    {"bytes_per_second", result_.bytes / seconds}});
    }
    if (row_.least_time > 0)
      entry.update({{"roofline", row_.least_time / seconds}, {"bound_by", row_.bound_by}});
    if (!row_.gate.empty()) entry["gate"] = row_.gate;
    add_check(entry);
  }

  Json untimed() const {
    Json entry = {{"name", name_}};
    add_identity(entry);
    if (row_.status == Status::checked) {
      entry["time_unit"] = unit_;
      add_check(entry);
    } else {
      entry["reason"] = row_.reason;
    }
    if (row_.status == Status::failed) entry["command"] = repeat_command(options_, name_);
    return entry;
  }

  Json repetition(size_t index) const {
    const Measurement& measurement = row_.repetitions[index];
    Json entry = {{"name", name_},
                  {"run_name", name_},
                  {"run_type", "iteration"},
                  {"repetitions", row_.repetitions.size()},
                  {"repetition_index", index},
                  {"threads", 1},
                  {"iterations", measurement.iterations},
                  {"real_time", measurement.time() * scale_},
                  {"cpu_time", measurement.cpu_time * scale_},
                  {"time_unit", unit_}};
    add_identity(entry);
    add_figures(entry, measurement.time(), measurement.speedup);
    for (const double sample : measurement.samples) entry["samples"].push_back(sample * scale_);
    return entry;
  }

  Json aggregate(const std::string& statistic, double time, double cpu_time) const {
    const double scale = statistic == "cv" ? 1 : scale_;
    Json entry = {{"name", name_ + "_" + statistic},
                  {"run_name", name_},
                  {"run_type", "aggregate"},
                  {"repetitions", row_.repetitions.size()},
                  {"threads", 1},
                  {"aggregate_name", statistic},
                  {"aggregate_unit", statistic == "cv" ? "percentage" : "time"},
                  {"iterations", row_.repetitions.size()},
                  {"real_time", time * scale},
                  {"cpu_time", cpu_time * scale},
                  {"time_unit", unit_}};
    add_identity(entry);
    if (!row_.verified) entry["verified"] = false;
    if (statistic == "mean" || statistic == "median") add_figures(entry, time, row_.speedup);
    return entry;
  }

  const Results& results_;
  const Options& options_;
  const CaseResult& result_;
  const Row& row_;
  std::string name_;
  std::string unit_;
  double scale_;
};

void for_each_entry(const Results& results, const Options& options, bool aggregates_only,
                    const std::function<void(Status, Json&)>& visit) {
  for (const CaseResult& result : results.cases) {
    for (const Row& row : result.rows) {
      for (Json& entry : RowWriter(results, options, result, row).entries(aggregates_only))
        visit(row.status, entry);
    }
  }
}

}  // namespace

std::string with_lists(const std::string& head, const EntryLists& lists) {
  std::string text = head.substr(0, head.rfind("\n}"));
  for (size_t index = 0; index < lists.size(); ++index) {
    text += std::format(",\n  \"{}\": [{}{}]", kStatusLists[index],
                        lists[index].empty() ? "" : "\n    ", join(lists[index], ",\n    "));
  }
  return text + "\n}\n";
}

std::string json_document(const Results& results, const Options& options, bool aggregates_only) {
  EntryLists lists;
  for_each_entry(results, options, aggregates_only, [&](Status status, Json& entry) {
    lists[static_cast<size_t>(status)].push_back(dump(entry));
  });
  return with_lists(dump({{"context", context_of(results, options)}}, 2), lists);
}

std::string csv_document(const Results& results, const Options& options, bool aggregates_only) {
  std::vector<std::string> columns = {"name",     "iterations", "real_time",
                                      "cpu_time", "time_unit",  "status"};
  std::vector<std::vector<std::string>> lines;
  for_each_entry(results, options, aggregates_only, [&](Status status, Json& entry) {
    entry.erase("samples");
    entry["status"] = kStatusNames[static_cast<size_t>(status)];
    std::vector<std::string>& cells = lines.emplace_back();
    for (const auto& [key, value] : entry.items()) {
      const size_t column = std::ranges::find(columns, key) - columns.begin();
      if (column == columns.size()) columns.push_back(key);
      cells.resize(columns.size());
      cells[column] = value.is_string() ? csv_cell(value.get<std::string>()) : dump(value);
    }
  });
  for (std::string& column : columns) column = csv_cell(column);
  std::string text = join(columns, ",") + "\n";
  for (std::vector<std::string>& cells : lines) {
    cells.resize(columns.size());
    text += join(cells, ",") + "\n";
  }
  return text;
}

}  // namespace bench
