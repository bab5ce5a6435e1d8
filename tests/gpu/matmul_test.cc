#include "kernels/gpu/matmul.h"

#include <cmath>

#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

using Floats = std::vector<float>;

TEST(Matmul, EveryTileInEveryLayout) {
  expect_tunings_correct("matmul/m:72/n:136/k:40/ta:0,1/tb:0,1/dtype:f32,tf32,bf16");
  expect_tunings_correct("matmul/m:133/n:21/k:37/ta:0,1/tb:0,1/bias:1/dtype:f32,f64,f16");
}

TEST(Matmul, LongPipelinesAndSplitDepths) {
  expect_tunings_correct("matmul/m:8/n:24/k:328/bias:1/act:relu/dtype:f32,f64,f16");
  expect_tunings_correct("matmul/m:16/n:24/k:328/ta:0,1/tb:0,1/dtype:tf32,bf16");
  expect_correct("matmul/m:5/n:3/k:2500/batch:2/tb:1/act:silu/dtype:f32,bf16");
}

TEST(Matmul, Epilogues) {
  expect_correct("matmul/m:20/n:20,23/k:9/batch:2/bias:1/act:relu,gelu,silu/dtype:f32,f64,f16");
}

TEST(Matmul, MoreRowsOfTilesThanABand) { expect_correct("matmul/m:1190/n:70/k:3"); }

TEST(Matmul, Vectors) {
  expect_correct("matmul/m:1/n:1,40,259/k:5,264/tb:0,1/batch:2/bias:1/dtype:f32,f64,bf16");
  expect_correct("matmul/m:72/n:1/k:96/ta:0,1/tb:0,1/bias:1/act:gelu/dtype:f32,f16");
  expect_correct("matmul/m:1/n:1,8/k:70000/tb:0,1");
}

TEST(Matmul, OddLinesAreRealignedForTensorCores) {
  expect_correct("matmul/m:131/n:9/k:259/tb:0,1/batch:2/dtype:f16,tf32");
  expect_correct("matmul/m:9/n:131/k:259/ta:0,1/dtype:bf16");
  on_each_device([](const DeviceInfo& device) {
    const Plan plan = matmul({.m = 131, .n = 9, .k = 259, .dtype = DType::f16}).plan(device);
    EXPECT_EQ(plan.label.ends_with("b realigned"), device.has_tensor_cores()) << plan.label;
  });
}

TEST(Matmul, RandomCases) { expect_random_cases_correct("matmul", 60, 4e-5); }

Floats whole_numbers(int64_t count, int seed) {
  Floats values(count);
  for (int64_t index = 0; index < count; ++index)
    values[index] = (index * index + seed * index) % 7 - 3;
  return values;
}

TEST(Matmul, StridesScalesAndFusionsGiveWhatTheCpuDoes) {
  on_each_device([](const DeviceInfo& device) {
    for (const int64_t m : {1, 19}) {
      for (const Tuning tuning : {Tuning{}, Tuning{.tile = 64, .splits = 2}}) {
        const MatmulSpec spec = {.m = m,
                                 .n = 10,
                                 .k = 70,
                                 .batch = 2,
                                 .transpose_a = true,
                                 .bias = true,
                                 .alpha = 0.5,
                                 .beta = -2,
                                 .a_strides = {.row = 24},
                                 .b_strides = {.row = 12, .batch = 0},
                                 .c_strides = {.row = 32, .batch = 12}};
        const Floats a = whole_numbers(2 * 70 * 24, 1), b = whole_numbers(70 * 12, 2);
        const Floats bias = whole_numbers(10, 3), c = whole_numbers(m * 32, 4);
        Floats expected = c;
        kernels::Matmul(spec).run<float>(a, b, expected, bias);
        const std::array inputs = {uploaded(a), uploaded(b), uploaded(bias), uploaded(c)};
        Buffer out = uploaded(c);
        matmul(spec)
            .plan(device, tuning)
            .run({inputs[0].data(), inputs[1].data(), inputs[2].data(), out.data()});
        EXPECT_EQ(downloaded<float>(out), expected);

        out.fill(0);
        for (size_t index = 0; index < c.size(); ++index)
          expected[index] *= c[index] > 0 && index % 32 < 24 && index % 32 % 12 < 10 ? 1 : 0;
        matmul(spec, {.addend = true, .gate = true})
            .plan(device, tuning)
            .run({inputs[0].data(), inputs[1].data(), inputs[2].data(), inputs[3].data(),
                  inputs[3].data(), out.data()});
        EXPECT_EQ(downloaded<float>(out), expected);
      }
    }
  });
}

TEST(Matmul, AnEmptySumIsTheBias) {
  on_each_device([](const DeviceInfo& device) {
    for (const int64_t m : {0, 1, 2}) {
      const Buffer bias = uploaded(Floats{1, 2});
      const Buffer out(m * 8);
      matmul({.m = m, .n = 2, .k = 0, .bias = true})
          .plan(device)
          .run({nullptr, nullptr, bias.data(), out.data()});
      const Floats rows = {1, 2, 1, 2};
      EXPECT_EQ(downloaded<float>(out), Floats(rows.begin(), rows.begin() + 2 * m));
    }
  });
}

TEST(Matmul, F32KeepsEveryBitAndTf32RoundsToNearest) {
  on_each_device([](const DeviceInfo& device) {
    const float odd = 1 + 0x1p-11F + 0x1p-23F;
    const Buffer a = uploaded(Floats{odd, std::bit_cast<float>(0x7FFFFFFF), -INFINITY});
    const Buffer b = uploaded(Floats{1, 2});
    const Buffer out(6 * sizeof(float));
    for (const bool tf32 : {false, true}) {
      matmul({.m = 3, .n = 2, .k = 1, .allow_tf32 = tf32})
          .plan(device)
          .run({a.data(), b.data(), out.data()});
      const float first = tf32 && device.has_tensor_cores() ? 1 + 0x1p-10F : odd;
      EXPECT_THAT(downloaded<float>(out),
                  testing::ElementsAre(first, 2 * first, testing::IsNan(), testing::IsNan(),
                                       -INFINITY, -INFINITY));
    }
  });
}

TEST(Matmul, LargeProductsGetTheLargeTileAndWrongCallsAReason) {
  on_each_device([](const DeviceInfo& device) {
    for (const DType dtype : {DType::f32, device.has_tensor_cores() ? DType::bf16 : DType::f32}) {
      EXPECT_EQ(matmul({8192, 8192, 8192, 1, dtype}).plan(device).tuning,
                (Tuning{.tile = 128, .splits = 1}));
    }
    EXPECT_EQ(matmul({4096, 8, 512}).plan(device).tuning.tile, 16);
    EXPECT_THAT([] { matmul({.m = -1}); }, fails_with<std::invalid_argument>("negative"));
    EXPECT_THAT([&] { matmul({2, 2, 2}).plan(device, {.tile = 48}); },
                fails_with<std::invalid_argument>("tile is 48"));
    EXPECT_THAT([&] { matmul({2, 2, int64_t{1} << 31}).plan(device); },
                fails_with<BeyondDevice>("2^31"));
    const Buffer any(16);
    EXPECT_THAT(
        [&] {
          matmul({2, 2, 2}).plan(device).run({any.data(), any.data(), any.data(), any.data()});
        },
        fails_with<std::invalid_argument>("takes 3 arguments"));
  });
}

TEST(Matmul, Cublas) {
  expect_peer_correct(
      "cublas",
      "matmul/m:1,97/n:131/k:64/ta:0,1/tb:0,1/bias:1/act:none,relu,gelu/dtype:f32,tf32,f64,bf16");
  expect_peer_random_cases_correct("cublas", "matmul", 20);
}

}  // namespace
}  // namespace kernels::gpu
