#include "tests/support/cases.h"

#include <gtest/gtest.h>

#include <map>

#include "benchmarks/harness/loader.h"
#include "benchmarks/harness/trial.h"

namespace bench::test {
namespace {

/// The ways in which a back end is run.
std::vector<Settings> settings_for(const std::string& backend) {
  std::vector<Settings> all;
  for (const kernels::Execution& execution : every_execution()) {
    if (backend != "native" && execution.isa != kernels::available_isas().back()) continue;
    all.push_back({.threads = execution.threads,
                   .check_only = true,
                   .isa = backend == "native" ? std::string(name_of(execution.isa)) : "",
                   .validate_device = true});
  }
  return all;
}

void expect_all_correct(const std::string& name, const std::vector<Instance>& cases,
                        bool as_timed = false) {
  const std::filesystem::path path = build_dir() / "modules" / (name + ".so");
  std::vector<std::pair<Settings, std::unique_ptr<Backend>>> backends;
  for (Settings settings : settings_for(name)) {
    settings.check_only = !as_timed;
    try {
      backends.emplace_back(settings, load_module(path, settings));
    } catch (const std::exception& error) {
      if (name == "native") throw;
      GTEST_SKIP() << name << " is unavailable: " << error.what();
    }
    // Threads mean nothing to another device.
    if (backends.back().second->identity().device != "cpu") break;
  }

  int checked = 0;
  for (const Instance& instance : cases) {
    // Other people's libraries may read a little past an array.
    const bool ours = backends.front().second->identity().ours;
    Trial trial(instance, 1, {}, ours ? Placement::against_guard_page : Placement::aligned);
    for (const auto& [settings, backend] : backends) {
      if (!backend->implements(instance.op) || !backend->why_not(instance).empty()) continue;
      SCOPED_TRACE(instance.name + "/" + name + " --threads=" + std::to_string(settings.threads) +
                   " --isa=" + settings.isa);
      try {
        const Prepared prepared = backend->prepare(instance, trial.buffers());
        // Twice, since a plan must not depend on what its last run left behind.
        for (int run = 0; run < 2; ++run)
          ASSERT_EQ(trial.check(prepared).failure, "") << prepared.kernel;
        ++checked;
      } catch (const Unsupported& reason) {
        EXPECT_NE(name, "native") << reason.what();
      }
    }
  }
  EXPECT_GT(checked, 0) << name << " supports none of the cases";
}

}  // namespace

void expect_correct(const std::string& backend, const std::string& spec) {
  expect_all_correct(backend, parse_cases(spec));
}

void expect_measured_correct(const std::string& spec) {
  expect_all_correct("native", parse_cases(spec), true);
}

void expect_random_cases_correct(const std::string& backend, const std::string& op, int count,
                                 double nominal_seconds) {
  const Workload* workload = find_workload(op);
  ASSERT_NE(workload, nullptr) << op;
  Random random(1, op);
  std::vector<Instance> cases(count);
  for (Instance& instance : cases)
    instance = draw_case(*workload, random, nominal_seconds / 2000, nominal_seconds);
  expect_all_correct(backend, cases);
}

std::vector<kernels::Execution> every_execution() {
  std::vector<kernels::Execution> all;
  for (const kernels::Isa isa : kernels::available_isas())
    all.insert(all.end(), {{1, isa}, {3, isa}});
  return all;
}

std::filesystem::path build_dir() { return KERNELS_BUILD_DIR; }

std::filesystem::path source_dir() { return KERNELS_SOURCE_DIR; }

std::filesystem::path shared_dir() { return source_dir().parent_path() / "shared"; }

}  // namespace bench::test
