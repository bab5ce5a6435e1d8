#include "kernels/vulkan/conv.h"

#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using bench::test::expect_correct;
using bench::test::expect_random_cases_correct;

using Convolutions = OnDevice;

TEST_F(Convolutions, TilesAlignedAndNotInBothLayouts) {
  expect_correct("vulkan",
                 "conv2d/n:2/h:9/w:11/c:8/o:72/k:3/pad:1/bias:1/act:relu/layout:nhwc,nchw");
  expect_correct("vulkan", "conv2d/n:2/h:13/w:9/c:6/o:14/k:2/stride:2/dilation:3/pad:2/groups:2");
}

TEST_F(Convolutions, DeepSumsAreSplit) {
  expect_correct(
      "vulkan",
      "conv2d/n:2/h:3/w:4/c:140/o:10/k:3/pad:1/groups:2/bias:1/act:gelu/layout:nhwc,nchw");
}

TEST_F(Convolutions, Depthwise) {
  expect_correct(
      "vulkan",
      "conv2d/n:2/h:9/w:10/c:8/o:8,16/groups:8/k:3/pad:1/stride:2/bias:1/layout:nhwc,nchw");
}

TEST_F(Convolutions, RandomCases) {
  for (const char* op : {"conv1d", "conv2d"}) expect_random_cases_correct("vulkan", op, 5, 2e-5);
}

TEST_F(Convolutions, MoreGroupsThanOneDispatchTakes) {
  expect_correct("vulkan", "conv1d/n:1/l:1/c:66000/o:264000/groups:66000/k:1");
}

TEST_F(Convolutions, EveryTuning) { expect_tunings_correct("conv1d/n:1/l:140/c:8/o:132/k:3"); }

TEST(ConvolutionPlans, FitTheSmallestDeviceAndRefuseWrongShapes) {
  check_limits(conv({32, {56, 3}, {56, 3}, 256, 256}, true).plan({}, {}), {});
  EXPECT_THAT([] { conv({.width = {2, 3}}, false); },
              fails_with<std::invalid_argument>("is larger than"));
  EXPECT_THAT([] { conv({.width = {int64_t{1} << 31}}, false).plan({}, {}); },
              fails_with<BeyondDevice>("2^31"));
}

}  // namespace
}  // namespace kernels::vulkan
