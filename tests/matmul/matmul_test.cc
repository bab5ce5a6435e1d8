#include "kernels/matmul/matmul.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "kernels/core/threads.h"
#include "tests/support/cases.h"
#include "tests/support/refusal.h"

namespace kernels {
namespace {

using bench::test::every_execution;
using bench::test::refuses;
using testing::Each;
using testing::ElementsAre;

const std::vector<float> kA = {1, 2, 3, 4, 5, 6};   // 2×3
const std::vector<float> kB = {1, 0, 0, 1, 1, -2};  // 3×2

TEST(Matmul, NativeMatchesTheReference) {
  bench::test::expect_random_cases_correct("native", "matmul", 60);
  // The threads split the depth of these.
  bench::test::expect_correct("native", "matmul/m:1,3/n:5/k:100001/tb:0,1/bias:1/dtype:f32,bf16");
  bench::test::expect_correct("native", "matmul/m:200/n:300/k:1100/tb:0,1/dtype:f32,bf16");
}

TEST(Matmul, IsRightWhenItsPlanIsMeasured) {
  bench::test::expect_measured_correct("matmul/m:3,70/n:90/k:200/bias:1/const_b:0,1");
}

TEST(Matmul, PlanFusesItsEpilogue) {
  Matmul plan({.m = 2,
               .n = 2,
               .k = 3,
               .bias = true,
               .activation = Activation::relu,
               .alpha = 2,
               .beta = -1});
  std::vector<float> c = {1, 1, 1, 1};
  plan.run<float>(kA, kB, c, std::vector<float>{0, 10});
  EXPECT_THAT(c, ElementsAre(7, 1, 19, 0));
}

TEST(Matmul, ConstantBIsCopied) {
  std::vector<float> b = kB;
  Matmul plan({.m = 2, .n = 2, .k = 3}, b.data());
  b.assign(b.size(), NAN);
  std::vector<float> c(4);
  plan.run<float>(kA, {}, c);
  EXPECT_THAT(c, ElementsAre(4, -4, 10, -7));
}

TEST(Matmul, ViewsMayBeTransposedStridedAndBatched) {
  const ConstView a(kA.data(), {2, 3});
  std::vector<float> gram(9);
  matmul(a.permuted({1, 0}), a, View(gram.data(), {3, 3}));
  EXPECT_THAT(gram, ElementsAre(17, 22, 27, 22, 29, 36, 27, 36, 45));

  // Each row of a is a matrix of the batch, and the results go to every other pair of c.
  std::vector<float> c(6, 99);
  matmul(ConstView(kA.data(), {2, 1, 3}), ConstView(kB.data(), {3, 2}),
         View(c.data(), DType::f32, {2, 1, 2}, {4, 2, 1}));
  EXPECT_THAT(c, ElementsAre(4, -4, 99, 99, 10, -7));

  // A column of a, whose elements are three apart, as a row vector.
  matmul(ConstView(kA.data(), DType::f32, {1, 2}, {1, 3}), a, View(gram.data(), {1, 3}),
         {.alpha = -1, .beta = 1});
  EXPECT_THAT(gram, ElementsAre(0, 0, 0, 22, 29, 36, 27, 36, 45));
}

TEST(Matmul, EmptyProductsAreDefined) {
  std::vector<float> c = {1, 2, 3, 4};
  Matmul({.m = 2, .n = 2, .k = 0, .bias = true, .beta = 2})
      .run<float>({}, {}, c, std::vector<float>{10, 20});
  EXPECT_THAT(c, ElementsAre(12, 24, 16, 28));
  Matmul({.m = 0, .n = 2, .k = 3}).run<float>({}, kB, c);
  EXPECT_THAT(c, ElementsAre(12, 24, 16, 28));
}

TEST(Matmul, ANanSpoilsOnlyItsOwnRow) {
  // With an odd depth, a row's last bf16 pair lies next to the following row's first element.
  constexpr int64_t kM = 40, kN = 70, kK = 33;
  std::vector<BFloat16> a(kM * kK, BFloat16(1)), b(kK * kN, BFloat16(1)), c(kM * kN);
  a[kK] = BFloat16(NAN);
  for (const Execution execution : every_execution()) {
    Matmul({.m = kM, .n = kN, .k = kK, .dtype = DType::bf16, .activation = Activation::relu},
           execution)
        .run<BFloat16>(a, b, c);
    for (int64_t index = 0; index < kM * kN; ++index) {
      ASSERT_TRUE(index / kN == 1 ? std::isnan(c[index]) : c[index] == kK) << index;
    }
  }
}

TEST(Matmul, IsRightInsideACallersParallelRegion) {
  constexpr int64_t kSide = 200;
  const std::vector<float> ones(kSide * kSide, 1);
  std::vector<std::vector<float>> results(2, std::vector<float>(ones.size()));
  parallel_for(2, 2, [&](int64_t index, int /*thread*/) {
    Matmul({.m = kSide, .n = kSide, .k = kSide}, {.threads = 4})
        .run<float>(ones, ones, results[index]);
  });
  EXPECT_THAT(results, Each(Each(kSide)));
}

TEST(Matmul, RefusesWrongSpecs) {
  const auto planning = [](const MatmulSpec& spec) { return [=] { Matmul plan(spec); }; };
  EXPECT_THAT(planning({.m = -1, .n = 2, .k = 3}), refuses("none may be negative"));
  EXPECT_THAT(planning({.m = 1, .n = 2, .k = 3, .dtype = DType::u8}), refuses("dtype is u8"));
  EXPECT_THAT(planning({.m = 1, .n = 2, .k = 3, .a_strides = {.row = 2}}),
              refuses("row stride of a is 2"));
  EXPECT_THAT(planning({.m = 2, .n = 2, .k = 3, .batch = 2, .c_strides = {.batch = 3}}),
              refuses("matrices of c overlap"));
  EXPECT_THAT(planning({.m = 1L << 40, .n = 1, .k = 1L << 40}), refuses("a is too large"));
  EXPECT_THAT([] { Matmul({.m = 1, .n = 1, .k = 1}, nullptr, {}); }, refuses("constant_b is null"));
}

TEST(Matmul, RefusesWrongArrays) {
  Matmul plan({.m = 2, .n = 2, .k = 3});
  std::vector<float> c(4);
  EXPECT_THAT([&] { plan.run<float>(kA, c, c); }, refuses("b has 4 elements, but needs 6"));
  EXPECT_THAT([&] { plan.run<float>(kA, kB, c, kA); }, refuses("bias has 6 elements"));
  EXPECT_THAT([&] { plan.run<double>({}, {}, {}); }, refuses("the plan is for f32"));

  const ConstView a(kA.data(), {2, 3});
  const View out(c.data(), {2, 2});
  EXPECT_THAT([&] { matmul(a, a, out); }, refuses("a (2x3) times b (2x3)"));
  EXPECT_THAT([&] { matmul(a, a.permuted({1, 0}), out.permuted({1, 0})); },
              refuses("its rows must be contiguous"));
  EXPECT_THAT([&] { matmul(ConstView(kA.data(), {6}), a, out); }, refuses("2 or 3 axes"));
}

class MatmulPeer : public testing::TestWithParam<const char*> {};

TEST_P(MatmulPeer, MatchesTheReference) {
  bench::test::expect_random_cases_correct(GetParam(), "matmul", 25);
}

INSTANTIATE_TEST_SUITE_P(, MatmulPeer, testing::Values("eigen", "openblas", "onednn", "mkl"),
                         [](const auto& peer) { return peer.param; });

}  // namespace
}  // namespace kernels
