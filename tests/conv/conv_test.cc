#include "kernels/conv/conv.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "kernels/core/threads.h"
#include "tests/support/cases.h"
#include "tests/support/command.h"
#include "tests/support/refusal.h"

namespace kernels {
namespace {

using bench::test::expect_correct;
using bench::test::expect_random_cases_correct;
using bench::test::refuses;
using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::StartsWith;

/// A layer of the size at which Winograd's method wins on any machine.
const ConvSpec kLayer = {
    .height = {26, 3}, .width = {26, 3}, .in_channels = 64, .out_channels = 64};
const std::vector<float> kOnes(64 * 9 * 64, 1);

TEST(Conv, MatchesTheReferenceOnRandomCases) {
  expect_random_cases_correct("native", "conv1d", 30);
  expect_random_cases_correct("native", "conv2d", 60);
}

TEST(Conv, MatchesTheReferenceForEveryCombinationOfOptions) {
  expect_correct("native",
                 "conv2d/n:2/h:9/w:19/c:12/o:24/k:1,3/stride:1,2/pad:0,2/dilation:1,2/"
                 "groups:1,3,12/layout:nhwc,nchw");
}

TEST(Conv, IsRightWhenItsPlanIsMeasured) {
  bench::test::expect_measured_correct(
      "conv2d/n:2/h:9/w:20/c:24/o:5/k:1,3/bias:1/layout:nhwc,nchw");
}

TEST(Conv, FusesBiasAndActivation) {
  Conv plan({.width = {.size = 4, .kernel = 2, .pad = 1}, .activation = Activation::relu},
            std::vector<float>{1, -1}, std::vector<float>{2});
  std::vector<float> y(5);
  plan.run(std::vector<float>{1, 2, 8, 3}, y);
  EXPECT_THAT(y, ElementsAre(1, 1, 0, 7, 5));
}

TEST(Conv, NamesWinogradAndCanDoWithout) {
  EXPECT_THAT(Conv(kLayer, kOnes).path(), StartsWith("Winograd F("));
  ConvSpec spec = kLayer;
  spec.allow_winograd = false;
  std::vector<float> x(spec.input_elements(), 1), y(spec.output_elements());
  x[0] = NAN;
  Conv(spec, kOnes).run(x, y);
  EXPECT_TRUE(std::isnan(y[63]));
  EXPECT_THAT(std::span(y).subspan(64), Each(9 * 64));
}

TEST(Conv, IsRightInsideACallersParallelRegion) {
  const std::vector<float> x(kLayer.input_elements(), 1);
  std::vector<std::vector<float>> results(2, std::vector<float>(kLayer.output_elements()));
  parallel_for(2, 2, [&](int64_t index, int /*thread*/) {
    Conv(kLayer, kOnes, {}, {.threads = 4}).run(x, results[index]);
  });
  EXPECT_THAT(results, Each(Each(FloatNear(9 * 64, 0.05))));
}

TEST(Conv, TakesAnEmptyBatch) {
  Conv plan({.images = 0}, std::vector<float>{1});
  plan.run({}, {});
  EXPECT_EQ(plan.path(), "empty");
}

TEST(Conv, RefusesWrongCalls) {
  const std::vector<float> one = {1};
  const auto planning = [&](const ConvSpec& spec) { return [=] { Conv plan(spec, one); }; };
  EXPECT_THAT(planning({.width = {.size = 4, .kernel = 3, .dilation = 2}}),
              refuses("a kernel of 3 at dilation 2 is larger than size 4"));
  EXPECT_THAT(planning({.height = {.stride = 0}}),
              refuses("height has size 1, kernel 1, stride 0"));
  EXPECT_THAT(planning({.in_channels = 3, .out_channels = 4, .groups = 2}),
              refuses("multiples of groups (2)"));
  EXPECT_THAT(planning({.out_channels = 2}), refuses("weights has 1 elements, but needs 2"));
  EXPECT_THAT(planning({.images = 1L << 40, .width = {1L << 40}}), refuses("too large"));
  EXPECT_THAT([&] { Conv({}, one, kOnes); }, refuses("needs 1 or none"));
  EXPECT_THAT([&] { Conv({}, one).run(one, {}); }, refuses("y has 0 elements, but needs 1"));
}

TEST(Conv, AnImpossibleCaseNamesItsKeys) {
  bench::test::expect_rejected("kernels_bench --case=conv2d/n:1/h:4/w:9/c:1/o:1/k:7/pad:1",
                               "k 7 at dilation 1 is larger than h 4 with pad 1");
  bench::test::expect_rejected("kernels_bench --case=conv1d/n:1/l:4/c:3/o:4/k:1/groups:2",
                               "c (3) and o (4) must be multiples of groups (2)");
}

class ConvPeer : public testing::TestWithParam<const char*> {};

TEST_P(ConvPeer, MatchesTheReference) {
  expect_random_cases_correct(GetParam(), "conv1d", 10);
  expect_random_cases_correct(GetParam(), "conv2d", 30);
}

INSTANTIATE_TEST_SUITE_P(, ConvPeer, testing::Values("eigen", "openblas", "onednn", "mkl"),
                         [](const auto& peer) { return peer.param; });

}  // namespace
}  // namespace kernels
