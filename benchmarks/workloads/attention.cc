#include "benchmarks/workloads/attention.h"

#include <cmath>
#include <format>

#include "benchmarks/api/workload.h"

namespace bench {
namespace {

Signature tensors_of(const AttentionCase& c, double flops) {
  const Shape queries = {c.b, c.h, c.sq, c.d};
  const Shape cache = {c.b, c.hkv, c.s, c.d};
  return {.inputs = {{"q", c.dtype, queries}, {"k", c.dtype, cache}, {"v", c.dtype, cache}},
          .output = {"out", c.dtype, queries},
          .flops = flops};
}

Signature softmax_signature(const Case& keys) {
  const AttentionCase c(keys);
  kernels::require(c.h % c.hkv == 0, "h (", c.h, ") must be a multiple of hkv (", c.hkv, ")");
  // A causal mask takes away half of the square at the end.
  const double side = std::min(c.s, c.sq);
  const double scores = c.causal ? side * c.s - side * side / 2 : 1.0 * c.sq * c.s;
  return tensors_of(c, 4.0 * c.b * c.h * scores * c.d);
}

Signature linear_signature(const Case& keys) {
  const AttentionCase c(keys);
  return tensors_of(c, 4.0 * c.b * c.h * c.s * c.d * c.d);
}

/// How much a key counts for a query, and the relative error allowed in that.
struct Weight {
  double value;
  double error;
};

using Row = std::vector<double>;

void read_row(const Tensor& tensor, int64_t index, Row& row) {
  kernels::visit_floating(tensor.spec().dtype, [&]<class T>(T /*zero*/) {
    std::copy_n(tensor.data<T>() + index * row.size(), row.size(), row.begin());
  });
}

/// Turns the products of a query with its keys, and the errors allowed in them, into weights.
using Weigh = void (*)(const AttentionCase&, std::vector<Weight>&);

void weigh_by_softmax(const AttentionCase& c, std::vector<Weight>& weights) {
  double greatest = -HUGE_VAL;
  for (const Weight& product : weights) greatest = std::max(greatest, product.value);
  for (Weight& weight : weights) {
    const double logit = (weight.value - greatest) / std::sqrt(c.d);
    weight = {std::exp(logit), weight.error / std::sqrt(c.d) +
                                   (3 * std::abs(logit) + 4) * accumulator_roundoff(c.dtype)};
  }
}

void weigh_linearly(const AttentionCase& c, std::vector<Weight>& weights) {
  for (Weight& weight : weights)
    weight.error = weight.error / weight.value + 12 * accumulator_roundoff(c.dtype);
}

/// Appends one row of the output: the weighted mean of the values from `first_key` on.
void append_mean(const AttentionCase& c, const std::vector<Weight>& weights, const Tensor& values,
                 int64_t first_key, Expected& expected) {
  double total = 0;
  double weight_error = 0;
  for (const Weight& weight : weights) total += weight.value;
  // A key counts towards the error if it has weight, or could have by its own error.
  for (const Weight& weight : weights) {
    if (weight.value * std::exp(weight.error) > 1e-30 * total)
      weight_error = std::max(weight_error, weight.error);
  }
  Row value(c.d), sum(c.d), magnitude(c.d), squares(c.d), peak(c.d);
  for (size_t key = 0; key < weights.size(); ++key) {
    read_row(values, first_key + key, value);
    const double share = weights[key].value / total;
    for (int64_t i = 0; i < c.d; ++i) {
      const double term = share * value[i];
      sum[i] += term;
      magnitude[i] += std::abs(term);
      squares[i] += term * term;
      peak[i] = std::max(peak[i], std::abs(sum[i]));
    }
  }
  // Each term is off by the error of its weight and of the total, by that of two long sums, and by
  // a rounding of the weight to a 16-bit type. Independent errors add as a root of squares, but
  // never to more than their magnitudes; those of a running sum follow its peak.
  const double rounding = c.dtype == DType::f32 ? 0 : unit_roundoff(c.dtype);
  const double relative =
      2 * weight_error + sum_bound(std::ssize(weights), 2, c.dtype) + 1.5 * rounding;
  for (int64_t i = 0; i < c.d; ++i) {
    const double spread = std::min(magnitude[i], 4 * std::sqrt(squares[i]) + peak[i]);
    expected.values.push_back(sum[i]);
    expected.bounds.push_back(bound_after_rounding(sum[i], relative * spread, c.dtype));
  }
}

double identity(double x) { return x; }
double elu_plus_one(double x) { return x > 0 ? x + 1 : std::exp(x); }

/// Both kinds are means of the values, weighted by a function of feature(q) · feature(k).
Expected attend(const Case& keys, const Tensors& inputs, Random& random, double (*feature)(double),
                Weigh weigh) {
  const AttentionCase c(keys);
  const std::vector<int64_t> rows = positions_to_check({c.b * c.h, c.sq}, 4.0 * c.s * c.d, random);
  // Rows of a long sequence are dear, so that even the least sample is thinned.
  constexpr double kBudget = 4e7;
  const auto stride = static_cast<size_t>(
      std::clamp(rows.size() * (1.0 * c.s * c.d) / kBudget, 1.0, rows.size() / 8.0 + 1));
  Expected expected;
  Row query(c.d), key(c.d);
  // One KV head's features.
  Row features;
  int64_t held = -1;
  for (size_t index = (rows.size() - 1) % stride; index < rows.size(); index += stride) {
    const int64_t row = rows[index];
    const int64_t first_key = row / c.sq / (c.h / c.hkv) * c.s;
    if (std::exchange(held, first_key) != first_key) features.clear();
    read_row(inputs[0], row, query);
    std::ranges::transform(query, query.begin(), feature);
    std::vector<Weight> weights(c.visible(row % c.sq));
    for (size_t j = 0; j < weights.size(); ++j) {
      if (features.size() == j * c.d) {
        read_row(inputs[1], first_key + j, key);
        std::ranges::transform(key, std::back_inserter(features), feature);
      }
      double sum = 0;
      double magnitude = 0;
      for (int64_t i = 0; i < c.d; ++i) {
        sum += query[i] * features[j * c.d + i];
        magnitude += std::abs(query[i] * features[j * c.d + i]);
      }
      weights[j] = {sum, sum_bound(c.d, magnitude, c.dtype)};
    }
    weigh(c, weights);
    append_mean(c, weights, inputs[2], first_key, expected);
    for (int64_t i = 0; i < c.d; ++i) expected.positions.push_back(row * c.d + i);
  }
  return expected;
}

/// The keys that both kinds have, but for h.
std::string draw_shared(Random& random, int64_t s) {
  // A braced list, unlike a call's arguments, is evaluated in order with every compiler.
  const std::array sizes = {random.chance(0.6) ? 1 : random.size(2, 16),
                            random.chance(0.5)
                                ? random.pick<int64_t>({32, 64, 64, 80, 96, 128, 128, 256})
                                : random.size(8, 256),
                            random.pick<int64_t>({0, 1})};
  return std::format("b:{}/s:{}/d:{}/causal:{}/dtype:{}", sizes[0], s, sizes[1], sizes[2],
                     random.pick({"f32", "f32", "f16", "bf16"}));
}

std::string draw_softmax(Random& random) {
  const int64_t s = random.size(4, 32768);
  const std::array sizes = {random.size(1, 16), random.chance(0.5) ? 1 : random.size(2, 8),
                            random.pick<int64_t>({s, s, s, 1, 1, random.size(1, s + s / 4)})};
  return std::format("{}/hkv:{}/h:{}/sq:{}", draw_shared(random, s), sizes[0], sizes[0] * sizes[1],
                     sizes[2]);
}

std::string draw_linear(Random& random) {
  const std::string shared = draw_shared(random, random.size(16, 32768));
  return std::format("{}/h:{}", shared, random.size(1, 16));
}

Key like(const char* name, const char* earlier) {
  return Key::size(name).otherwise(earlier, [=](const Case& keys) { return keys.text(earlier); });
}

const std::vector<DType> kDTypes = {DType::f32, DType::f16, DType::bf16};

const Registration kSoftmax({
    .op = "attn",
    .family = "attention",
    .summary = "softmax(qkᵀ/√d)v, with grouped KV heads and an optional causal mask",
    .keys = {Key::size("b"), Key::size("h"), Key::size("s"), Key::size("d"), like("hkv", "h"),
             like("sq", "s"), Key::flag("causal"), Key::dtype(kDTypes)},
    .signature = softmax_signature,
    .reference =
        [](const Case& keys, const Tensors& inputs, Random& random) {
          return attend(keys, inputs, random, identity, weigh_by_softmax);
        },
    .draw = draw_softmax,
});

const Registration kLinear({
    .op = "attn_linear",
    .family = "attention",
    .summary = "φ(q)·Σφ(k)vᵀ / φ(q)·Σφ(k), with φ = elu + 1",
    .keys = {Key::size("b"), Key::size("h"), Key::size("s"), Key::size("d"), Key::flag("causal"),
             Key::dtype(kDTypes)},
    .signature = linear_signature,
    .reference =
        [](const Case& keys, const Tensors& inputs, Random& random) {
          return attend(keys, inputs, random, elu_plus_one, weigh_linearly);
        },
    .draw = draw_linear,
});

}  // namespace
}  // namespace bench
