#include "kernels/vulkan/attention.h"

#include <cmath>
#include <numeric>

#include "benchmarks/api/workload.h"
#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using testing::Each;
using Floats = std::vector<float>;

class Attention : public OnDevice {
 protected:
  template <class T = float>
  std::vector<T> attend(const AttentionShape& shape, const Tuning& tuning, const std::vector<T>& q,
                        const std::vector<T>& k, const std::vector<T>& v) const {
    const Buffer output(device(), sizeof(T) * q.size());
    Kernel(device(), attention(shape), tuning).run({uploaded(q), uploaded(k), uploaded(v), output});
    return downloaded<T>(output);
  }

  template <class T>
  void expect_correct(AttentionShape shape, const Tuning& tuning = {}) const {
    shape.dtype = dtype_of<T>();
    bench::Random random(1);
    const auto draw = [&](int64_t rows) {
      std::vector<T> values(shape.batch * rows * shape.d);
      for (T& value : values) value = T(static_cast<float>(random.uniform(-2, 2)));
      return values;
    };
    const std::vector<T> q = draw(shape.heads * shape.queries);
    const std::vector<T> k = draw(shape.kv_heads * shape.keys);
    const std::vector<T> v = draw(shape.kv_heads * shape.keys);
    const std::vector<T> output = attend(shape, tuning, q, k, v);
    const int64_t d = shape.d;
    for (int64_t row = 0; row * d < std::ssize(q); ++row) {
      const int64_t first = row / shape.queries / (shape.heads / shape.kv_heads) * shape.keys;
      const int64_t hidden = shape.causal ? shape.queries - 1 - row % shape.queries : 0;
      std::vector<double> sums(d);
      double total = 0;
      for (int64_t key = first; key < first + shape.keys - hidden; ++key) {
        const double weight = std::exp(
            std::inner_product(&q[row * d], &q[row * d] + d, &k[key * d], 0.) / std::sqrt(d));
        for (int64_t i = 0; i < d; ++i) sums[i] += weight * v[key * d + i];
        total += weight;
      }
      for (int64_t i = 0; i < d; ++i) {
        const double expected = total == 0 ? 0 : sums[i] / total;
        ASSERT_NEAR(output[row * d + i], expected,
                    bench::bound_after_rounding(expected, 4e-6, shape.dtype))
            << "d " << d << ", row " << row << ", " << tuning.text();
      }
    }
  }
};

TEST_F(Attention, Prefill) {
  expect_correct<float>({2, 4, 2, 45, 70, 20, true});
  expect_correct<BFloat16>({1, 2, 2, 65, 129, 67});
}

TEST_F(Attention, DecodeOverSplitKeys) {
  expect_correct<Float16>({1, 6, 2, 1, 700, 132});
  expect_correct<float>({1, 2, 1, 7, 300, 9, true}, {.tile = 16, .splits = 4});
}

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

TEST_F(Attention, TheBackEndOnRandomCases) {
  bench::test::expect_random_cases_correct("vulkan", "attn", 6, 2e-5);
}

}  // namespace
}  // namespace kernels::vulkan
