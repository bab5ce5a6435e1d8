// kernels/kv/kv.h, as a runtime uses it.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "benchmarks/api/random.h"
#include "kernels/core/threads.h"
#include "kernels/kv/kv.h"
#include "tests/support/cases.h"

namespace kernels::kv {
namespace {

using bench::test::every_execution;
using testing::Each;
using testing::HasSubstr;
using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

Floats normal_rows(int64_t count, int size = kRowSize) {
  bench::Random random(count);
  Floats values(count * size);
  for (float& value : values) value = static_cast<float>(random.normal());
  return values;
}

Bytes encoded(const Codec& codec, Format format, const Floats& rows) {
  Bytes bytes(rows.size() / kRowSize * row_bytes(format));
  codec.encode(rows, bytes);
  return bytes;
}

auto refused_with(const std::string& cause) {
  return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause));
}

TEST(Codec, RoundTripHasEachFormatsKnownError) {
  const Floats rows = normal_rows(200);
  const std::vector<std::tuple<Format, bool, double>> errors = {
      {Format::turbo3, false, 0.034},  {Format::tbq3, false, 0.032},
      {Format::turbo4, false, 0.0088}, {Format::turbo3_tcq, false, 0.022},
      {Format::polar, false, 0.0093},  {Format::polar, true, 0.0107},
      {Format::qjl, false, 0.785}};  // π/2 × 128/256
  for (const Execution& execution : every_execution()) {
    for (const auto& [format, residual, expected] : errors) {
      const Codec codec(format, {.residual = residual, .execution = execution});
      Floats decoded(rows.size());
      codec.decode(encoded(codec, format, rows), decoded);
      double error = 0;
      for (size_t i = 0; i < rows.size(); ++i) error += std::pow(rows[i] - decoded[i], 2);
      EXPECT_NEAR(error / rows.size(), expected, 0.06 * expected) << name_of(format);
    }
  }
}

TEST(Codec, ScoresOfTransformedQueriesAreDotProductsWithDecodedRows) {
  const Floats rows = normal_rows(40);
  const Floats queries = normal_rows(2);
  for (const Execution& execution : every_execution()) {
    for (const Format format : {Format::turbo3, Format::turbo4, Format::turbo3_tcq, Format::qjl,
                                Format::polar, Format::polar_preht}) {
      const Codec codec(format, {.residual = is_polar(format), .execution = execution});
      const Bytes keys = encoded(codec, format, rows);
      Floats decoded(rows.size());
      Floats transformed(2 * query_size(format));
      Floats scores(80);
      codec.decode(keys, decoded);
      codec.transform_queries(queries, transformed);
      score({{format, 40, 1, is_polar(format)}, keys}, transformed, scores, execution);
      for (int i = 0; i < 80; ++i) {
        const float* query = &queries[i / 40 * kRowSize];
        EXPECT_NEAR(scores[i],
                    std::inner_product(query, query + kRowSize, &decoded[i % 40 * kRowSize], 0.),
                    1e-4)
            << name_of(format);
      }
    }
  }
}

TEST(Codec, ScalesRoundTiesAwayFromZeroAndOverflow) {
  for (const Execution& execution : every_execution()) {
    const Codec codec(Format::polar, {.execution = execution});
    for (const auto& [length, bits] : {std::pair(1 + 0x1p-11F, 0x3C01), std::pair(0x1p-25F, 1),
                                       std::pair(65520.F, 0x7C00), std::pair(INFINITY, 0x7C00)}) {
      Floats row(kRowSize);
      row[5] = length;
      const Bytes bytes = encoded(codec, Format::polar, row);
      EXPECT_EQ(bytes[0] | bytes[1] << 8, bits) << length;
    }
  }
}

TEST(Codec, SketchSignsDoNotDependOnTheRowsScale) {
  for (const Execution& execution : every_execution()) {
    const Codec codec(Format::qjl, {.execution = execution});
    const Bytes usual = encoded(codec, Format::qjl, normal_rows(1));
    for (const float factor : {0x1p-110F, 0x1p110F}) {
      Floats row = normal_rows(1);
      for (float& value : row) value *= factor;
      EXPECT_TRUE(
          std::equal(usual.begin(), usual.begin() + 32, encoded(codec, Format::qjl, row).begin()));
    }
  }
}

TEST(Codec, ANanRowDecodesAsNanAndSparesItsNeighbours) {
  for (const Execution& execution : every_execution()) {
    for (size_t index = 0; index < kFormatNames.size(); ++index) {
      const auto format = static_cast<Format>(index);
      const Codec codec(format, {.execution = execution});
      Floats rows = normal_rows(2);
      rows[0] = NAN;
      codec.decode(encoded(codec, format, rows), rows);
      EXPECT_TRUE(std::isnan(rows[0])) << name_of(format);
      EXPECT_TRUE(std::isfinite(std::accumulate(rows.begin() + kRowSize, rows.end(), 0.)));
    }
  }
}

/// Three heads of 700 tokens, dense and with room to grow, whose unused rows are NaN.
class GrowingCache : public testing::Test {
 protected:
  static Bytes spread(const Bytes& dense, int64_t capacity) {
    const int64_t head = std::ssize(dense) / 3;
    const int64_t stride = head / 700 * capacity;
    Bytes bytes(2 * stride + head, 0xFF);
    for (int i = 0; i < 3; ++i) std::copy_n(&dense[i * head], head, &bytes[i * stride]);
    return bytes;
  }

  const Bytes keys_ = encoded(Codec(Format::qjl), Format::qjl, normal_rows(2100));
  const Bytes values_ = encoded(Codec(Format::tbq3), Format::tbq3, normal_rows(2100));
  const Floats sketches_ = normal_rows(6, kSketchSize);
  const Cache dense_keys_ = {{Format::qjl, 700, 3}, keys_};
  const Cache dense_values_ = {{Format::tbq3, 700, 3}, values_};
};

TEST_F(GrowingCache, GivesTheResultsOfADenseOne) {
  const Bytes roomy_keys = spread(keys_, 701);
  const Bytes roomy_values = spread(values_, 1000);
  const Cache keys = {{Format::qjl, 700, 3, false, 701}, roomy_keys};
  const Cache values = {{Format::tbq3, 700, 3, false, 1000}, roomy_values};
  for (const Execution& execution : every_execution()) {
    Floats expected(6 * 700);
    Floats found(expected.size());
    score(dense_keys_, sketches_, expected, execution);
    score(keys, sketches_, found, execution);
    EXPECT_EQ(found, expected);

    found.resize(6 * kRowSize);
    expected.resize(found.size());
    Attention attention(execution);
    attention.run(dense_keys_, dense_values_, {.heads = 6}, sketches_, expected);
    attention.run(keys, values, {.heads = 6}, sketches_, found);
    EXPECT_EQ(found, expected);
  }
}

TEST_F(GrowingCache, IsRightInsideACallersParallelRegion) {
  std::array<Floats, 3> results;
  const auto work = [&](Floats& result) {
    result.resize(6 * (700 + kRowSize));
    score(dense_keys_, sketches_, std::span(result).first(6 * 700), {.threads = 2});
    Attention({.threads = 2})
        .run(dense_keys_, dense_values_, {.heads = 6}, sketches_,
             std::span(result).subspan(6 * 700));
  };
  work(results[2]);
  parallel_for(2, 2, [&](int64_t task, int /*thread*/) { work(results[task]); });
  EXPECT_THAT(results, Each(results[2]));
}

TEST_F(GrowingCache, MayBeEmpty) {
  score({{Format::qjl, 0, 3}, {}}, sketches_, {});
  Floats output(6 * kRowSize, 1);
  Attention().run({{Format::qjl, 0, 3}, {}}, {{Format::tbq3, 0, 3}, {}}, {.heads = 6}, sketches_,
                  output);
  EXPECT_THAT(output, Each(0.F));
  Codec(Format::turbo3).encode({}, {});
}

TEST_F(GrowingCache, WrongCallsNameTheirCause) {
  Floats scores(6 * 700);
  const auto scoring = [&](const Layout& layout) {
    return [&, layout] { score({layout, keys_}, sketches_, scores); };
  };
  EXPECT_THAT(scoring({Format::tbq3, 700, 3}), refused_with("value format"));
  EXPECT_THAT(scoring({Format::qjl, 700, 4}), refused_with("multiple of that, not 6"));
  EXPECT_THAT(scoring({Format::qjl, 701, 3}), refused_with("keys has 71400 bytes"));
  EXPECT_THAT(scoring({Format::qjl, 600, 3}), refused_with("needs 6x600"));
  EXPECT_THAT(scoring({Format::qjl, -1, 3}), refused_with("-1 tokens"));
  EXPECT_THAT(scoring({Format::qjl, 700, 3, true}), refused_with("no residual bit"));
  EXPECT_THAT(scoring({Format::qjl, 700, 3, false, 5}), refused_with("capacity of 5"));
  EXPECT_THAT(scoring({Format::qjl, INT64_MAX, 3}), refused_with("too large"));

  Floats output(6 * kRowSize);
  const auto attending = [&](const Layout& values, const Queries& queries) {
    return [&, values, queries] {
      Attention().run(dense_keys_, {values, values_}, queries, sketches_, output);
    };
  };
  EXPECT_THAT(attending({Format::turbo3, 700, 3}, {6}), refused_with("tbq3 or polar"));
  EXPECT_THAT(attending({Format::tbq3, 699, 3}, {6}), refused_with("values 3 of 699"));
  EXPECT_THAT(attending({Format::polar, 700, 3}, {6}), refused_with("values has"));
  EXPECT_THAT(attending({Format::tbq3, 700, 3}, {6, 2}), refused_with("sketches has"));
  EXPECT_THAT(attending({Format::tbq3, 700, 3}, {.heads = 6, .scale = NAN}), refused_with("scale"));

  Bytes bytes(56);
  EXPECT_THAT([&] { Codec(Format::tbq3).encode(output, bytes); }, refused_with("needs 6x56"));
  EXPECT_THAT([&] { Codec(Format::tbq3).decode(bytes, scores); }, refused_with("multiple of 128"));
  EXPECT_THAT([] { Codec(Format::tbq3, {.residual = true}); }, refused_with("no residual bit"));
}

}  // namespace
}  // namespace kernels::kv
