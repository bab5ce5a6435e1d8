// kv_score and kv_attn.
#include "benchmarks/workloads/kv.h"

#include "benchmarks/api/workload.h"
#include "benchmarks/workloads/kv_rows.h"

#include <format>

namespace bench {
namespace {

using kv::Format;
using kv::kRowSize;
using kv::kSketchSize;

TensorSpec cache_spec(const char* name, const kv::Layout& layout) {
  return {name, DType::u8, {layout.heads, layout.tokens, row_bytes(layout.format)}};
}

void check_keys(const kv::Layout& layout, int64_t heads) {
  kernels::require(heads % layout.heads == 0, "h (", heads, ") must be a multiple of hkv (",
                   layout.heads, ")");
  kernels::require(!layout.residual || is_polar(layout.format), "residual goes with polar, not ",
                   name_of(layout.format));
}

/// Encoding a million rows would take minutes, so a large cache repeats a pool of them in random
/// order. One row in 16 is so short that its fp16 scales are subnormal.
void fill_cache(const kv::Layout& layout, Tensor& cache, Random& random) {
  const int bytes = row_bytes(layout.format);
  const int64_t rows = layout.heads * layout.tokens;
  const int64_t pool = std::min<int64_t>(rows, layout.format == Format::turbo3_tcq ? 128 : 1024);
  const plain::Encoder<float> encoder(layout.format, layout.residual, 66);
  auto* const encoded = cache.data<uint8_t>();
  for (int64_t row = 0; row < pool; ++row) {
    const double reach = random.uniform(1, 2.5) * (random.chance(1. / 16) ? 2e-6 : 1);
    plain::Row<float> x;
    for (float& value : x) value = static_cast<float>(random.uniform(-reach, reach));
    encoder.encode(x.data(), encoded + row * bytes);
  }
  for (int64_t row = pool; row < rows; ++row) {
    std::memcpy(encoded + row * bytes, encoded + random.between(0, pool - 1) * bytes, bytes);
  }
}

/// Queries of unit variance; their sketches and unnormalised transforms have √128 times that.
void fill_queries(Format format, Tensor& queries, Random& random) {
  const bool unnormalised = format == Format::qjl || format == Format::polar_preht;
  const double reach = std::sqrt(unnormalised ? 3. * kRowSize : 3.);
  queries.fill_uniform(random, -reach, reach);
}

const uint8_t* row_of(const Tensor& cache, int64_t head, int64_t token) {
  return cache.data<uint8_t>() + (head * cache.shape()[1] + token) * cache.shape()[2];
}

Bounded score_of(const kv::Layout& keys, const float* query, const uint8_t* row) {
  double sum = 0;
  double magnitude = 0;
  if (keys.format == Format::qjl) {
    for (int j = 0; j < kSketchSize; ++j) {
      sum += (2. * plain::bits_at(row, j, 1) - 1) * query[j];
      magnitude += std::abs(query[j]);
    }
    const double scale = kv::kSketchScale * plain::half_at<BFloat16>(row + 32);
    return {scale * sum, sum_bound(kSketchSize, std::abs(scale) * magnitude, DType::f32)};
  }
  const plain::Row<double> key = keys.format == Format::polar
                                     ? plain::decode_value<double>(keys.format, keys.residual, row)
                                     : plain::centroids_of<double>(keys.format, keys.residual, row);
  for (int i = 0; i < kRowSize; ++i) {
    sum += query[i] * key[i];
    magnitude += std::abs(query[i] * key[i]);
  }
  // polar's transform may be applied to either side, and spreads each error over the whole row.
  if (keys.format == Format::polar) {
    magnitude =
        plain::length_of<double>(query, kRowSize) * plain::length_of<double>(key.data(), kRowSize);
  }
  const double scale = keys.format == Format::polar_preht ? 1. / kRowSize : 1;
  return {scale * sum, sum_bound(kRowSize, scale * magnitude, DType::f32)};
}

/// Heads in groups of any size, and a number of tokens that leaves the work in a useful range.
std::string draw_cache(Random& random, bool polar) {
  const std::array sizes = {random.size(1, 131072), random.size(1, 8), random.size(1, 12)};
  return std::format("n_kv:{}/hkv:{}/h:{}/residual:{:d}", sizes[0], sizes[1], sizes[1] * sizes[2],
                     polar && random.chance(0.5));
}

Signature score_signature(const Case& keys) {
  const KvScoreCase c(keys);
  check_keys(c.keys, c.heads);
  const int size = query_size(c.keys.format);
  return {.inputs = {{"q", DType::f32, {c.heads, size}}, cache_spec("k", c.keys)},
          .output = {"out", DType::f32, {c.heads, c.keys.tokens}},
          .flops = 2.0 * size * c.heads * c.keys.tokens,
          .nominal_seconds = 1e-8 * c.heads * c.keys.tokens};
}

Expected score_reference(const Case& keys, const Tensors& inputs, Random& random) {
  const KvScoreCase c(keys);
  Expected expected{.positions = positions_to_check({c.heads, c.keys.tokens}, 1000, random)};
  for (const int64_t position : expected.positions) {
    const int64_t head = position / c.keys.tokens;
    const auto [value, error] =
        score_of(c.keys, inputs[0].data<float>() + head * query_size(c.keys.format),
                 row_of(inputs[1], head / (c.heads / c.keys.heads), position % c.keys.tokens));
    expected.values.push_back(value);
    expected.bounds.push_back(bound_after_rounding(value, error, DType::f32));
  }
  return expected;
}

const Registration kScore({
    .op = "kv_score",
    .family = "kv",
    .summary = "each head's query against every key of a quantized cache",
    .keys = {Key::choice("format", {kv::kFormatNames.begin(), kv::kFormatNames.end() - 1}),
             Key::size("n_kv"), Key::size("h").otherwise("1"), Key::size("hkv").otherwise("1"),
             Key::flag("residual")},
    .signature = score_signature,
    .fill =
        [](const Case& keys, Tensors& inputs, Random& random) {
          const KvScoreCase c(keys);
          fill_queries(c.keys.format, inputs[0], random);
          fill_cache(c.keys, inputs[1], random);
        },
    .reference = score_reference,
    .draw =
        [](Random& random) {
          const auto format = static_cast<Format>(random.between(0, 5));
          return std::format("format:{}/{}", name_of(format), draw_cache(random, is_polar(format)));
        },
});

Signature attention_signature(const Case& keys) {
  const KvAttentionCase c(keys);
  check_keys(c.values, c.queries.heads);
  kernels::require(std::isfinite(c.queries.scale), "scale is beyond the range of f32");
  // The visible counts are an arithmetic series, cut off at 0 and at n_kv.
  const auto up_to = [tokens = static_cast<double>(c.keys.tokens)](double last) {
    const double rising = std::clamp(last, 0., tokens);
    return rising * (rising + 1) / 2 + std::max(last - tokens, 0.) * tokens;
  };
  const double first = c.queries.first_position;
  const double pairs =
      c.queries.heads * (c.queries.causal ? up_to(first + c.queries.positions) - up_to(first)
                                          : 1.0 * c.queries.positions * c.keys.tokens);
  return {.inputs = {{"q", DType::f32, {c.queries.positions, c.queries.heads, kSketchSize}},
                     cache_spec("k", c.keys),
                     cache_spec("v", c.values)},
          .output = {"out", DType::f32, {c.queries.positions, c.queries.heads, kRowSize}},
          .flops = 2 * (kSketchSize + kRowSize) * pairs,
          .nominal_seconds = 4e-8 * pairs};
}

/// Appends one output row, and returns the most that any of its scores may be off by.
double attend(const KvAttentionCase& c, const Tensors& inputs, int64_t row,
              std::vector<double>& values) {
  const int64_t position = row / c.queries.heads;
  const int64_t head = c.head_of(row);
  std::vector<double> scores;
  double greatest = -INFINITY;
  double error = 0;
  for (int64_t token = 0; token < c.keys.tokens; ++token) {
    if (c.queries.causal && token > c.queries.first_position + position) break;
    const Bounded score = score_of(c.keys, inputs[0].data<float>() + row * kSketchSize,
                                   row_of(inputs[1], head, token));
    scores.push_back(c.queries.scale * score.value);
    if (!std::isfinite(scores.back())) continue;
    greatest = std::max(greatest, scores.back());
    error = std::max(error, std::abs(c.queries.scale) * score.error);
  }
  plain::Row<double> sum = {};
  double denominator = 0;
  for (size_t token = 0; token < scores.size() && std::isfinite(greatest); ++token) {
    const double weight = std::exp(scores[token] - greatest);
    const plain::Row<double> value = plain::decode_value<double>(c.values.format, c.values.residual,
                                                                 row_of(inputs[2], head, token));
    for (int i = 0; i < kRowSize; ++i) sum[i] += weight * value[i];
    denominator += weight;
  }
  for (const double total : sum) values.push_back(denominator == 0 ? 0 : total / denominator);
  return error;
}

Expected attention_reference(const Case& keys, const Tensors& inputs, Random& random) {
  const KvAttentionCase c(keys);
  // A token costs the reference about a microsecond a row. The first and last rows always count.
  const int64_t affordable = std::max<int64_t>(100'000 / (c.keys.tokens + 1), 4);
  const int64_t parts = std::min(c.rows(), affordable);
  Expected expected;
  double score_error = 0;
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t first = c.rows() * part / parts;
    const int64_t last = c.rows() * (part + 1) / parts - 1;
    const int64_t row = part == 0 ? first : part == parts - 1 ? last : random.between(first, last);
    score_error = std::max(score_error, attend(c, inputs, row, expected.values));
    for (int i = 0; i < kRowSize; ++i) expected.positions.push_back(row * kRowSize + i);
  }
  // An error in a score is a relative error in its weight. Then come the sums over the tokens, in
  // the numerator and the denominator, and some 32 roundings in the exponential and the transform.
  expected.norm_bound =
      score_error + (2 * std::sqrt(c.keys.tokens) + 32) * unit_roundoff(DType::f32);
  return expected;
}

std::string draw_attention(Random& random) {
  const bool polar = random.chance(0.5);
  std::string text = std::format("v:{}/{}", polar ? "polar" : "tbq3", draw_cache(random, polar));
  if (random.chance(0.4)) text += std::format("/sq:{}", random.size(2, 64));
  if (random.chance(0.4)) {
    text += "/causal:1";
    if (random.chance(0.3)) text += std::format("/pos:{}", random.size(1, 131072) - 1);
  }
  if (random.chance(0.25)) text += std::format("/scale:{}", random.between(1, 32) / 64.);
  return text;
}

const Registration kAttention({
    .op = "kv_attn",
    .family = "kv",
    .summary = "softmax attention over qjl keys and quantized values, fused",
    .keys = {Key::choice("v", {"tbq3", "polar"}), Key::size("n_kv"), Key::size("h").otherwise("1"),
             Key::size("hkv").otherwise("1"), Key::size("sq").otherwise("1"), Key::flag("causal"),
             Key::size("pos", -(int64_t{1} << 40))
                 .otherwise("n_kv-sq",
                            [](const Case& c) {
                              return std::to_string(c.integer("n_kv") - c.integer("sq"));
                            }),
             Key::flag("residual"),
             Key::real("scale").otherwise("1/sqrt(128)",
                                          [](const Case& /*earlier*/) {
                                            return std::format("{}", 1 / std::sqrt(128.));
                                          })},
    .signature = attention_signature,
    .fill =
        [](const Case& keys, Tensors& inputs, Random& random) {
          const KvAttentionCase c(keys);
          fill_queries(Format::qjl, inputs[0], random);
          fill_cache(c.keys, inputs[1], random);
          fill_cache(c.values, inputs[2], random);
        },
    .reference = attention_reference,
    .draw = draw_attention,
});

}  // namespace
}  // namespace bench
