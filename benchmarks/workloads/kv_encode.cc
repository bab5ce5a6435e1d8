// kv_encode. An encoder's bytes are right if they are the reference's, but for choices that
// rounding in f32 could have decided either way.

#include "benchmarks/api/workload.h"
#include "benchmarks/workloads/kv_rows.h"

#include <format>

namespace bench {
namespace {

using kv::Format;
using kv::kRowSize;
using Encoder = plain::Encoder<double>;
using Fields = plain::Fields<double>;

// A target has been through a sum of 128 terms and up to seven butterflies: 32 roundings, relative
// to the root mean square of the targets or to the target itself, cover that.
constexpr double kSlack = 32 * 0x1p-24;

double squared_error(const Encoder::Targets& targets, const Fields& fields) {
  double sum = 0;
  for (int i = 0; i < kRowSize; ++i) {
    sum += std::pow(targets.values[i] - kv::kTrellisCodebook[fields.codes[i]], 2);
  }
  return sum;
}

std::string judge_codes(Format format, const Encoder& encoder, const Encoder::Targets& targets,
                        const Fields& found) {
  if (format == Format::turbo3_tcq) {
    const double least = squared_error(targets, encoder.choose(targets));
    const double error = squared_error(targets, found);
    if (error <= least * (1 + 4 * kSlack)) return {};
    return std::format("its path has a squared error of {}, and the best one {}", error, least);
  }
  const int count = query_size(format);
  const double typical = plain::length_of<double>(targets.values.data(), count) / std::sqrt(count);
  const auto codes_after = [&](double slack) {
    Encoder::Targets moved = targets;
    for (double& value : moved.values) value += slack * (typical + std::abs(value));
    return encoder.codes_for(moved);
  };
  const plain::Codes low = codes_after(-kSlack);
  const plain::Codes high = codes_after(kSlack);
  for (int i = 0; i < count; ++i) {
    if (found.codes[i] < low[i] || found.codes[i] > high[i]) {
      return std::format("code {} is {}, not {}", i, found.codes[i], low[i]);
    }
  }
  return {};
}

std::string judge_row(const KvEncodeCase& c, const Encoder& encoder, const float* x,
                      const uint8_t* bytes) {
  const Encoder::Targets targets = encoder.targets_of(x);
  const Fields found = plain::read_fields<double>(c.format, bytes);
  if (std::string fault = judge_codes(c.format, encoder, targets, found); !fault.empty()) {
    return fault;
  }
  Fields wanted = found;
  encoder.complete(targets, wanted);
  if (c.residual && std::abs(encoder.residual_of(targets, found)) <= kSlack * kRowSize) {
    wanted.residual = found.residual;
  }
  for (int block = 0; block < 4; ++block) {
    const auto stored = [&](double scale) {
      return plain::stored_scale(c.format, static_cast<float>(scale));
    };
    double& scale = wanted.scales[block];
    if (stored(found.scales[block]) == stored(scale * (1 - kSlack)) ||
        stored(found.scales[block]) == stored(scale * (1 + kSlack))) {
      scale = found.scales[block];
    }
  }
  std::vector<uint8_t> rewritten(row_bytes(c.format));
  plain::write_fields(c.format, wanted, rewritten.data());
  const auto [expected, actual] = std::mismatch(rewritten.begin(), rewritten.end(), bytes);
  if (expected == rewritten.end()) return {};
  return std::format("byte {} is {}, not {}", actual - bytes, *actual, *expected);
}

/// Multiply-adds in a row: the projection, the trellis's 512 squared errors a step, or a transform
/// and two passes.
double cost_of(Format format) {
  if (format == Format::qjl) return kRowSize * kv::kSketchSize;
  return format == Format::turbo3_tcq ? kRowSize * 512 : kRowSize * 5;
}

Signature signature(const Case& keys) {
  const KvEncodeCase c(keys);
  kernels::require(!c.residual || is_polar(c.format), "residual goes with polar, not ",
                   name_of(c.format));
  return {.inputs = {{"x", DType::f32, {c.rows, kRowSize}}},
          .output = {"out", DType::u8, {c.rows, row_bytes(c.format)}},
          .flops = 2 * cost_of(c.format) * c.rows,
          .nominal_seconds = (1e-7 + 5e-11 * cost_of(c.format)) * c.rows};
}

Expected reference(const Case& keys, const Tensors& inputs, Random& random) {
  const KvEncodeCase c(keys);
  const std::vector<int64_t> rows = positions_to_check({c.rows}, cost_of(c.format) + 4000, random);
  std::vector<float> sample;
  for (const int64_t row : rows) {
    const float* x = inputs[0].data<float>() + row * kRowSize;
    sample.insert(sample.end(), x, x + kRowSize);
  }
  return {.judge = [=, encoder = Encoder(c.format, c.residual, c.seed)](const Tensor& output) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string fault = judge_row(c, encoder, &sample[i * kRowSize],
                                          output.data<uint8_t>() + rows[i] * row_bytes(c.format));
      if (!fault.empty()) return std::format("row {}: {}", rows[i], fault);
    }
    return std::string();
  }};
}

std::string draw(Random& random) {
  const auto format = static_cast<Format>(random.between(0, 6));
  const int64_t rows = random.size(1, 65536);
  const bool residual = is_polar(format) && random.chance(0.5);
  return std::format("format:{}/n:{}/residual:{:d}/seed:{}", name_of(format), rows, residual,
                     format == Format::qjl ? random.bits() : 66);
}

const Registration kEncode({
    .op = "kv_encode",
    .family = "kv",
    .summary = "rows of 128 floats into a quantized cache's format",
    .keys = {Key::choice("format", {kv::kFormatNames.begin(), kv::kFormatNames.end()}),
             Key::size("n"), Key::flag("residual"), Key::bits("seed").otherwise("66")},
    .signature = signature,
    .reference = reference,
    .draw = draw,
});

}  // namespace
}  // namespace bench
