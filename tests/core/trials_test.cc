#include "kernels/core/trials.h"

#include <gmock/gmock.h>

#include <thread>
#include <vector>

namespace kernels {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Outcome {
  size_t fastest;
  std::vector<size_t> built;
};

/// Every candidate but `quick` sleeps.
Outcome race(const std::vector<double>& cycles, size_t quick) {
  Outcome outcome{};
  outcome.fastest = fastest_candidate(cycles, [&](size_t index) {
    outcome.built.push_back(index);
    return [slow = index != quick] {
      if (slow) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    };
  });
  return outcome;
}

TEST(Trials, AMeasurementOverrulesTheEstimate) {
  EXPECT_EQ(race({1e6, 1.1e6, 1.2e6}, 2).fastest, 2);
  EXPECT_EQ(race({1e6, 1.1e6, 1.2e6}, 0).fastest, 0);
}

TEST(Trials, OnlyCandidatesWithAChanceAreBuilt) {
  EXPECT_THAT(race({1e6, 2e6, 9e6}, 2).built, ElementsAre(0, 1));
  EXPECT_THAT(race({1e6, 9e6}, 1).built, IsEmpty());
}

TEST(Trials, LongWorkIsLeftToTheEstimate) {
  const Outcome outcome = race({1e10, 1.1e10}, 1);
  EXPECT_EQ(outcome.fastest, 0);
  EXPECT_THAT(outcome.built, IsEmpty());
}

}  // namespace
}  // namespace kernels
