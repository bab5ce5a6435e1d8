#include "benchmarks/harness/reporter.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <ctime>
#include <format>
#include <print>

#include "benchmarks/harness/console.h"
#include "benchmarks/harness/documents.h"
#include "benchmarks/harness/gate.h"
#include "benchmarks/harness/listings.h"
#include "benchmarks/harness/text.h"

namespace bench {
namespace {

/// Names up to this long share one column width.
constexpr size_t kWidestSharedName = 56;

std::string now_in_iso8601() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%T+00:00", std::gmtime(&now))};
}

}  // namespace

Reporter::Reporter(const Options& options) : options_(options) {
  results_.date = now_in_iso8601();
  if (!options.out.empty() && !options.list_tests && !options.list_backends)
    file_.emplace(options.out);
}

void Reporter::opened(const std::map<std::string, BackendReport>& backends) {
  if (options_.list_backends) return print(backend_listing(backends));
  for (const auto& [name, report] : backends) {
    // One that was not built is no news, unless it was asked for.
    const bool expected = report.unavailable.starts_with("not built") &&
                          std::ranges::count(options_.backends, name) == 0;
    if (!report.unavailable.empty() && !expected && results_.backends[name].unavailable.empty()) {
      std::print(stderr, "{} is unavailable: {}\n", name, printable(report.unavailable));
    }
  }
  results_.backends = backends;
}

void Reporter::lined_up(const Agenda& agenda) {
  agenda_ = agenda;
  if (options_.list_tests) return print(row_listing(agenda));
  for (const auto& [name, backends] : agenda.cases) {
    for (const std::string& backend : backends) {
      name_width_ =
          std::max(name_width_, std::min(name.size() + 1 + backend.size(), kWidestSharedName));
    }
  }
  if (!options_.settings.check_only) show_progress("Measuring the machine's limits");
}

void Reporter::measured(const std::map<std::string, Ceilings>& ceilings) {
  results_.ceilings = ceilings;
  results_.spent["starting"] = running_.seconds();
  running_ = {};
  show_progress("");
  if (options_.format == "console")
    print(ConsoleTable{results_, options_, name_width_, options_.color}.heading());
  show_next_case();
}

void Reporter::finished(const CaseResult& result) {
  results_.cases.push_back(result);
  for (const auto& [item, seconds] : result.spent) results_.spent[item] += seconds;
  show_progress("");
  if (file_ && file_->rewritable() && running_.seconds() >= next_save_) {
    // Saving takes at most 1% of the run, so its cost grows with the rows and not their square.
    const Stopwatch saving;
    file_->write(render(options_.out_format, options_.report_aggregates_only));
    next_save_ = running_.seconds() + 100 * saving.seconds();
  }
  if (options_.format == "console")
    print(ConsoleTable{results_, options_, name_width_, options_.color}.group(result));
  for (const Row& row : result.rows) {
    // On a terminal the table has just said so.
    if (row.status != Status::failed ||
        (options_.format == "console" && isatty(STDOUT_FILENO) != 0))
      continue;
    const std::string name = result.name_of(row);
    std::print(stderr, "{} failed: {}\n  repeat with: {}\n", name, printable(row.reason),
               printable(repeat_command(options_, name)));
  }
  show_next_case();
}

void Reporter::close(bool interrupted) {
  results_.interrupted = interrupted;
  show_progress("");
  if (options_.list_tests || options_.list_backends) return;
  if (file_ && (!results_.cases.empty() || !std::filesystem::is_regular_file(options_.out))) {
    file_->write(render(options_.out_format, options_.report_aggregates_only));
  }
  if (options_.format != "console") std::print(stderr, "{}", gate_summary(results_, options_));
  print(options_.format == "console"
            ? ConsoleTable{results_, options_, name_width_, options_.color}.summary()
            : render(options_.format,
                     options_.report_aggregates_only || options_.display_aggregates_only));
}

bool Reporter::any(Status status) const {
  return std::ranges::any_of(results_.cases, [&](const CaseResult& result) {
    return std::ranges::count(result.rows, status, &Row::status) > 0;
  });
}

std::string Reporter::render(const std::string& format, bool aggregates_only) const {
  if (format == "json") return json_document(results_, options_, aggregates_only);
  if (format == "csv") return csv_document(results_, options_, aggregates_only);
  const ConsoleTable table{results_, options_, name_width_, false};
  std::string text = table.heading();
  for (const CaseResult& result : results_.cases) text += table.group(result);
  return text + table.summary();
}

void Reporter::show_progress(const std::string& text) const {
  winsize terminal{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0) return;
  std::print(stderr, "\r\033[K{}", text.substr(0, terminal.ws_col > 0 ? terminal.ws_col - 1 : 79));
}

void Reporter::show_next_case() const {
  const size_t done = results_.cases.size();
  const size_t total = agenda_.cases.size();
  if (done >= total) return;
  const int64_t left = done > 0 ? std::lround(running_.seconds() / done * (total - done)) : 0;
  show_progress(std::format("[{}/{}{}] {}", done + 1, total,
                            done > 0 ? std::format(", {}:{:02} left", left / 60, left % 60) : "",
                            agenda_.cases[done].first));
}

}  // namespace bench
