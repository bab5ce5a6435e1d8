#include "kernels/vulkan/attention.h"

#include <cmath>

#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using bench::test::expect_correct;
using testing::Each;
using Floats = std::vector<float>;

class Attention : public OnDevice {
 protected:
  Floats attend(const AttentionSpec& spec, const Tuning& tuning, const Floats& q, const Floats& k,
                const Floats& v) const {
    const Buffer output(device(), sizeof(float) * q.size());
    Kernel(device(), attention(spec), tuning).run({uploaded(q), uploaded(k), uploaded(v), output});
    return downloaded<float>(output);
  }
};

TEST_F(Attention, Prefill) {
  expect_correct("vulkan", "attn/b:2/h:4/hkv:2/sq:45/s:70/d:20/causal:1");
  expect_correct("vulkan", "attn/b:1/h:2/sq:65/s:129/d:67/dtype:bf16");
}

TEST_F(Attention, DecodeOverSplitKeys) {
  expect_correct("vulkan", "attn/b:1/h:6/hkv:2/sq:1/s:700/d:132/dtype:f16");
  expect_tunings_correct("attn/b:1/h:2/hkv:1/sq:7/s:520/d:9/causal:1");
}

TEST_F(Attention, MaskedNansDoNotLeakAndBlindQueriesGiveZeros) {
  // Query p sees p − 9 keys. With equal scores, its output is the mean of their values.
  const AttentionSpec spec = {.queries = 150, .keys = 140, .head_size = 4, .causal = true};
  Floats k(4 * 140, 1);
  Floats v(k.size());
  for (int i = 0; i < 4 * 140; ++i) v[i] = static_cast<float>(i - i % 4);
  std::fill(k.end() - 4, k.end(), NAN);
  std::fill(v.end() - 4, v.end(), NAN);
  for (const int splits : {1, 2}) {
    const Floats output = attend(spec, {.splits = splits}, Floats(4 * 150, 1), k, v);
    for (int p = 0; p < 149; ++p) EXPECT_NEAR(output[4 * p], 2 * std::max(p - 10, 0), 1e-3) << p;
    EXPECT_TRUE(std::isnan(output.back()));
  }
}

TEST_F(Attention, HugeLogitsPickOneValue) {
  const AttentionSpec spec = {.queries = 1, .keys = 300, .head_size = 1};
  Floats k(300, -1e4);
  Floats v(300, 1);
  k[277] = 1e4;
  v[277] = 5;
  for (const int splits : {1, 3}) EXPECT_THAT(attend(spec, {.splits = splits}, {1}, k, v), Each(5));
}

TEST_F(Attention, TakesAScale) {
  // The weights are 1 and 3.
  EXPECT_THAT(attend({.queries = 1, .keys = 2, .head_size = 1, .scale = std::log(3.0F)}, {}, {1},
                     {0, 1}, {0, 4}),
              Each(testing::FloatNear(3, 1e-5)));
}

TEST(AttentionPlans, FitTheSmallestDeviceAndRefuseWrongShapes) {
  for (const int d : {1, 64, 512}) {
    for (const int queries : {1, 4096}) {
      check_limits(attention({.queries = queries, .keys = 4096, .head_size = d}).plan({}, {}), {});
    }
  }
  EXPECT_THAT([] { attention({.heads = 3, .kv_heads = 2, .head_size = 1}); },
              fails_with<std::invalid_argument>("multiple of kv_heads"));
  EXPECT_THAT([] { attention({.head_size = 513}).plan({}, {}); },
              fails_with<BeyondDevice>("head_size is over 512"));
}

TEST_F(Attention, TheBackEndOnRandomCases) {
  bench::test::expect_random_cases_correct("vulkan", "attn", 6, 2e-5);
}

}  // namespace
}  // namespace kernels::vulkan
