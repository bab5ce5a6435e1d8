#include "kernels/core/trials.h"

#include <algorithm>
#include <chrono>
#include <vector>

namespace kernels {
namespace {

constexpr size_t kMostCandidates = 6;
/// About 10 ms. The estimates of longer work are good, and trying it would be slow.
constexpr double kMostCycles = 4e7;
/// Estimates are up to this many times off: more so for work of under a millisecond.
constexpr double most_error(double cycles) { return cycles < 4e6 ? 3 : 1.7; }
/// A turn hides the clock's cost, and is seldom interrupted.
constexpr double kTurnCycles = 2e5;
constexpr int kRounds = 5;
constexpr double kBudgetSeconds = 0.05;
/// Timing's noise. Within it the estimate decides, so that most plans come out the same each time.
constexpr double kClearWin = 0.96;

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

size_t fastest_candidate(std::span<const double> cycles,
                         const std::function<std::function<void()>(size_t)>& make) {
  size_t count = 1;
  while (count < std::min(cycles.size(), kMostCandidates) &&
         cycles[count] < most_error(cycles[0]) * cycles[0]) {
    ++count;
  }
  if (count == 1 || cycles[0] > kMostCycles) return 0;

  std::vector<std::function<void()>> runs;
  runs.reserve(count);
  for (size_t index = 0; index < count; ++index) runs.push_back(make(index));
  const int repeats = 1 + static_cast<int>(kTurnCycles / (cycles[0] + 100));
  std::vector<double> best(count, kBudgetSeconds * 1e6);
  const Clock::time_point start = Clock::now();
  for (int round = 0; round < kRounds && (round == 0 || seconds_since(start) < kBudgetSeconds);
       ++round) {
    const double leader = std::ranges::min(best);
    for (size_t index = 0; index < count; ++index) {
      if (round > 1 && best[index] > 1.3 * leader) continue;
      // This brings its own constants and scratch back into the caches.
      runs[index]();
      const Clock::time_point turn = Clock::now();
      for (int repeat = 0; repeat < repeats; ++repeat) runs[index]();
      best[index] = std::min(best[index], seconds_since(turn));
    }
  }
  best[0] *= kClearWin;
  return std::ranges::min_element(best) - best.begin();
}

std::byte* TrialArrays::at(size_t index, int64_t bytes) {
  Buffer<>& array = arrays_.at(index);
  if (array.size() < bytes) {
    array = Buffer<>(bytes);
    std::fill_n(array.data(), bytes, std::byte{0});
  }
  return array.data();
}

}  // namespace kernels
