// Values that random inputs never have, on every back end.
#include <gmock/gmock.h>

#include <cmath>

#include "benchmarks/api/random.h"
#include "benchmarks/workloads/kv_rows.h"
#include "tests/kv/given.h"

namespace bench::test {
namespace {

using kv::Format;
using testing::Each;
using testing::FloatNear;
using testing::Pointwise;
using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

constexpr uint16_t kNan = 0x7FFF;
constexpr int kTokens = 300;

Floats random_floats(int count, double reach) {
  Random random(count);
  Floats values(count);
  for (float& value : values) value = static_cast<float>(random.uniform(-reach, reach));
  return values;
}

Bytes random_rows(Format format) {
  const Floats x = random_floats(kTokens * kv::kRowSize, 2);
  const plain::Encoder<float> encoder(format, false, 1);
  Bytes rows(kTokens * row_bytes(format));
  for (int i = 0; i < kTokens; ++i)
    encoder.encode(&x[i * kv::kRowSize], &rows[i * row_bytes(format)]);
  return rows;
}

void set_scales(Format format, Bytes& rows, int first_token, uint16_t bits) {
  for (size_t row = first_token * row_bytes(format); row < rows.size(); row += row_bytes(format)) {
    for (int block = 0; block < 4; ++block) {
      std::memcpy(&rows[row + plain::scale_offset(format, block)], &bits, sizeof(bits));
    }
  }
}

class Extremes : public GivenInputs {};

TEST_P(Extremes, SubnormalScalesAreDecodedAtFullValue) {
  const Floats query = random_floats(kv::kRowSize, 2);
  for (const Format format : {Format::turbo3, Format::turbo4, Format::turbo3_tcq, Format::polar}) {
    const std::string spec = "kv_score/n_kv:300/format:" + std::string(name_of(format));
    Bytes rows = random_rows(format);
    set_scales(format, rows, 0, Float16(1).bits);
    auto expected = run<float>(spec, query, rows);
    for (Floats& scores : expected) {
      for (float& score : scores) score *= 0x1p-24F;
    }
    set_scales(format, rows, 0, 1);
    EXPECT_EQ(run<float>(spec, query, rows), expected) << spec;
  }
}

TEST_P(Extremes, MaskedNansDoNotLeak) {
  const Floats sketches = random_floats(6 * kv::kSketchSize, 20);
  for (const Format format : {Format::tbq3, Format::polar}) {
    const std::string spec = "kv_attn/n_kv:300/h:2/sq:3/causal:1/pos:40/v:" +
                             std::string(is_polar(format) ? "polar/residual:1" : "tbq3");
    Bytes keys = random_rows(Format::qjl);
    Bytes values = random_rows(format);
    const auto clean = run<float>(spec, sketches, keys, values);
    // The last position alone sees token 42.
    set_scales(Format::qjl, keys, 42, kNan);
    set_scales(format, values, 42, kNan);
    const auto dirty = run<float>(spec, sketches, keys, values);
    for (size_t i = 0; i < clean.size(); ++i) {
      const auto last = dirty[i].begin() + 4 * kv::kRowSize;
      EXPECT_TRUE(std::equal(dirty[i].begin(), last, clean[i].begin())) << spec;
      EXPECT_THAT(Floats(last, dirty[i].end()), Each(testing::IsNan())) << spec;
    }
  }
}

TEST_P(Extremes, NoTokenOrNoFiniteScoreGivesZeros) {
  const Floats sketch = random_floats(kv::kSketchSize, 20);
  Bytes keys = random_rows(Format::qjl);
  const Bytes values = random_rows(Format::tbq3);
  EXPECT_THAT(run<float>("kv_attn/v:tbq3/n_kv:300/causal:1/pos:-1", sketch, keys, values),
              Each(Each(0.F)));
  for (const uint16_t length : {kNan, BFloat16(INFINITY).bits}) {
    set_scales(Format::qjl, keys, 0, length);
    EXPECT_THAT(run<float>("kv_attn/v:tbq3/n_kv:300", sketch, keys, values), Each(Each(0.F)));
  }
}

TEST_P(Extremes, HugeLogitsPickOneValue) {
  const Bytes keys = random_rows(Format::qjl);
  const Bytes values = random_rows(Format::tbq3);
  constexpr int kChosen = 277;
  Floats sketch(kv::kSketchSize);
  for (int j = 0; j < kv::kSketchSize; ++j) {
    sketch[j] = plain::bits_at(&keys[kChosen * 34], j, 1) != 0 ? 1e4 : -1e4;
  }
  const auto value = plain::decode_value<float>(Format::tbq3, false, &values[kChosen * 56]);
  EXPECT_THAT(run<float>("kv_attn/v:tbq3/n_kv:300", sketch, keys, values),
              Each(Pointwise(FloatNear(1e-5), value)));
}

INSTANTIATE_TEST_SUITE_P(On, Extremes, every_kv_backend(), backend_name);

}  // namespace
}  // namespace bench::test
