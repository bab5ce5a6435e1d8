#include <gmock/gmock.h>

#include "tests/robustness/every_operation.h"

namespace bench::test {
namespace {

using Arrays = EveryOperation;

TEST_P(Arrays, MayTouchUnmappedPagesOrBeMisaligned) {
  std::vector<std::unique_ptr<Backend>> backends;
  for (const kernels::Execution execution : every_execution())
    backends.push_back(open_native(execution));
  for (const Instance& instance : draw(8, 1e-8, 1e-4)) {
    for (const Placement placement :
         {Placement::against_guard_page, Placement::behind_guard_page, Placement::misaligned}) {
      Trial trial(instance, 1, {}, placement);
      for (const auto& backend : backends) {
        ASSERT_EQ(trial.check(backend->prepare(instance, trial.buffers())).failure, "")
            << instance.name << " on " << backend->identity().kernel << ", placement "
            << static_cast<int>(placement);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Arrays, every_operation(), operation_name);

TEST(Placements, AreWhatTheySay) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const TensorSpec spec = {"x", DType::f32, {5}};
  const auto read = [&](Placement placement, int index) {
    return Tensor(spec, placement).data<volatile float>()[index];
  };
  EXPECT_DEATH(read(Placement::against_guard_page, 5), "");
  EXPECT_DEATH(read(Placement::behind_guard_page, -1), "");
  EXPECT_EQ(reinterpret_cast<uintptr_t>(Tensor(spec, Placement::misaligned).data()) % 64, 4);
}

}  // namespace
}  // namespace bench::test
