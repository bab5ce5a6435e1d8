#include "benchmarks/module/module.h"
#include "benchmarks/workloads/kv_rows.h"

namespace bench {
namespace {

using kv::Format;
using kv::kBlockSize;
using kv::kRowSize;
using kv::kSketchSize;
using plain::half_at;

// Below this many rows, waking a second thread costs more than it saves.
constexpr int64_t kLeastParallel = 64;

float score_turbo3(const float* query, const uint8_t* row, bool /*residual*/) {
  float total = 0;
  for (int block = 0; block < 4; ++block, row += 14, query += kBlockSize) {
    uint64_t low = 0;
    uint32_t high = 0;
    std::memcpy(&low, row + 2, sizeof(low));
    std::memcpy(&high, row + 10, sizeof(high));
    float sum = 0;
    for (int j = 0; j < kBlockSize; ++j, low >>= 2, high >>= 1) {
      sum += query[j] * kv::kTurbo3Centroids[(low & 3) | (high & 1) << 2];
    }
    total += half_at<Float16>(row) * sum;
  }
  return total;
}

float score_turbo4(const float* query, const uint8_t* row, bool /*residual*/) {
  float total = 0;
  for (int block = 0; block < 4; ++block, row += 18, query += kBlockSize) {
    float sum = 0;
    for (int j = 0; j < 16; ++j) {
      sum += query[j] * kv::kTurbo4Centroids[row[2 + j] & 15] +
             query[j + 16] * kv::kTurbo4Centroids[row[2 + j] >> 4];
    }
    total += half_at<Float16>(row) * sum;
  }
  return total;
}

float score_trellis(const float* query, const uint8_t* row, bool /*residual*/) {
  float sum = 0;
  for (int i = 0; i < kRowSize; ++i) {
    uint16_t window = 0;
    std::memcpy(&window, row + 2 + 3 * i / 8, sizeof(window));
    sum += query[i] * kv::kTrellisCodebook[window >> 3 * i % 8 & 511];
  }
  return half_at<Float16>(row) * sum;
}

float score_qjl(const float* sketch, const uint8_t* row, bool /*residual*/) {
  static constexpr std::array<float, 2> kSigns = {-1, 1};
  float total = 0;
  for (int byte = 0; byte < kSketchSize / 8; ++byte) {
    float sum = 0;
    for (int bit = 0; bit < 8; ++bit) sum += kSigns[row[byte] >> bit & 1] * sketch[8 * byte + bit];
    total += sum;
  }
  return static_cast<float>(kv::kSketchScale) * half_at<BFloat16>(row + 32) * total;
}

/// The query has been through the Hadamard transform.
float score_polar(const float* query, const uint8_t* row, bool residual) {
  const float step = residual ? kv::kResidualStep * (2 * (row[66] & 1) - 1) : 0;
  float sum = 0;
  for (int i = 0; i < kRowSize; i += 2) {
    const uint8_t codes = row[2 + i / 2];
    sum += query[i] * (kv::kPolarCentroids[codes & 15] + step * kv::kResidualSigns[i]) +
           query[i + 1] * (kv::kPolarCentroids[codes >> 4] + step * kv::kResidualSigns[i + 1]);
  }
  return half_at<Float16>(row) / kRowSize * sum;
}

void score(const KvScoreCase& c, const Buffers& buffers) {
  const Format format = c.keys.format;
  const auto
      score_row = std::array{score_turbo3, score_turbo4, score_trellis,
                             score_qjl,    score_polar,  score_polar}[static_cast<int>(format)];
  const int64_t tokens = c.keys.tokens;
#pragma omp parallel if (c.heads * tokens >= kLeastParallel)
  for (int64_t head = 0; head < c.heads; ++head) {
    const float* query = buffers.in<float>(0) + head * query_size(format);
    const uint8_t* rows =
        buffers.in<uint8_t>(1) + head / (c.heads / c.keys.heads) * tokens * row_bytes(format);
    plain::Row<float> transformed;
    if (format == Format::polar) {
      std::copy_n(query, kRowSize, transformed.begin());
      plain::hadamard(transformed, kRowSize);
      query = transformed.data();
    }
#pragma omp for nowait
    for (int64_t token = 0; token < tokens; ++token) {
      buffers.out<float>()[head * tokens + token] =
          score_row(query, rows + token * row_bytes(format), c.keys.residual);
    }
  }
}

/// Flattened, so that the compiler specialises the decoder to the format.
template <Format kFormat>
[[gnu::flatten]] plain::Row<float> decode(bool residual, const uint8_t* row) {
  return plain::decode_value<float>(kFormat, residual, row);
}

template <Format kFormat>
void attend(const KvAttentionCase& c, const Buffers& buffers) {
#pragma omp parallel for schedule(dynamic) if (c.rows() * c.keys.tokens >= kLeastParallel)
  for (int64_t row = 0; row < c.rows(); ++row) {
    const int64_t first = c.head_of(row) * c.keys.tokens;
    std::vector<float> scores(c.queries.visible(row / c.queries.heads, c.keys.tokens));
    float greatest = -INFINITY;
    for (size_t token = 0; token < scores.size(); ++token) {
      const uint8_t* key = buffers.in<uint8_t>(1) + (first + token) * row_bytes(Format::qjl);
      scores[token] =
          c.queries.scale * score_qjl(buffers.in<float>(0) + row * kSketchSize, key, false);
      if (std::isfinite(scores[token])) greatest = std::max(greatest, scores[token]);
    }
    plain::Row<float> sum = {};
    float denominator = 0;
    for (size_t token = 0; token < scores.size() && std::isfinite(greatest); ++token) {
      const float weight = std::exp(scores[token] - greatest);
      const plain::Row<float> value = decode<kFormat>(
          c.values.residual, buffers.in<uint8_t>(2) + (first + token) * row_bytes(kFormat));
      for (int i = 0; i < kRowSize; ++i) sum[i] += weight * value[i];
      denominator += weight;
    }
    for (int i = 0; i < kRowSize; ++i) {
      buffers.out<float>()[row * kRowSize + i] = denominator == 0 ? 0 : sum[i] / denominator;
    }
  }
}

const Operation kScore("kv_score", [](const Request& request) -> Prepared {
  return {.run = [c = KvScoreCase(request)](const Buffers& buffers) { score(c, buffers); }};
});

const Operation kAttention("kv_attn", [](const Request& request) -> Prepared {
  return {.run = [c = KvAttentionCase(request)](const Buffers& buffers) {
    (c.values.format == Format::tbq3 ? attend<Format::tbq3> : attend<Format::polar>)(c, buffers);
  }};
});

const Operation kEncode("kv_encode", [](const Request& request) -> Prepared {
  const KvEncodeCase c(request);
  const auto encoder = share(plain::Encoder<float>(c.format, c.residual, c.seed));
  return {.run = [c, encoder](const Buffers& buffers) {
#pragma omp parallel for if (c.rows >= 8)
    for (int64_t row = 0; row < c.rows; ++row) {
      encoder->encode(buffers.in<float>(0) + row * kRowSize,
                      buffers.out<uint8_t>() + row * row_bytes(c.format));
    }
  }};
});

}  // namespace
}  // namespace bench
