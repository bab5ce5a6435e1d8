#include "kernels/gpu/kv.h"

#include <cmath>

#include "kernels/kv/kv.h"
#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

using kv::Format;
using testing::FloatNear;
using testing::Pointwise;
using Floats = std::vector<float>;
using Bytes = std::vector<uint8_t>;

constexpr float kUnwritten = 99;

TEST(Kv, Scores) {
  expect_correct("kv_score/format:turbo3,turbo4,turbo3_tcq,qjl,polar/n_kv:1,129/h:10/hkv:2");
  expect_correct("kv_score/format:polar,polar_preht/n_kv:301/h:3/hkv:3/residual:1");
}

TEST(Kv, Attention) {
  expect_correct("kv_attn/v:tbq3,polar/n_kv:1,129/h:2,10/hkv:2");
  expect_correct("kv_attn/v:polar/n_kv:301/h:1,3/residual:1/scale:-0.25");
  expect_correct("kv_attn/v:tbq3/n_kv:201/h:3/sq:3/causal:1/pos:-9,-2,126,9000");
}

TEST(Kv, EveryTuning) {
  expect_tunings_correct("kv_score/format:turbo4/n_kv:650");
  expect_tunings_correct("kv_attn/v:polar/n_kv:650/h:2/residual:1");
}

TEST(Kv, RandomCases) {
  expect_random_cases_correct("kv_score", 15, 3e-5);
  expect_random_cases_correct("kv_attn", 10, 5e-5);
}

Floats waves(int64_t count, float size = 1) {
  Floats values(count);
  for (int64_t index = 0; index < count; ++index)
    values[index] = size * std::sin(0.001F * index * index);
  return values;
}

Bytes encoded(const kv::Layout& layout, float size = 1) {
  Bytes bytes(layout.bytes());
  kv::Codec(layout.format)
      .encode(waves(layout.bytes() / row_bytes(layout.format) * kv::kRowSize, size), bytes);
  return bytes;
}

/// The rows start `offset` bytes into their buffer, and end where it does.
Floats run(const Plan& plan, const Floats& queries, std::vector<Bytes> caches, int64_t count,
           int offset = 0) {
  std::vector<Buffer> buffers;
  std::vector<const void*> addresses = {buffers.emplace_back(uploaded(queries)).data()};
  for (Bytes& cache : caches) {
    cache.insert(cache.begin(), offset, 0xFF);
    addresses.push_back(buffers.emplace_back(uploaded(cache)).data<uint8_t>() + offset);
  }
  const Buffer output = uploaded(Floats(count, kUnwritten));
  addresses.push_back(output.data());
  plan.run(Arguments(addresses));
  return downloaded<float>(output);
}

TEST(Kv, ACacheWithRoomToGrowAtAnyOffsetGivesWhatTheCpuDoes) {
  const kv::Layout keys = {Format::qjl, 131, 2, false, 157};
  const kv::Layout values = {Format::polar, 131, 2, false, 141};
  const Bytes key_rows = encoded(keys);
  const Bytes value_rows = encoded(values);
  const Floats sketches = waves(2 * kv::kSketchSize);
  Floats scores(2 * 131), means(2 * kv::kRowSize);
  kv::score({keys, key_rows}, sketches, scores);
  kv::Attention().run({keys, key_rows}, {values, value_rows}, {2}, sketches, means);
  on_each_device([&](const DeviceInfo& device) {
    for (const int offset : {0, 2, 14}) {
      EXPECT_THAT(run(kv_score(keys, 2).plan(device), sketches, {key_rows}, 2 * 131, offset),
                  Pointwise(FloatNear(1e-5), scores));
      EXPECT_THAT(run(kv_attention(keys, values, {2}).plan(device), sketches,
                      {key_rows, value_rows}, 256, offset),
                  Pointwise(FloatNear(1e-5), means));
    }
    const kv::Layout wide = {Format::turbo4, 1};
    EXPECT_THAT([&] { run(kv_score(wide, 1).plan(device), sketches, {encoded(wide)}, 1, 2); },
                fails_with<std::invalid_argument>("aligned to 4 bytes"));
  });
}

TEST(Kv, OnePlanServesCachesOfEveryLength) {
  const kv::Layout keys = {Format::qjl, 400, 2};
  const kv::Layout values = {Format::tbq3, 400, 2};
  const Bytes key_rows = encoded(keys);
  const Bytes value_rows = encoded(values);
  const Floats sketches = waves(4 * kv::kSketchSize);
  Floats all_scores(4 * 400);
  kv::score({keys, key_rows}, sketches, all_scores);
  on_each_device([&](const DeviceInfo& device) {
    const Plan score = kv_score(keys, 4, true).plan(device);
    const Plan attend = kv_attention(keys, values, {2, 2, true, 398}, true).plan(device);
    for (const int32_t used : {0, 1, 257, 400}) {
      const auto bytes = std::bit_cast<std::array<uint8_t, 4>>(used);
      const Bytes length(bytes.begin(), bytes.end());
      Floats expected = all_scores;
      for (int index = 0; index < 4 * 400; ++index)
        expected[index] = index % 400 < used ? expected[index] : kUnwritten;
      EXPECT_THAT(run(score, sketches, {key_rows, length}, 4 * 400),
                  Pointwise(FloatNear(1e-5), expected));
      expected.resize(4 * kv::kRowSize);
      kv::Attention().run({{keys.format, used, 2, false, 400}, key_rows},
                          {{values.format, used, 2, false, 400}, value_rows},
                          {2, 2, true, used - 2}, sketches, expected);
      EXPECT_THAT(run(attend, sketches, {key_rows, value_rows, length}, 4 * kv::kRowSize),
                  Pointwise(FloatNear(1e-5), expected));
    }
  });
}

TEST(Kv, QueriesAndScalesOfAnyMagnitudeKeepTheirPrecision) {
  const kv::Layout keys = {Format::turbo4, 20};
  for (const auto& [query_size, key_size] : {std::pair(1e-25F, 1.F), std::pair(1e30F, 1e-6F)}) {
    const Bytes rows = encoded(keys, key_size);
    const Floats query = waves(kv::kRowSize, query_size);
    Floats expected(20);
    kv::score({keys, rows}, query, expected);
    on_each_device([&, error = 2e-5F * query_size * key_size](const DeviceInfo& device) {
      EXPECT_THAT(run(kv_score(keys, 1).plan(device), query, {rows}, 20),
                  Pointwise(FloatNear(error), expected));
    });
  }
}

TEST(Kv, HiddenNansDoNotLeakAndNoFiniteScoreGivesZeros) {
  const kv::Layout keys = {Format::qjl, 140};
  const kv::Layout values = {Format::tbq3, 140};
  const kv::Queries queries = {.positions = 3, .causal = true, .first_position = 137};
  Bytes key_rows = encoded(keys);
  Bytes value_rows = encoded(values);
  std::fill(key_rows.end() - 34, key_rows.end(), 0xFF);
  std::fill(value_rows.end() - 56, value_rows.end(), 0xFF);
  Floats sketches = waves(3 * kv::kSketchSize);
  sketches[0] = NAN;
  Floats expected(3 * kv::kRowSize);
  kv::Attention().run({keys, key_rows}, {values, value_rows}, queries, sketches, expected);
  ASSERT_TRUE(expected[0] == 0 && std::isfinite(expected[128]) && std::isnan(expected[256]));
  on_each_device([&](const DeviceInfo& device) {
    for (const int splits : {1, 2}) {
      EXPECT_THAT(run(kv_attention(keys, values, queries).plan(device, {.splits = splits}),
                      sketches, {key_rows, value_rows}, 384),
                  Pointwise(testing::NanSensitiveFloatNear(1e-5), expected));
    }
    EXPECT_THAT(run(kv_attention({Format::qjl, 0}, {Format::tbq3, 0}, {}).plan(device), sketches,
                    {{}, {}}, 128),
                testing::Each(0));
  });
}

}  // namespace
}  // namespace kernels::gpu
