#include "tests/gpu/fixture.h"

#include "benchmarks/harness/loader.h"
#include "benchmarks/harness/trial.h"
#include "tests/support/cases.h"

namespace kernels::gpu {
namespace {

using bench::Instance;

std::vector<std::string> selectors() {
  return is_emulated() ? std::vector<std::string>{"warp 32", "warp 64"}
                       : std::vector<std::string>{""};
}

/// Returns whether the back end took the problem.
bool check(bench::Backend& backend, const bench::Problem& problem, bench::Trial& trial) {
  try {
    const bench::Prepared prepared = backend.prepare(problem, trial.buffers());
    for (const char* run : {"first run: ", "second run, misaligned if ours: "})
      EXPECT_EQ(trial.check(prepared).failure, "") << run << prepared.kernel;
  } catch (const bench::Unsupported&) {
    return false;
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  return true;
}

void expect_all_correct(const std::string& name, const std::vector<Instance>& cases, bool tune) {
  if (name != platform_name() && platform_name() != "cuda") GTEST_SKIP() << name << " needs CUDA";
  const auto folder = bench::test::build_dir() / (is_emulated() ? "tests/gpu" : "modules");
  for (const std::string& selector : selectors()) {
    std::unique_ptr<bench::Backend> backend;
    try {
      backend =
          bench::load_module(folder / (name + ".so"),
                             {.check_only = true, .device = selector, .validate_device = true});
    } catch (const std::exception& error) {
      if (is_emulated()) throw;
      GTEST_SKIP() << name << " is unavailable: " << error.what();
    }
    int checked = 0;
    for (const Instance& instance : cases) {
      if (!backend->implements(instance.op) || !backend->why_not(instance).empty()) continue;
      SCOPED_TRACE(instance.name + " on " + backend->identity().device);
      bench::Trial trial(instance, 1);
      if (!tune) checked += check(*backend, instance, trial) ? 1 : 0;
      for (const std::string& tuning :
           tune ? backend->tunings(instance) : std::vector<std::string>()) {
        bench::Problem tuned = instance;
        tuned.values.emplace_back(bench::kTuningKey, tuning);
        checked += check(*backend, tuned, trial) ? 1 : 0;
      }
    }
    EXPECT_GT(checked, 0) << name << " supports none of the cases";
  }
}

std::vector<Instance> random_cases(const std::string& op, int count, double nominal_seconds) {
  const bench::Workload* workload = bench::find_workload(op);
  if (workload == nullptr) throw std::invalid_argument("there is no workload " + op);
  // --gtest_random_seed draws other cases.
  bench::Random random(1 + GTEST_FLAG_GET(random_seed), op);
  std::vector<Instance> cases;
  cases.reserve(2 * count);
  for (int index = 0; index < (is_emulated() ? count : 2 * count); ++index) {
    const double most = index < count ? nominal_seconds : 1e-2;
    cases.push_back(draw_case(*workload, random, most / 2000, most));
  }
  return cases;
}

}  // namespace

bool is_emulated() { return platform_name() == "emulated"; }

void expect_correct(const std::string& spec) {
  expect_peer_correct(std::string(platform_name()), spec);
}

void expect_random_cases_correct(const std::string& op, int count, double nominal_seconds) {
  expect_all_correct(std::string(platform_name()), random_cases(op, count, nominal_seconds), false);
}

void expect_tunings_correct(const std::string& spec) {
  expect_all_correct(std::string(platform_name()), bench::parse_cases(spec), true);
}

void expect_peer_correct(const std::string& backend, const std::string& spec) {
  expect_all_correct(backend, bench::parse_cases(spec), false);
}

void expect_peer_random_cases_correct(const std::string& backend, const std::string& op,
                                      int count) {
  expect_all_correct(backend, random_cases(op, count, 1e-4), false);
}

void on_each_device(const std::function<void(const DeviceInfo&)>& test) {
  for (const std::string& selector : selectors()) {
    DeviceInfo device;
    try {
      device = select_device(selector);
    } catch (const Error& error) {
      if (is_emulated()) throw;
      GTEST_SKIP() << error.what();
    }
    SCOPED_TRACE(device.name);
    test(device);
  }
}

}  // namespace kernels::gpu
