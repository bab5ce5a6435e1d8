#include "kernels/vulkan/tensor.h"

#include <cmath>

#include "benchmarks/workloads/tensor.h"
#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using bench::test::expect_correct;

using Tensors = OnDevice;

TEST_F(Tensors, EveryUnaryFunction) {
  for (const std::string_view name : bench::kUnaryNames)
    expect_correct("vulkan", std::string(name) + "/shape:37x131");
}

TEST_F(Tensors, EveryAccess) {
  expect_correct("vulkan", "add/shape:35x36x40/perm:0_1_2,2_1_0,1_0_2");
  expect_correct("vulkan",
                 "mul/shape:35x35x35/perm:1_2_0/shape_b:35x35x35,35x1x35,35x1x1/perm_b:0_2_1");
  expect_correct("vulkan", "transpose/shape:3x70x33,100x3/dtype:f16");
}

TEST_F(Tensors, RandomCases) {
  for (const char* op : {"add", "sum", "softmax", "logsumexp"})
    bench::test::expect_random_cases_correct("vulkan", op, 8, 4e-5);
}

TEST_F(Tensors, LongLinesAreSplit) {
  expect_correct("vulkan", "sum/shape:3x40000x3/axis:all,1,0_2");
  expect_correct("vulkan", "softmax/shape:2x30000/axis:0,1");
}

TEST_F(Tensors, LogSumsOfInfinities) {
  const Buffer x = uploaded<float>({-INFINITY, 1e4F, -INFINITY, -INFINITY, 3, INFINITY});
  const Buffer out(device(), 3 * sizeof(float));
  Kernel(device(), logsumexp({nullptr, DType::f32, {3, 2}}, 1)).run({x, out});
  EXPECT_THAT(downloaded<float>(out), testing::ElementsAre(1e4F, -INFINITY, INFINITY));
}

TEST_F(Tensors, RandomScansAndOrders) {
  for (const char* op : {"argmax", "cumsum", "sort", "topk"})
    bench::test::expect_random_cases_correct("vulkan", op, 6, 4e-5);
}

TEST_F(Tensors, LongLinesAreScannedAndMergedInSeveralLaunches) {
  expect_correct("vulkan", "cumsum/shape:2x30001,30000x2/axis:0,1");
  expect_correct("vulkan", "cumsum/shape:3x20000/axis:1/dtype:f32,bf16");
  expect_correct("vulkan", "argmax/shape:2x30001/axis:1");
  expect_correct("vulkan", "sort/shape:9001x2/axis:0");
  expect_correct("vulkan", "topk/shape:2x12289/axis:1/k:1,100,5000");
}

TEST_F(Tensors, ArgmaxIsTheFirstNanOrTheFirstOfEquals) {
  constexpr int64_t kLength = 9001;
  std::vector<float> x(5 * kLength, -INFINITY);
  x[kLength + 5000] = x[kLength + 8000] = 2;
  x[2 * kLength + 7] = -0.0F;
  x[2 * kLength + 8] = 0;
  x[3 * kLength] = INFINITY;
  x[4 * kLength - 1] = x[4 * kLength + 3] = -NAN;
  x[4 * kLength + 4] = NAN;
  const Buffer out(device(), 5 * sizeof(int64_t));
  Kernel(device(), argmax({nullptr, DType::f32, {5, kLength}}, 1)).run({uploaded(x), out});
  EXPECT_THAT(downloaded<int64_t>(out), testing::ElementsAre(0, 5000, 7, kLength - 1, 3));
}

TEST_F(Tensors, NansSortLastAndZerosBySign) {
  const Buffer x = uploaded<float>({-NAN, 0, INFINITY, -0.0F, 1e-40F, NAN, -INFINITY, 0, -1});
  const ConstView view(nullptr, DType::f32, {9});
  const Buffer out(device(), x.bytes());
  const auto nan = testing::IsNan();
  Kernel(device(), sort(view, 0)).run({x, out});
  const std::vector sorted = downloaded<float>(out);
  EXPECT_THAT(sorted, testing::ElementsAre(-INFINITY, -1, 0, 0, 0, 1e-40F, INFINITY, nan, nan));
  EXPECT_TRUE(std::signbit(sorted[2]) && !std::signbit(sorted[3]));
  Kernel(device(), topk(view, 0, 9)).run({x, out});
  EXPECT_THAT(downloaded<float>(out),
              testing::ElementsAre(nan, nan, INFINITY, 1e-40F, 0, 0, 0, -1, -INFINITY));
}

TEST_F(Tensors, LinesOnMoreGroupsThanOneDispatchTakes) {
  // A workgroup of one thread takes one line.
  constexpr int64_t kLines = 66000;
  std::vector<float> x(8 * kLines);
  x.back() = -1;
  x[x.size() - 3] = 3;
  const ConstView view(nullptr, DType::f32, {kLines, 8});
  const Buffer input = uploaded(x);
  const Buffer out(device(), input.bytes());
  const auto run = [&](const Recipe& recipe) {
    Kernel kernel(device(), recipe, {.workgroup = 1});
    EXPECT_EQ(kernel.plan().launches.front().groups, kLines);
    kernel.run({input, out});
  };
  run(cumsum(view, 1));
  EXPECT_EQ(downloaded<float>(out).back(), 2);
  run(sort(view, 1));
  EXPECT_EQ(downloaded<float>(out).back(), 3);
  run(argmax(view, 1));
  EXPECT_EQ(downloaded<int64_t>(out)[kLines - 1], 5);
}

TEST_F(Tensors, EveryTuning) { expect_tunings_correct("softmax/shape:70x300/perm:1_0/axis:1"); }

}  // namespace
}  // namespace kernels::vulkan
