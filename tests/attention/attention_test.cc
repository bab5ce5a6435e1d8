#include "kernels/attention/attention.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "benchmarks/api/random.h"
#include "kernels/core/threads.h"
#include "tests/support/cases.h"
#include "tests/support/command.h"
#include "tests/support/refusal.h"

namespace kernels {
namespace {

using bench::test::every_execution;
using bench::test::expect_correct;
using bench::test::expect_random_cases_correct;
using bench::test::refuses;
using testing::FloatNear;
using testing::Pointwise;

template <class T = float>
std::vector<T> uniform(int64_t count, uint64_t seed) {
  bench::Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = T(static_cast<float>(random.uniform(-1, 1)));
  return values;
}

TEST(Attention, MatchesTheReferenceOnRandomCases) {
  expect_random_cases_correct("native", "attn", 80);
}

TEST(Attention, MatchesTheReferenceAroundTilesAndBlocks) {
  expect_correct("native",
                 "attn/b:1/h:2/hkv:1/s:1,33,211/sq:1,2,7,33,150/d:1,17/causal:0,1/dtype:f32,bf16");
  expect_correct("native", "attn/b:1/h:1/s:600/d:24/causal:1/dtype:f32,f16,bf16");
}

TEST(Attention, MatchesTheReferenceWhenTheCacheIsSplit) {
  EXPECT_EQ(Attention({.heads = 4, .kv_heads = 1, .queries = 1, .keys = 3001, .head_size = 72},
                      {.threads = 3})
                .path(),
            "decode, keys in 3 parts");
  expect_correct("native",
                 "attn/b:1/h:1,4,5,16/hkv:1/s:3001/sq:1,3/d:72/causal:1/dtype:f32,f16,bf16");
}

TEST(Attention, BothMethodsAgreeOnAnyShape) {
  bench::Random random(5);
  for (int round = 0; round < 60; ++round) {
    const AttentionSpec spec{.heads = random.pick({1, 6}),
                             .kv_heads = 1,
                             .queries = random.size(1, 90),
                             .keys = random.size(1, 700),
                             .head_size = random.size(1, 140),
                             .causal = random.chance(0.5)};
    const auto q = uniform(spec.heads * *spec.queries * spec.head_size, 1);
    const auto k = uniform(spec.keys * spec.head_size, 2);
    const auto v = uniform(spec.keys * spec.head_size, 3);
    for (const Execution execution : every_execution()) {
      std::vector<float> flash(q.size(), NAN), decode(q.size(), NAN);
      Attention(spec, AttentionMethod::flash, execution).run<float>(q, k, v, flash);
      Attention plan(spec, AttentionMethod::decode, execution);
      plan.run<float>(q, k, v, decode);
      ASSERT_TRUE(plan.path().starts_with("decode"));
      ASSERT_TRUE(std::ranges::equal(flash, decode, [](float left, float right) {
        return std::abs(left - right) < 1e-5;
      })) << round;
    }
  }
}

TEST(Attention, IsRightWhenItsPlanIsMeasured) {
  bench::test::expect_measured_correct("attn/b:1/h:4/hkv:2/s:9,200/sq:5/d:48/causal:1");
}

TEST(LinearAttention, TakesAShortSequencePairwise) {
  EXPECT_EQ(LinearAttention({.length = 40, .head_size = 96}, {.threads = 1}).path(), "pairwise");
  EXPECT_EQ(LinearAttention({.length = 400, .head_size = 96}, {.threads = 1}).path(), "two passes");
  expect_correct("native", "attn_linear/b:1/h:3/s:1,16,49,70/d:100/causal:0,1/dtype:f32,f16");
}

TEST(LinearAttention, MatchesTheReference) {
  expect_random_cases_correct("native", "attn_linear", 40);
  expect_correct("native", "attn_linear/b:1/h:1,2/s:1,15,17,500/d:1,37/causal:0,1/dtype:f32,bf16");
}

TEST(Attention, AQueryThatSeesNoKeyGivesZeros) {
  constexpr int64_t kSize = 8;
  const std::vector<float> kv = uniform(kSize, 1);
  for (const Execution execution : every_execution()) {
    for (const int64_t queries : {3, 300}) {
      std::vector<float> out(queries * kSize, NAN), expected(out.size());
      std::ranges::copy(kv, expected.end() - kSize);
      Attention({.queries = queries, .keys = 1, .head_size = kSize, .causal = true}, execution)
          .run<float>(uniform(queries * kSize, 2), kv, kv, out);
      EXPECT_EQ(out, expected);
    }
  }
}

/// Spoils the last key or value of a causal head, and expects only the last row to notice.
template <class T, class Plan>
void expect_no_leak(Plan plan, int64_t queries, int64_t keys, int64_t size) {
  const std::vector<T> q = uniform<T>(queries * size, 1);
  std::array kv = {uniform<T>(keys * size, 2), uniform<T>(keys * size, 3)};
  const auto attend = [&] {
    std::vector<T> out(q.size());
    plan.template run<T>(q, kv[0], kv[1], out);
    return std::vector<float>(out.begin(), out.end());
  };
  const std::vector<float> clean = attend();
  for (std::vector<T>& spoiled : kv) {
    const T kept = std::exchange(spoiled.back(), T(NAN));
    const std::vector<float> out = attend();
    spoiled.back() = kept;
    EXPECT_TRUE(std::isnan(out.back()));
    for (size_t index = 0; index < out.size() - size; ++index) {
      ASSERT_NEAR(out[index], clean[index], sizeof(T) == 2 ? 1e-2 : 1e-5) << index;
    }
  }
}

TEST(Attention, ANanInAHiddenKeyOrValueDoesNotLeak) {
  for (const Execution execution : every_execution()) {
    for (const int64_t queries : {2, 70}) {
      AttentionSpec spec{.queries = queries, .keys = 700, .head_size = 32, .causal = true};
      expect_no_leak<float>(Attention(spec, execution), queries, 700, 32);
      spec.dtype = DType::bf16;
      expect_no_leak<BFloat16>(Attention(spec, execution), queries, 700, 32);
    }
    expect_no_leak<float>(
        LinearAttention({.length = 300, .head_size = 32, .causal = true}, execution), 300, 300, 32);
    expect_no_leak<float>(
        LinearAttention({.length = 30, .head_size = 64, .causal = true}, execution), 30, 30, 64);
  }
}

TEST(Attention, HugeLogitsPickTheGreatest) {
  constexpr int64_t kKeys = 1500;
  // The keys rise from −1 to 1, so a positive query takes the last value and a negative the first.
  std::vector<float> k(kKeys);
  for (int64_t key = 0; key < kKeys; ++key)
    k[key] = key == 0 ? -1 : key == kKeys - 1 ? 1 : 0.5F * key / kKeys;
  const std::vector<float> v = uniform(kKeys, 1);
  for (const Execution execution : every_execution()) {
    for (const int64_t queries : {1, 40}) {
      for (const float logit : {1e4F, -1e4F, 1e30F}) {
        std::vector<float> out(queries);
        Attention({.queries = queries, .keys = kKeys, .head_size = 1}, execution)
            .run<float>(std::vector(queries, logit), k, v, out);
        EXPECT_EQ(out, std::vector(queries, logit > 0 ? v.back() : v.front()));
      }
    }
  }
}

TEST(Attention, ScaleAndUsedKeysApply) {
  // With two of the three keys, the weights are 1 and e^(2 · ln 3 / 2) = 3.
  const std::vector<float> q = {std::log(3.F) / 2}, k = {0, 1, NAN}, v = {4, 8, NAN};
  std::vector<float> out(1);
  Attention plan({.queries = 1, .keys = 3, .head_size = 1, .scale = 2});
  plan.run<float>(q, k, v, out, 2);
  EXPECT_NEAR(out[0], 7, 1e-5);
  plan.run<float>(q, k, v, out, 0);
  EXPECT_EQ(out[0], 0);
}

TEST(Attention, ScratchDoesNotGrowWithTheSequence) {
  const auto scratch = [](int64_t length) {
    return std::pair(
        Attention({.heads = 8, .keys = length, .head_size = 128, .causal = true}, {.threads = 2})
            .scratch_bytes(),
        LinearAttention({.heads = 8, .length = length, .head_size = 128}, {.threads = 2})
            .scratch_bytes());
  };
  EXPECT_EQ(scratch(32768), scratch(4096));
  EXPECT_LT(scratch(32768).first, 2 << 20);
}

TEST(Attention, IsRightInsideACallersParallelRegion) {
  const std::vector<float> x = uniform(2000 * 16, 1);
  const auto attend = [&](int threads) {
    std::vector<float> out(x.size() + 16);
    LinearAttention({.length = 2000, .head_size = 16}, {threads})
        .run<float>(x, x, x, std::span(out).subspan(16));
    Attention({.queries = 1, .keys = 2000, .head_size = 16}, {threads})
        .run<float>(std::span(x).first(16), x, x, std::span(out).first(16));
    return out;
  };
  std::array<std::vector<float>, 2> results;
  parallel_for(2, 2, [&](int64_t index, int /*thread*/) { results[index] = attend(4); });
  EXPECT_THAT(results[1], Pointwise(FloatNear(1e-5), attend(1)));
}

TEST(Attention, RefusesWrongCalls) {
  const auto planning = [](const AttentionSpec& spec) { return [=] { Attention plan(spec); }; };
  EXPECT_THAT(planning({.heads = 6, .kv_heads = 4, .keys = 1, .head_size = 1}),
              refuses("heads (6) must be a positive multiple of kv_heads (4)"));
  EXPECT_THAT(planning({.keys = 1}), refuses("head_size is 0"));
  EXPECT_THAT(planning({.keys = -1, .head_size = 1}), refuses("none may be negative"));
  EXPECT_THAT(planning({.keys = 1, .head_size = 1, .dtype = DType::f64}), refuses("dtype is f64"));
  EXPECT_THAT(planning({.keys = 1, .head_size = 1, .scale = -1}), refuses("scale is -1"));
  EXPECT_THAT(planning({.batch = 1L << 40, .keys = 1L << 40, .head_size = 1}),
              refuses("too large"));

  std::vector<float> x(4), y(3);
  Attention plan({.keys = 2, .head_size = 2});
  EXPECT_THAT([&] { plan.run<float>(x, x, y, x); }, refuses("v has 3 elements, but needs 4"));
  EXPECT_THAT([&] { plan.run<float>(x, x, x, x, 3); }, refuses("used_keys is 3"));
  EXPECT_THAT([] { LinearAttention({.length = 1, .head_size = 1}).run<Float16>({}, {}, {}, {}); },
              refuses("the plan is for f32"));
}

TEST(Attention, AnImpossibleCaseNamesItsKeys) {
  bench::test::expect_rejected("kernels_bench --case=attn/b:1/h:6/hkv:4/s:1/d:1",
                               "h (6) must be a multiple of hkv (4)");
}

class AttentionPeer : public testing::TestWithParam<const char*> {};

TEST_P(AttentionPeer, MatchesTheReference) {
  expect_random_cases_correct(GetParam(), "attn", 15);
  expect_random_cases_correct(GetParam(), "attn_linear", 10);
  expect_correct(GetParam(), "attn/b:1/h:4/hkv:2/s:300/sq:1,280,310/d:16/causal:1");
}

INSTANTIATE_TEST_SUITE_P(, AttentionPeer, testing::Values("eigen", "openblas", "onednn", "mkl"),
                         [](const auto& peer) { return peer.param; });

}  // namespace
}  // namespace kernels
