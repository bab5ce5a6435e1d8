// Every tensor operation against its reference.
#include "tests/support/cases.h"

#include <gtest/gtest.h>

#include "benchmarks/harness/spec.h"
#include "tests/support/command.h"

#include <format>

namespace bench::test {
namespace {

std::vector<std::string> tensor_ops() {
  std::vector<std::string> ops;
  for (const Workload* workload : workloads()) {
    if (workload->family == "tensor") ops.push_back(workload->op);
  }
  return ops;
}

TEST(TensorCases, NativeOnRandomCases) {
  for (const std::string& op : tensor_ops())
    expect_random_cases_correct("native", op, find_workload(op)->keys.size() > 3 ? 60 : 12, 4e-5);
}

TEST(TensorCases, NativeOnLengthsAroundEveryTile) {
  std::string shapes;
  for (const int length : {1, 2, 3, 4, 5, 15, 16, 17, 47, 64, 65, 130, 257, 600}) {
    for (const int lines : {1, 3, 4, 7, 16, 37})
      shapes += std::format("{0}x{1},{1}x{0},5x{0}x{1},", lines, length);
  }
  shapes += "2x4100,4100x2,2x256x3,3x2100,9x8200";
  for (const std::string op : {"sum", "argmax", "softmax", "logsumexp", "cumsum"}) {
    expect_correct("native", std::format("{}/axis:1/dtype:f32,f64,bf16/shape:{}", op, shapes));
  }
  expect_correct("native", "cumsum/axis:0/dtype:f32,f64/shape:3x348,1100x190");
  expect_correct("native", "sort/axis:1/dtype:f32,f64/shape:" + shapes);
  expect_correct("native", "transpose/dtype:f32,f64,f16/shape:" + shapes);
  expect_correct(
      "native",
      "topk/shape:1x5000,3x700,20x700,20x700x3,1x700x20/axis:1/k:1,5,16,17,300,700/dtype:f32,f64");
}

TEST(TensorCases, NativeOnEveryPermutationAndBroadcast) {
  const std::string perms = "0_1_2,0_2_1,1_0_2,1_2_0,2_0_1,2_1_0";
  expect_correct("native",
                 "add/shape:35x35x35/shape_b:35x35x35,1x35x35,35x1x35,35x1x1,1x1x1/perm:" + perms +
                     "/perm_b:" + perms);
  expect_correct("native", "mul/shape:3x1x70,1x1x70/shape_b:9x1,1,3x9x70/dtype:f32,f16");
  expect_correct("native",
                 "sum/shape:19x3x70/axis:all,0,1,2,0_1,2_0,1_2/dtype:f32,f16/perm:" + perms);
  for (const std::string op : {"argmax", "softmax", "topk/k:2"})
    expect_correct("native", std::format("{}/shape:19x3x70/axis:0,1,2/perm:{}", op, perms));
}

TEST(TensorCases, NativeWhenItWritesAroundTheCaches) {
  const int64_t rows = kernels::caches().l3 / 5 / 1024;
  if (rows > 20000) GTEST_SKIP() << "the last cache is too large for a quick test";
  for (const char* op :
       {"relu", "add/shape_b:1", "cumsum/axis:0", "cumsum/axis:1", "transpose", "concat/axis:0"}) {
    expect_correct("native", std::format("{}/shape:{}x1024", op, rows));
  }
  expect_correct("native", std::format("concat/axis:1/shape:{}x64", rows * 8));
  expect_correct("native", std::format("cumsum/axis:0/shape:{}x2100", rows / 2));
}

class TensorPeer : public testing::TestWithParam<std::string> {};

TEST_P(TensorPeer, IsRightOnRandomCases) {
  const Outcome outcome =
      shell("kernels_bench --check --ops=tensor --backends=" + GetParam() +
            " --cases=/dev/stdin <<'END'\n" +
            [] {
              std::string text;
              Random random(3);
              for (const std::string& op : tensor_ops()) {
                for (int count = 0; count < 8; ++count)
                  text += draw_case(*find_workload(op), random, 1e-7, 4e-5).name + "\n";
              }
              return text;
            }() +
            "END\n");
  if (outcome.err.find("is unavailable") != std::string::npos) GTEST_SKIP() << outcome.err;
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

INSTANTIATE_TEST_SUITE_P(Each, TensorPeer, testing::Values("scalar", "eigen", "onednn"),
                         [](const auto& test) { return test.param; });

TEST(TensorCases, ConcatOfShortRowsStaysInsideItsArrays) {
  expect_correct("native", "concat/axis:1/shape:37x1,37x4,37x9/shape_b:37x1,37x3/dtype:f16,f32");
  expect_correct("native", "concat/axis:1/shape:400001x1/dtype:f16");
}

TEST(TensorCases, AnImpossibleCaseShowsItsShapes) {
  const auto rejected = [](const std::string& spec, const std::string& cause) {
    expect_rejected("kernels_bench --case=" + spec, cause);
  };
  rejected("add/shape:2x3/shape_b:4x3", "shapes 2x3 and 4x3 don't broadcast");
  rejected("softmax/shape:2x3/axis:2", "axis 2 is out of range for shape 2x3");
  rejected("sort/shape:2x3/axis:-1", "axis -1 is out of range for shape 2x3");
  rejected("sum/shape:2x3/axis:1_1", "given twice");
  rejected("relu/shape:2x3/perm:0_0", "perm must name each axis of shape 2x3 once");
  rejected("topk/shape:2x3/perm:1_0/axis:1/k:3", "k:3 is beyond axis 1 of shape 3x2");
  rejected("concat/shape:2x3/shape_b:3x4/axis:1", "shapes 2x3 and 3x4 differ outside axis 1");
  rejected("transpose/shape:5", "fewer than two axes");
}

}  // namespace
}  // namespace bench::test
