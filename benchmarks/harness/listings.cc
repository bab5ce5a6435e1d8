#include "benchmarks/harness/listings.h"

#include "benchmarks/harness/text.h"

#include <format>

namespace bench {

std::string workload_listing() {
  std::string text;
  for (const Workload* workload : workloads()) {
    std::vector<std::string> keys;
    for (const Key& key : workload->keys) {
      const bool is_flag = key.words == std::vector<std::string>{"0", "1"};
      keys.push_back(
          key.name + (key.fallback ? "=" + key.shown_default : "") +
          (key.kind == Key::Kind::choice && !is_flag ? " (" + join(key.words, "|") + ")" : ""));
    }
    text += std::format("{} [{}]: {}\n    {}\n", workload->op, workload->family, workload->summary,
                        join(keys, "  "));
  }
  return text;
}

std::string backend_listing(const std::map<std::string, BackendReport>& backends) {
  std::string text;
  for (const auto& [name, report] : backends) {
    const Identity& identity = report.identity;
    std::string line = std::format("version {}, kernel {}, on {}", identity.version,
                                   identity.kernel, identity.device);
    if (!identity.handicap.empty()) line += "; handicap: " + identity.handicap;
    text += std::format(
        "{:<16} {}\n", name,
        printable(report.unavailable.empty() ? line : "unavailable: " + report.unavailable));
  }
  return text;
}

std::string row_listing(const Agenda& agenda) {
  std::string text;
  for (const auto& [name, backends] : agenda.cases) {
    for (const std::string& backend : backends) text += std::format("{}/{}\n", name, backend);
  }
  return text;
}

}  // namespace bench
