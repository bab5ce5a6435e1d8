#include "benchmarks/harness/suites.h"

#include <set>
#include <unordered_map>

#include "benchmarks/harness/input.h"
#include "benchmarks/harness/text.h"

namespace bench {
namespace {

constexpr size_t kLargestCaseFile = 16 << 20;
constexpr double kLeastRandomSeconds = 1e-6;
constexpr double kMostRandomSeconds = 50e-3;

struct ShippedList {
  std::string_view name;
  std::string_view text;
};

constexpr ShippedList kShippedLists[] = {
#include "generated/case_lists.inc"
};

void append(std::vector<Instance>& cases, std::vector<Instance> more) {
  if (cases.size() + more.size() > kMostCases)
    reject("there are more than {} cases, the limit", kMostCases);
  std::ranges::move(more, std::back_inserter(cases));
}

std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, line.find('#')));
}

/// Shipped lists may name families that this build leaves out.
void append_suite(std::vector<Instance>& cases, const std::string& suite) {
  for (const auto& [name, text] : kShippedLists) {
    if (suite == "default" ? name == "quick" || name == "large" : name != suite) continue;
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view spec = without_comment(line);
      if (find_workload(spec.substr(0, spec.find('/'))) != nullptr)
        append(cases, parse_cases(spec));
    }
  }
}

std::set<const Workload*> selected_workloads(const std::vector<std::string>& ops) {
  if (ops.empty()) return {workloads().begin(), workloads().end()};
  std::set<const Workload*> selected;
  for (const std::string& text : ops) {
    const std::string name = lowercase(trim(text));
    std::set<std::string> valid;
    for (const Workload* workload : workloads()) {
      valid.insert({workload->op, workload->family});
      if (name == workload->op || name == workload->family) selected.insert(workload);
    }
    if (!valid.contains(name))
      reject_unknown("operation or family", name, {valid.begin(), valid.end()});
  }
  return selected;
}

std::vector<Instance> without_repeats(std::vector<Instance> cases) {
  std::vector<Instance> distinct;
  std::unordered_map<std::string, size_t> positions;
  for (Instance& instance : cases) {
    const auto [entry, is_new] = positions.emplace(instance.name, distinct.size());
    if (is_new) {
      distinct.push_back(std::move(instance));
      continue;
    }
    std::vector<std::string>& only = distinct[entry->second].only_backends;
    if (instance.only_backends.empty()) only.clear();
    if (!only.empty()) only.push_back(instance.only_backends.front());
    std::ranges::copy(instance.only_tunings,
                      std::back_inserter(distinct[entry->second].only_tunings));
  }
  return distinct;
}

}  // namespace

std::vector<Instance> parse_case_list(std::string_view text, std::string_view origin) {
  std::vector<Instance> cases;
  int number = 0;
  for (const std::string_view line :
       split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    ++number;
    try {
      if (!without_comment(line).empty()) append(cases, parse_cases(without_comment(line)));
    } catch (const UsageError& error) {
      reject("{}:{}: {}", printable(origin), number, error.what());
    }
  }
  if (cases.empty()) reject("{} has no cases", printable(origin));
  return cases;
}

std::vector<Instance> gather_cases(const Options& options) {
  const std::set<const Workload*> selected = selected_workloads(options.ops);
  const bool has_own =
      !options.cases.empty() || !options.case_files.empty() || options.random_cases > 0;
  std::vector<Instance> cases;
  if (!options.suite.empty() || !has_own)
    append_suite(cases, options.suite.empty() ? "default" : options.suite);
  if (options.suite.empty() ? !has_own : options.suite == "default") {
    for (const std::string& spec : options.peer_cases) append(cases, parse_cases(spec));
  }
  for (const std::string& spec : options.cases) append(cases, parse_cases(spec));
  for (const std::string& path : options.case_files)
    append(cases, parse_case_list(read_text_file(path, kLargestCaseFile), path));
  std::erase_if(cases,
                [&](const Instance& instance) { return !selected.contains(instance.workload); });

  if (cases.size() + options.random_cases * selected.size() > kMostCases) {
    reject("--random_cases: {} of each of {} operations is more than {} cases, the limit",
           options.random_cases, selected.size(), kMostCases);
  }
  for (const Workload* workload : workloads()) {
    Random random(options.seed, workload->op);
    for (int count = 0; count < options.random_cases && selected.contains(workload); ++count) {
      cases.push_back(draw_case(*workload, random, kLeastRandomSeconds, kMostRandomSeconds));
    }
  }
  return without_repeats(std::move(cases));
}

}  // namespace bench
