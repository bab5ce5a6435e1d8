#include "tools/report/table.h"

#include <filesystem>
#include <format>
#include <set>
#include <unordered_map>

#include "benchmarks/harness/text.h"

namespace report {
namespace {

std::string cell_of(const Record& record, const TableOptions& options) {
  if (record.status == Status::failed) return "failed";
  if (record.status == Status::skipped) return "skipped";
  if (record.status == Status::checked && options.value != "error") return "checked";
  const std::map<std::string, std::string> keys = {{"speedup", "speedup"},
                                                   {"roofline", "roofline"},
                                                   {"flops", "flops_per_second"},
                                                   {"bytes", "bytes_per_second"},
                                                   {"error", "relative_error"}};
  const std::optional<double> value =
      options.value == "time" ? record.time : number_of(record.fields(), keys.at(options.value));
  if (!value) return "";
  if (options.format == "csv") return std::format("{:.6g}", *value);
  const std::string mark = text_of(record.fields(), "verified") == "false" ? " (unverified)" : "";
  if (options.value == "time") return bench::time_text(*value) + mark;
  if (options.value == "speedup")
    return std::format("{:.2f}x{}{}", *value,
                       record.fields().contains("baseline_handicap") ? "!" : "", mark);
  if (options.value == "roofline") return std::format("{:.0f}%{}", 100 * *value, mark);
  if (options.value == "error") return std::format("{:.1e}", *value);
  return bench::with_prefix(*value, options.value == "flops" ? "FLOP/s" : "B/s") + mark;
}

/// Gives each distinct label the next position, from 1.
size_t place_of(std::unordered_map<std::string, size_t>& places, const std::string& label) {
  return places.emplace(label, places.size() + 1).first->second;
}

/// What a row of the table was measured under; the device goes with the back end.
std::string setting_of(const Record& record) {
  const Json& fields = record.fields();
  const std::string threads = text_of(fields, "num_threads");
  return threads.empty() ? ""
                         : std::format(" ({} thread{}{})", threads, threads == "1" ? "" : "s",
                                       text_of(fields, "cold") == "true" ? ", cold" : "");
}

}  // namespace

Grid tabulate(const std::vector<ResultFile>& files, const TableOptions& options) {
  std::set<std::string> machines;
  std::set<std::string> settings;
  std::map<std::string, std::set<std::string>> variants;
  const auto variant_of = [](const Record& record) {
    const std::string device = text_of(record.fields(), "device");
    return text_of(record.fields(), "isa_cap") + (device == "cpu" ? "" : device);
  };
  for (const ResultFile& file : files) {
    for (const Record& record : file.records) {
      if (!record.fields().contains("backend")) continue;
      machines.insert(file.machine());
      settings.insert(setting_of(record));
      variants[text_of(record.fields(), "backend")].insert(variant_of(record));
    }
  }

  Grid grid = {{"Case"}};
  std::unordered_map<std::string, size_t> lines;
  std::unordered_map<std::string, size_t> columns;
  for (const ResultFile& file : files) {
    for (const Record& record : file.records) {
      if (record.status == Status::timed && !record.has_time()) continue;
      std::string line = text_of(record.fields(), "case");
      const bool ours = record.fields().contains("backend") && record.name.starts_with(line + "/");
      std::string column = ours ? record.name.substr(line.size() + 1)
                                : std::filesystem::path(file.path).replace_extension().string();
      if (!ours) line = record.name;
      if (ours && variants[text_of(record.fields(), "backend")].size() > 1 &&
          !variant_of(record).empty())
        column += " " + variant_of(record);
      if (ours && machines.size() > 1) column = std::format("{}: {}", file.machine(), column);
      if (options.across == "dtype") {
        const size_t key = std::min(line.find("/dtype:"), line.size());
        const std::string dtype = key < line.size() ? line.substr(key + 7) : "f32";
        line = line.substr(0, key) + "/" + std::exchange(column, dtype);
      }
      if (settings.size() > 1) line += setting_of(record);

      const size_t down = place_of(lines, line);
      const size_t across = place_of(columns, column);
      if (down == grid.size()) grid.push_back({line});
      if (across == grid[0].size()) grid[0].push_back(column);
      grid[down].resize(std::max(grid[down].size(), across + 1));
      if (record.status != Status::checked || grid[down][across].empty())
        grid[down][across] = cell_of(record, options);
    }
  }
  return grid;
}

}  // namespace report
