#include <omp.h>

#include <latch>
#include <thread>

#include "tests/robustness/every_operation.h"

namespace bench::test {
namespace {

constexpr int kCallers = 2;

class Callers : public EveryOperation {
 protected:
  /// `together(call)` runs `call(caller)` for each caller at once. Each has inputs of its own, a
  /// plan for three threads that was made beforehand, and one that it makes itself.
  static void expect_correct_when(
      const std::function<void(const std::function<void(int)>&)>& together) {
    const std::unique_ptr<Backend> backend = open_native({.threads = 3});
    // Work enough to be shared out.
    for (const Instance& instance : draw(2, 5e-5, 2e-4)) {
      std::vector<Trial> trials;
      std::vector<Prepared> plans;
      plans.reserve(kCallers);
      for (int caller = 0; caller < kCallers; ++caller)
        plans.push_back(
            backend->prepare(instance, trials.emplace_back(instance, caller).buffers()));
      std::vector<std::string> failures(kCallers, "it never ran");
      std::latch start(kCallers);
      together([&](int caller) {
        Trial& trial = trials[caller];
        start.arrive_and_wait();
        failures[caller] = trial.check(plans[caller]).failure;
        failures[caller] += trial.check(backend->prepare(instance, trial.buffers())).failure;
      });
      EXPECT_EQ(failures, std::vector<std::string>(kCallers)) << instance.name;
    }
  }
};

TEST_P(Callers, MayBeSeveralThreads) {
  expect_correct_when([](const auto& call) {
    std::array<std::jthread, kCallers> threads;
    for (int caller = 0; caller < kCallers; ++caller) threads[caller] = std::jthread(call, caller);
  });
}

TEST_P(Callers, MayBeInAParallelRegion) {
  // With one level the library's teams are of one thread, and with two they nest.
  for (const int levels : {2, 1}) {
    omp_set_max_active_levels(levels);
    expect_correct_when([](const auto& call) {
#pragma omp parallel num_threads(kCallers)
      call(omp_get_thread_num());
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Callers, every_operation(), operation_name);

}  // namespace
}  // namespace bench::test
