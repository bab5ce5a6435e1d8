#include "kernels/vulkan/matmul.h"

#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using bench::test::expect_correct;

using Matmul = OnDevice;

TEST_F(Matmul, EveryLayoutAlignedAndNot) {
  expect_correct("vulkan", "matmul/m:68/n:72/k:36/ta:0,1/tb:0,1/batch:2");
  expect_correct("vulkan", "matmul/m:67/n:65/k:33/ta:0,1/tb:0,1/batch:2");
}

TEST_F(Matmul, TypesAndEpilogues) {
  expect_correct("vulkan", "matmul/m:9/n:23,24/k:20/bias:1/act:relu/dtype:f16,bf16");
  expect_correct("vulkan", "matmul/m:9/n:23/k:200/bias:1/act:gelu,silu");
}

TEST_F(Matmul, ThinShapesAndSplitSums) {
  expect_correct("vulkan", "matmul/m:1,150/n:1,150/k:1,1100/batch:2/bias:1");
}

TEST_F(Matmul, EveryTuning) { expect_tunings_correct("matmul/m:131/n:132/k:140"); }

TEST(MatmulPlans, FitTheSmallestDeviceAndRefuseWrongShapes) {
  check_limits(matmul({4096, 4096, 4096}).plan({}, {}), {});
  const auto refused = fails_with<std::invalid_argument>;
  EXPECT_THAT([] { matmul({1, -1, 1}); }, refused("none may be negative"));
  EXPECT_THAT([] { matmul({1, 1, 1, 1, DType::f64}); }, refused("dtype is f64"));
  EXPECT_THAT([] { matmul({.beta = 1}); }, refused("must be 1 and 0"));
  EXPECT_THAT([] { matmul({.b_strides = {.batch = 0}}); }, refused("no strides"));
}

}  // namespace
}  // namespace kernels::vulkan
