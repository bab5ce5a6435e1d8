#include "kernels/vulkan/attention.h"

#include <cmath>

#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using testing::Each;
using Floats = std::vector<float>;

class Attention : public OnDevice {
 protected:
  Floats attend(const AttentionShape& shape, const Tuning& tuning, const Floats& q, const Floats& k,
                const Floats& v) const {
    const Buffer output(device(), 4 * q.size());
    Kernel(device(), attention(shape), tuning).run({uploaded(q), uploaded(k), uploaded(v), output});
    return downloaded<float>(output);
  }
};

TEST_F(Attention, MaskedNansDoNotLeakAndBlindQueriesGiveZeros) {
  // Query p sees p − 9 keys. With equal scores, its output is the mean of their values.
  const AttentionShape shape = {.queries = 150, .keys = 140, .d = 4, .causal = true};
  Floats k(4 * 140, 1);
  Floats v(k.size());
  for (int i = 0; i < 4 * 140; ++i) v[i] = static_cast<float>(i - i % 4);
  std::fill(k.end() - 4, k.end(), NAN);
  std::fill(v.end() - 4, v.end(), NAN);
  for (const int splits : {1, 2}) {
    const Floats output = attend(shape, {.splits = splits}, Floats(4 * 150, 1), k, v);
    for (int p = 0; p < 149; ++p) EXPECT_NEAR(output[4 * p], 2 * std::max(p - 10, 0), 1e-3) << p;
    EXPECT_TRUE(std::isnan(output.back()));
  }
}

TEST_F(Attention, HugeLogitsPickOneValue) {
  const AttentionShape shape = {.queries = 1, .keys = 300, .d = 1};
  Floats k(300, -1e4);
  Floats v(300, 1);
  k[277] = 1e4;
  v[277] = 5;
  for (const int splits : {1, 3})
    EXPECT_THAT(attend(shape, {.splits = splits}, {1}, k, v), Each(5));
}

TEST(AttentionPlans, FitTheSmallestDeviceAndRefuseWrongShapes) {
  for (const int d : {1, 64, 512}) {
    for (const int queries : {1, 4096}) {
      check_limits(attention({.queries = queries, .keys = 4096, .d = d}).plan({}, {}), {});
    }
  }
  EXPECT_THAT([] { attention({.heads = 3, .kv_heads = 2, .d = 1}); },
              fails_with<std::invalid_argument>("multiple of kv_heads"));
  EXPECT_THAT([] { attention({.d = 513}).plan({}, {}); },
              fails_with<BeyondDevice>("d is over 512"));
}

}  // namespace
}  // namespace kernels::vulkan
