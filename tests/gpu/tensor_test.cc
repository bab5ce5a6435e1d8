#include "kernels/gpu/tensor.h"

#include <cmath>
#include <numeric>

#include "benchmarks/workloads/tensor.h"
#include "kernels/gpu/tensor_map.h"
#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

constexpr float kInf = INFINITY;

ConstView floats(const Shape& shape) { return {nullptr, DType::f32, shape}; }

TEST(Tensors, EveryUnaryFunction) {
  for (const std::string_view name : bench::kUnaryNames)
    expect_correct(std::string(name) + "/shape:1031/dtype:f32,f64,bf16");
}

TEST(Tensors, EveryAccess) {
  expect_correct("add/shape:5x36x40/perm:0_1_2,2_1_0,1_0_2,0_2_1/dtype:f32,f16");
  expect_correct(
      "mul/shape:9x35x35/perm:0_2_1/shape_b:9x35x35,9x1x35,9x1x1/perm_b:0_2_1/dtype:f64");
  expect_correct("add/shape:7x131/shape_b:131,7x1/dtype:f32,bf16");
  expect_correct("transpose/shape:3x70x33,900x3,2x900,50x3x3/dtype:f32,f16");
  expect_correct("gelu/shape:40x50,3x5/perm:1_0/dtype:f32,f64,f16");
  expect_correct("concat/shape:6x5x33/shape_b:6x5x1,6x5x70/axis:2");
}

TEST(Tensors, RandomElementwise) {
  for (const char* op : {"add", "silu", "transpose", "concat"}) expect_random_cases_correct(op, 20);
}

TEST(Tensors, RandomReductions) {
  for (const char* op : {"sum", "argmax", "logsumexp", "cross_entropy"})
    expect_random_cases_correct(op, 25, 4e-6);
}

TEST(Tensors, RandomSoftmaxAndCumsum) {
  for (const char* op : {"softmax", "cumsum"}) expect_random_cases_correct(op, 25);
}

TEST(Tensors, RandomOrderings) {
  for (const char* op : {"sort", "topk"}) expect_random_cases_correct(op, 20, 1e-4);
}

TEST(Tensors, LongLinesAreSplit) {
  expect_correct("sum/shape:3x9001x3/axis:all,1,0_2/dtype:f32,f16");
  for (const char* op : {"softmax", "argmax", "logsumexp", "cumsum"})
    expect_correct(std::string(op) + "/shape:2x21001,701x36,1101x9/axis:0,1/dtype:f32");
  expect_correct("softmax/shape:1300x16/axis:0/dtype:f64,bf16");
  expect_correct("cross_entropy/shape:2x21001,1500x7/perm:0_1,1_0/dtype:f16");
}

TEST(Tensors, ChainsOfSeveralLevels) {
  expect_correct("cumsum/shape:8500x32/axis:0");
  on_each_device([](const DeviceInfo& device) {
    // Teams of 8 threads with 8 places each: 70 tiles are three levels.
    const Shape shape{70 * 64 - 3, 32};
    const auto sums =
        result_of<float>(cumsum(floats(shape), 0).plan(device, Tuning{.workgroup = 64}),
                         std::vector<float>(shape.elements(), 1), shape.elements());
    for (int64_t index = 0; index < shape.elements(); ++index)
      ASSERT_EQ(sums[index], index / 32 + 1);
  });
}

TEST(Tensors, LongLinesAreMerged) {
  expect_correct("sort/shape:2x13001/axis:1/dtype:f32,f64");
  expect_correct("sort/shape:8200x2,100x50,1x7/axis:0");
  expect_correct("topk/shape:17001/axis:0/k:1,7,1500,9000");
}

TEST(Tensors, EveryTuning) {
  expect_tunings_correct("add/shape:70x90/perm:0_1,1_0");
  expect_tunings_correct("softmax/shape:3x4500,300x20/axis:0,1");
  expect_tunings_correct("cumsum/shape:5000/axis:0");
  expect_tunings_correct("topk/shape:5000/axis:0/k:200/dtype:f64");
}

TEST(Tensors, NanIsGreatestAndTiesGoFirst) {
  on_each_device([](const DeviceInfo& device) {
    constexpr int kLength = 8301;
    const Plan rows = argmax(floats({kLength}), 0).plan(device, Tuning{.splits = 3});
    const Plan columns = argmax(floats({kLength / 3, 3}), 0).plan(device, Tuning{.splits = 3});
    for (const int at : {0, 4095, kLength - 3}) {
      for (const float greatest : {NAN, -NAN, kInf, -0.F}) {
        std::vector<float> x(kLength, -1);
        x[at] = greatest;
        std::fill(x.begin() + at + 1, x.end(), greatest == 0 ? 0 : greatest);
        EXPECT_THAT(result_of<int64_t>(rows, x, 1), ElementsAre(at));
        EXPECT_THAT(result_of<int64_t>(columns, x, 3), Each(at / 3));
      }
    }
    EXPECT_THAT(result_of<int64_t>(rows, std::vector(kLength, -kInf), 1), ElementsAre(0));
  });
}

TEST(Tensors, OrderOfNanAndZeros) {
  on_each_device([](const DeviceInfo& device) {
    const std::vector<float> x = {-NAN, 0.F, kInf, -0.F, -kInf, 1, NAN};
    const auto sorted = result_of<float>(sort(floats({7}), 0).plan(device), x, 7);
    EXPECT_THAT(sorted, ElementsAre(-kInf, 0, 0, 1, kInf, IsNan(), IsNan()));
    EXPECT_TRUE(std::signbit(sorted[1]) && !std::signbit(sorted[2]));
    EXPECT_THAT(result_of<float>(topk(floats({7}), 0, 7).plan(device), x, 7),
                ElementsAre(IsNan(), IsNan(), kInf, 1, 0, 0, -kInf));
  });
}

TEST(Tensors, InfinitiesAndLargeLogits) {
  on_each_device([](const DeviceInfo& device) {
    const std::vector<float> x = {-kInf, 1e4F, -kInf, -kInf, 3, kInf, -1e4F, -1e4F, NAN, 1};
    EXPECT_THAT(result_of<float>(logsumexp(floats({5, 2}), 1).plan(device), x, 5),
                ElementsAre(1e4F, -kInf, kInf, testing::FloatEq(-1e4F + std::log(2.F)), IsNan()));
    EXPECT_THAT(
        result_of<float>(softmax(floats({5, 2}), 1).plan(device), x, 10),
        ElementsAre(0, 1, IsNan(), IsNan(), IsNan(), IsNan(), 0.5F, 0.5F, IsNan(), IsNan()));
    EXPECT_THAT(
        result_of<float>(cumsum(floats({3}), 0).plan(device), std::vector{1.F, kInf, NAN}, 3),
        ElementsAre(1, kInf, IsNan()));
  });
}

TEST(Tensors, FunctionsAgreeWithTheCpuAtTheExtremes) {
  std::vector<float> x = {0.F, -0.F, kInf, -kInf, NAN, 1e-30F, 25, -25, 80, -80, 3e38F, -3e38F};
  const Shape shape{std::ssize(x)};
  on_each_device([&](const DeviceInfo& device) {
    for (int kind = 0; kind <= static_cast<int>(Unary::step); ++kind) {
      const UnaryFunction function{static_cast<Unary>(kind), 0.5};
      std::vector<float> expected(x.size());
      kernels::apply(function, {x.data(), shape}, {expected.data(), shape});
      const auto found = result_of<float>(apply(function, floats(shape)).plan(device), x, shape[0]);
      for (size_t index = 0; index < x.size(); ++index) {
        const float bound =
            std::isfinite(expected[index])
                ? 1e-6F * std::abs(function.kind == Unary::gelu ? x[index] : expected[index])
                : 0;
        EXPECT_THAT(found[index], testing::NanSensitiveFloatNear(expected[index], bound))
            << kind << " of " << x[index];
      }
    }
  });
}

TEST(Tensors, TwentyMillionOnes) {
  on_each_device([](const DeviceInfo& device) {
    const ConstView ones(nullptr, DType::f32, {20'000'000, 2}, {0, 1});
    if (is_emulated() && device.warp_size == 64) return;  // the same sums, in another second
    EXPECT_THAT(result_of<float>(sum(ones, {0}).plan(device), std::vector{1.F, 1.F}, 2),
                Each(2e7F));
  });
}

TEST(Tensors, ViewsBeyondThirtyTwoBitsAreCutUp) {
  on_each_device([](const DeviceInfo& /*device*/) {
    std::vector<int64_t> x(60 * 70);
    std::iota(x.begin(), x.end(), int64_t{0x7FF0} << 48);  // NaNs, to a double
    const Buffer in = uploaded(x);
    const Buffer out(in.bytes());
    const ConstView backwards(nullptr, DType::i64, {70, 60}, {-1, 70});
    const tensors::Map map("copy", {}, backwards, nullptr, tensors::dense(DType::i64, {70, 60}), 64,
                           1500);
    map(in.data<int64_t>() + 69, nullptr, out.data(), {});
    const auto found = downloaded<int64_t>(out);
    for (int index = 0; index < 60 * 70; ++index)
      ASSERT_EQ(found[index], x[index % 60 * 70 + 69 - index / 60]);
  });
}

TEST(Tensors, EmptyInputsAndBadTargets) {
  on_each_device([](const DeviceInfo& device) {
    const std::vector<float> none;
    EXPECT_THAT(result_of<float>(sum(floats({0, 2}), {0}).plan(device), none, 2),
                ElementsAre(0, 0));
    for (const Recipe& recipe :
         {copy(floats({3, 0})), softmax(floats({3, 0}), 1), sort(floats({0, 3}), 1)})
      result_of<float>(recipe.plan(device), none, 0);
    const Buffer logits = uploaded<float>({1, 2});
    const Buffer targets = uploaded<int64_t>({2});
    const Buffer loss = uploaded<float>({0});
    cross_entropy(floats({1, 2})).plan(device).run({logits.data(), targets.data(), loss.data()});
    EXPECT_THAT(downloaded<float>(loss), ElementsAre(IsNan()));
  });
}

TEST(Tensors, WrongCallsNameTheirCause) {
  using Refusal = std::invalid_argument;
  EXPECT_THAT([] { softmax(floats({2, 3}), 2); }, fails_with<Refusal>("axis 2 is out of range"));
  EXPECT_THAT([] { sum(floats({2, 3}), {1, 1}); }, fails_with<Refusal>("given twice"));
  EXPECT_THAT([] { argmax(floats({2, 0}), 1); }, fails_with<Refusal>("empty lines"));
  EXPECT_THAT([] { topk(floats({2, 3}), 1, 4); }, fails_with<Refusal>("k is 4"));
  EXPECT_THAT([] { sort({nullptr, DType::f16, {3}}, 0); }, fails_with<Refusal>("f16"));
  EXPECT_THAT([] { concat(floats({2, 3}), floats({3, 3}), 1); }, fails_with<Refusal>("differ"));
  EXPECT_THAT([] { apply(Binary::add, floats({2}), floats({3})); },
              fails_with<Refusal>("broadcast"));
  EXPECT_THAT([] { copy(floats({9})).plan({}, Tuning{.workgroup = 48}); },
              fails_with<Refusal>("workgroup is 48"));
  EXPECT_THAT([] { copy(floats({9})).plan(DeviceInfo()).run({nullptr}); },
              fails_with<Refusal>("2 arguments"));
}

TEST(Tensors, Cub) {
  for (const std::string op : {"sum", "argmax", "cumsum", "sort"})
    expect_peer_correct("cub", op + "/shape:1x100000,3x50000,100x999,1000x33/axis:1/dtype:f32,f64");
}

}  // namespace
}  // namespace kernels::gpu
