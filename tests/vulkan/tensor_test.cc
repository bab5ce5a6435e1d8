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

TEST_F(Tensors, EveryTuning) { expect_tunings_correct("softmax/shape:70x300/perm:1_0/axis:1"); }

}  // namespace
}  // namespace kernels::vulkan
