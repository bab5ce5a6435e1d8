#include "benchmarks/harness/console.h"

#include <array>
#include <cmath>
#include <format>
#include <set>

#include "benchmarks/harness/gate.h"
#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/text.h"

namespace bench {
namespace {

/// A case this close to its roofline has nothing left to win.
constexpr double kAtTheLimit = 0.9;

std::string speedup_text(const Row& row, const Results& results) {
  if (row.baseline.empty()) return "";
  // Among a baseline's tunings, only the fastest is the baseline.
  if (row.baseline == row.backend && row.speedup.low == 1 && row.speedup.high == 1)
    return "baseline";
  const bool handicapped = !results.backends.at(row.baseline).identity.handicap.empty();
  return std::format("{:.2f}x{} [{:.2f}, {:.2f}]{}", row.speedup.middle, handicapped ? "!" : "",
                     row.speedup.low, row.speedup.high,
                     verdict_of(row.speedup) == "same" ? " same" : "");
}

std::string painted(const std::string& text, std::string_view code, bool color) {
  return color ? std::format("\033[{}m{}\033[0m", code, text) : text;
}

/// Whether it is the fastest of two or more on its device.
bool wins(const Row& row, const CaseResult& result) {
  int rivals = 0;
  for (const Row& other : result.rows) {
    if (&other == &row || !other.verified || other.status != Status::timed ||
        other.device != row.device)
      continue;
    if (other.time() < row.time()) return false;
    ++rivals;
  }
  return row.verified && rivals > 0;
}

/// One back end's speed-ups in one family.
struct Standing {
  std::vector<double> speedups;
  int at_the_limit = 0;
  double worst = INFINITY;
  std::string worst_case;
  bool handicapped = false;
};

std::map<std::array<std::string, 3>, Standing> standings(const Results& results,
                                                         const Options& options) {
  std::map<std::array<std::string, 3>, Standing> found;
  for (const CaseResult& result : results.cases) {
    const auto is_library_peer = [&](const Row& row) {
      return row.status == Status::timed && row.verified && row.backend != "scalar" &&
             !results.backends.at(row.backend).identity.ours && row.device == "cpu";
    };
    const bool has_library_peer = std::ranges::any_of(result.rows, is_library_peer);
    for (const Row& row : result.rows) {
      if (!row.verified || row.baseline.empty() || row.baseline == row.backend ||
          !row.tuning.empty())
        continue;
      if (options.baseline.empty() && !results.backends.at(row.backend).identity.ours) continue;
      const std::string against = !options.baseline.empty()                  ? options.baseline
                                  : row.device == "cpu" && !has_library_peer ? "scalar alone"
                                                                             : "fastest peer";
      Standing& standing = found[{result.family, row.backend, against}];
      standing.speedups.push_back(row.speedup.middle);
      standing.at_the_limit +=
          row.least_time / row.time() >= kAtTheLimit && verdict_of(row.speedup) != "slower" ? 1 : 0;
      standing.handicapped |= !results.backends.at(row.baseline).identity.handicap.empty();
      if (row.speedup.middle < standing.worst) {
        standing.worst = row.speedup.middle;
        standing.worst_case = result.name;
      }
    }
  }
  return found;
}

/// The largest items first.
std::string time_spent(const Spent& spent) {
  std::vector<std::pair<std::string, double>> items(spent.begin(), spent.end());
  std::ranges::sort(items, std::greater(), &decltype(items)::value_type::second);
  std::vector<std::string> parts;
  double total = 0;
  for (const auto& [item, seconds] : items) {
    parts.push_back(std::format("{} {:.1f}", item, seconds));
    total += seconds;
  }
  return total < 1 ? "" : std::format("Seconds: {:.1f} ({})\n", total, join(parts, ", "));
}

}  // namespace

std::string ConsoleTable::heading() const {
  const Settings& settings = options.settings;
  std::string text = std::format("{}: {}, {} thread{}{}\n", printable(options.machine), cpu_model(),
                                 settings.threads, settings.threads == 1 ? "" : "s",
                                 settings.cold ? ", cold" : "");
  std::vector<std::string> backends;
  for (const auto& [name, report] : results.backends) {
    if (report.unavailable.empty())
      backends.push_back(printable(
          std::format("{} {} ({})", name, report.identity.version, report.identity.kernel)));
  }
  text += "Back ends: " + join(backends, ", ") + "\n";
  for (const auto& [device, ceilings] : results.ceilings) {
    std::vector<std::string> limits;
    limits.reserve(ceilings.peak.size() + ceilings.levels.size());
    for (const auto& [dtype, peak] : ceilings.peak)
      limits.push_back(dtype + " " + with_prefix(peak, "FLOP/s"));
    for (const MemoryLevel& level : ceilings.levels)
      limits.push_back(level.name + " " + with_prefix(level.read, "B/s"));
    text += printable(std::format("Limits of {}: {}", device, join(limits, ", "))) + "\n";
  }
  const std::string columns =
      settings.check_only
          ? std::format("  {:<{}} {:>8} {:>8}  Kernel", "Row", name_width, "Result", "Error")
          : std::format("  {:<{}} {:>9} {:>13} {:>6} {:>8}  {:<24} Kernel", "Row (* fastest)",
                        name_width, "Time", "Rate", "Limit", "Error", "Speed-up");
  return text + "\n" + painted(columns, "1", color) + "\n";
}

std::string ConsoleTable::group(const CaseResult& result) const {
  size_t width = name_width;
  for (const Row& row : result.rows) width = std::max(width, result.name_of(row).size());
  std::string text;
  for (const Row& row : result.rows) {
    const std::string name = result.name_of(row);
    const bool winner = row.status == Status::timed && wins(row, result);
    std::string line = std::format("{} {:<{}} ", winner ? '*' : ' ', name, width);
    const std::string error = row.verified ? std::format("{:.1e}", row.relative_error) : "-";
    const std::string remarks =
        (row.verified ? "" : "unverified: ") + printable(row.kernel + row.note);
    if (row.status == Status::failed) {
      line += std::format("FAILED: {}\n    repeat with: {}", printable(row.reason),
                          printable(repeat_command(options, name)));
    } else if (row.status == Status::skipped) {
      line += "skipped: " + printable(row.reason);
    } else if (row.status == Status::checked) {
      line += std::format("{:>8} {:>8}  {}", row.verified ? "ok" : "ran", error, remarks);
    } else {
      const double seconds = row.time();
      const bool by_arithmetic =
          row.bound_by.empty() ? result.flops > result.bytes : row.bound_by == "compute";
      line += std::format(
          "{:>9} {:>13} {:>6} {:>8}  {:<24} {}", time_text(seconds, options.time_unit),
          result.bytes == 0 ? ""
          : by_arithmetic   ? with_prefix(result.flops / seconds, "FLOP/s")
                            : with_prefix(result.bytes / seconds, "B/s"),
          row.least_time > 0 ? std::format("{:.0f}%", 100 * row.least_time / seconds) : "", error,
          speedup_text(row, results), remarks);
      if (row.repetitions.size() > 1) {
        const std::vector<double> times = row.times();
        line += std::format(" (median of {}, cv {:.1f}%)", times.size(),
                            100 * standard_deviation(times) / mean(times));
      }
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += painted(line,
                    row.status == Status::failed    ? "31"
                    : row.status == Status::skipped ? "2"
                    : winner                        ? "32"
                                                    : "0",
                    color) +
            "\n";
  }
  return text + "\n";
}

std::string ConsoleTable::summary() const {
  std::string text;
  for (const auto& [key, standing] : standings(results, options)) {
    if (text.empty()) {
      text = painted(std::format("{:<10} {:<10} {:<13} {:>5} {:>9} {:>8}  Worst", "Family",
                                 "Back end", "Against", "Cases", "Geo. mean", "At limit"),
                     "1", color) +
             "\n";
    }
    text += std::format("{:<10} {:<10} {:<13} {:>5} {:>8.2f}x{}{:>8}  {:.2f}x {}\n", key[0], key[1],
                        key[2], standing.speedups.size(), geometric_mean(standing.speedups),
                        standing.handicapped ? '!' : ' ', standing.at_the_limit, standing.worst,
                        standing.worst_case);
  }
  std::map<Status, int> counts;
  int unverified = 0;
  std::set<std::string> baselines;
  for (const CaseResult& result : results.cases) {
    for (const Row& row : result.rows) {
      ++(row.verified ? counts[row.status] : unverified);
      if (!row.baseline.empty()) baselines.insert(row.baseline);
    }
  }
  for (const std::string& baseline : baselines) {
    const std::string& handicap = results.backends.at(baseline).identity.handicap;
    if (!handicap.empty())
      text += std::format("! {} is handicapped: {}\n", baseline, printable(handicap));
  }
  return text + gate_summary(results, options) + time_spent(results.spent) +
         std::format("Rows: {} verified{}, {}{} failed, {} skipped{}\n",
                     counts[Status::timed] + counts[Status::checked],
                     options.settings.check_only ? "" : " and timed",
                     unverified > 0 ? std::format("{} unverified, ", unverified) : "",
                     counts[Status::failed], counts[Status::skipped],
                     results.interrupted ? "; interrupted" : "");
}

}  // namespace bench
