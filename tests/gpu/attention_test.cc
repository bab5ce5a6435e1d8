#include "kernels/gpu/attention.h"

#include <cmath>

#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

using Floats = std::vector<float>;

template <class T>
Floats attend(const Plan& plan, const Floats& q, const Floats& k, const Floats& v) {
  const auto stored = [](const Floats& values) {
    std::vector<T> rounded(values.size());
    std::ranges::transform(values, rounded.begin(), [](float value) { return T(value); });
    return uploaded(rounded);
  };
  const std::array buffers = {stored(q), stored(k), stored(v), Buffer(q.size() * sizeof(T))};
  plan.run({buffers[0].data(), buffers[1].data(), buffers[2].data(), buffers[3].data()});
  const std::vector<T> output = downloaded<T>(buffers[3]);
  return {output.begin(), output.end()};
}

template <class Test>
void in_each_type(const Test& test) {
  on_each_device([&](const DeviceInfo& device) {
    test(device, float{});
    test(device, Float16{});
    test(device, BFloat16{});
  });
}

TEST(Attention, PrefillAtEveryHeadSize) {
  expect_correct("attn/b:1/h:1/s:70/sq:40/d:24,80,128,136/dtype:f32,bf16");
  expect_correct("attn/b:1/h:1/s:35/d:19,261/causal:1/dtype:f16");
}

TEST(Attention, CausalTilesAndGroupedHeads) {
  expect_correct("attn/b:1/h:2/hkv:1/s:140/d:8/causal:1/dtype:f32,f16");
  expect_correct("attn/b:2/h:3/hkv:1/s:30/sq:50/d:16/causal:1/dtype:bf16");
}

TEST(Attention, Decode) {
  expect_correct("attn/b:1/h:6/hkv:2/sq:1/s:1,150/d:40,128,200/dtype:f32,f16");
  expect_correct("attn/b:1/h:1/sq:1/s:2100/d:7/dtype:f32,bf16");
}

TEST(Attention, EveryTuning) {
  expect_tunings_correct("attn/b:1/h:4/hkv:1/sq:5/s:260/d:8/causal:1/dtype:f32,bf16");
}

TEST(Attention, RandomCases) { expect_random_cases_correct("attn", 30, 3e-5); }

TEST(LinearAttention, Chunks) {
  expect_tunings_correct("attn_linear/b:1/h:2/s:200/d:8/causal:0,1/dtype:f16");
  expect_correct("attn_linear/b:1/h:1/s:135/d:21/causal:0,1/dtype:f32,bf16");
}

TEST(LinearAttention, WideHeads) {
  expect_correct("attn_linear/b:1/h:1/s:20/d:128,130,200/causal:0,1/dtype:bf16");
  expect_tunings_correct("attn_linear/b:1/h:1/s:70/d:100/causal:1");
}

TEST(LinearAttention, RandomCases) { expect_random_cases_correct("attn_linear", 15, 5e-5); }

/// With equal weights and value i at key i, the mean of n keys is (n − 1) / 2. The last key's
/// value has a NaN, the one before has an infinity, and the last key itself is NaN.
struct Spoiled {
  static constexpr int kKeys = 90;
  Floats k = Floats(4 * kKeys, 1);
  Floats v = Floats(4 * kKeys);

  Spoiled() {
    for (int index = 0; index < 4 * kKeys; ++index) v[index] = index >> 2;
    k.back() = v.back() = NAN;
    v[4 * (kKeys - 2)] = INFINITY;
  }

  static void expect_no_leak(const Floats& output) {
    const int64_t queries = std::ssize(output) / 4;
    for (int64_t index = 0; index < 4 * queries; ++index) {
      const int64_t seen = kKeys - queries + 1 + index / 4;
      if (seen == kKeys || (seen == kKeys - 1 && index % 4 == 0)) {
        EXPECT_FALSE(std::isfinite(output[index])) << index;
      } else {
        ASSERT_NEAR(output[index], std::max<int64_t>(seen - 1, 0) / 2.0, 0.01) << index;
      }
    }
  }
};

TEST(Attention, HiddenNansDoNotLeakAndBlindQueriesGiveZeros) {
  in_each_type([]<class T>(const DeviceInfo& device, T /*zero*/) {
    const Spoiled in;
    for (const auto& [queries, tuning] :
         {std::pair(100, Tuning{.splits = 1}), std::pair(5, Tuning{.splits = 2})}) {
      const Recipe recipe = attention({.queries = queries,
                                       .keys = Spoiled::kKeys,
                                       .head_size = 4,
                                       .dtype = dtype_of<T>(),
                                       .causal = true});
      Spoiled::expect_no_leak(
          attend<T>(recipe.plan(device, tuning), Floats(4 * queries, 1), in.k, in.v));
    }
  });
}

TEST(LinearAttention, LaterNansDoNotLeak) {
  in_each_type([]<class T>(const DeviceInfo& device, T /*zero*/) {
    const Spoiled in;
    const Recipe recipe = linear_attention(
        {.length = Spoiled::kKeys, .head_size = 4, .dtype = dtype_of<T>(), .causal = true});
    Spoiled::expect_no_leak(
        attend<T>(recipe.plan(device, {.tile = 64}), Floats(in.k.size(), 1), in.k, in.v));
  });
}

TEST(LinearAttention, FeaturesFarBelowTheRangeOfF16StillCount) {
  in_each_type([]<class T>(const DeviceInfo& device, T /*zero*/) {
    const Plan plan =
        linear_attention({.length = 2, .head_size = 1, .dtype = dtype_of<T>()}).plan(device);
    EXPECT_THAT(attend<T>(plan, {-30, -200}, {-30, -30}, {1, 2}),
                testing::Pointwise(testing::FloatNear(2e-3), Floats{1.5, 0}));
  });
}

TEST(Attention, HugeLogitsPickOneValue) {
  in_each_type([]<class T>(const DeviceInfo& device, T /*zero*/) {
    Floats k(150, -1e4);
    Floats v(150, 1);
    k[77] = 1e4;
    v[77] = 5;
    const Recipe recipe =
        attention({.queries = 2, .keys = 150, .head_size = 1, .dtype = dtype_of<T>()});
    for (const int splits : {1, 3})
      EXPECT_THAT(attend<T>(recipe.plan(device, {.splits = splits}), {1, 6e4}, k, v),
                  testing::Each(5));
  });
}

TEST(Attention, OnePlanServesCachesOfEveryLength) {
  // The weights are equal, and value i is i.
  constexpr int kRoom = 200;
  const std::vector<int32_t> lengths = {-5, 1, 70, 199, 900};
  Floats values(5 * kRoom, NAN);
  Floats expected;
  for (int item = 0; item < 5; ++item) {
    const int used = std::clamp(lengths[item], 0, kRoom);
    for (int key = 0; key < used; ++key) values[item * kRoom + key] = key;
    for (const int seen : {used - 1, used, used - 1, used})
      expected.push_back(std::max(seen - 1, 0) / 2.F);
  }
  on_each_device([&](const DeviceInfo& device) {
    const std::array inputs = {uploaded(Floats(20)), uploaded(values), uploaded(lengths)};
    const Recipe recipe = attention({.batch = 5,
                                     .heads = 2,
                                     .kv_heads = 1,
                                     .queries = 2,
                                     .keys = kRoom,
                                     .head_size = 1,
                                     .causal = true},
                                    true);
    for (const Tuning tuning : {Tuning{.splits = 3}, Tuning{.tile = 128, .splits = 1}}) {
      const Buffer output(20 * sizeof(float));
      recipe.plan(device, tuning)
          .run({inputs[0].data(), inputs[1].data(), inputs[1].data(), inputs[2].data(),
                output.data()});
      EXPECT_THAT(downloaded<float>(output),
                  testing::Pointwise(testing::FloatNear(1e-4), expected));
    }
  });
}

TEST(Attention, TheScaleMayBeGiven) {
  on_each_device([](const DeviceInfo& device) {
    const Plan plan = attention({.queries = 1, .keys = 2, .head_size = 1, .scale = 2}).plan(device);
    EXPECT_NEAR(attend<float>(plan, {0.5}, {0, std::log(3.F)}, {4, 8})[0], 7, 1e-5);
  });
}

TEST(Attention, WrongCallsGetAReason) {
  using Invalid = std::invalid_argument;
  EXPECT_THAT([] { attention({.heads = 3, .kv_heads = 2, .head_size = 1}); },
              fails_with<Invalid>("multiple of kv_heads"));
  EXPECT_THAT([] { linear_attention({.head_size = 1, .dtype = DType::f64}); },
              fails_with<Invalid>("dtype is f64"));
  on_each_device([](const DeviceInfo& device) {
    EXPECT_THAT([&] { linear_attention({.head_size = 1}).plan(device, {.tile = 96}); },
                fails_with<Invalid>("tile is 96"));
  });
}

TEST(Attention, Cudnn) {
  expect_peer_correct("cudnn",
                      "attn/b:2/h:8/hkv:2,8/s:256/sq:1,128,256/d:64,128/causal:0,1/dtype:f16,bf16");
}

}  // namespace
}  // namespace kernels::gpu
