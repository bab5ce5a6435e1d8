#include "kernels/core/threads.h"

#include <gtest/gtest.h>

#include <vector>

namespace kernels {
namespace {

TEST(Threads, EveryTaskRunsOnceInsideOrOutsideACallersRegion) {
  for (const int callers : {1, 2}) {
    parallel(callers, [](Team /*caller*/) {
      for (const int threads : {1, 3}) {
        std::vector<std::atomic<int>> runs(100);
        parallel_for(threads, 100, [&](int64_t task, int /*thread*/) { ++runs[task]; });
        parallel(threads, [&](Team team) {
          const Range part = team.share(100, 16);
          for (int64_t task = part.begin; task < part.end; ++task) ++runs[task];
        });
        for (const auto& count : runs) EXPECT_EQ(count, 2);
      }
    });
  }
}

}  // namespace
}  // namespace kernels
