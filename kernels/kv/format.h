// The row formats of a quantized KV cache, and the shapes of the work on one. docs/kv.md gives the
// byte layouts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/kv/tables.h"

namespace kernels::kv {

/// Values in a row: one token's key or value for one head.
inline constexpr int kRowSize = 128;
/// Values that share a scale in turbo3, turbo4 and tbq3.
inline constexpr int kBlockSize = 32;
/// Values in a qjl sketch.
inline constexpr int kSketchSize = 256;

/// polar and polar_preht are the same bytes; they differ in the query that `score` is given.
enum class Format : int32_t { turbo3, turbo4, turbo3_tcq, qjl, polar, polar_preht, tbq3 };

inline constexpr std::array<std::string_view, 7> kFormatNames = {
    "turbo3", "turbo4", "turbo3_tcq", "qjl", "polar", "polar_preht", "tbq3"};

constexpr std::string_view name_of(Format format) {
  return kFormatNames[static_cast<size_t>(format)];
}

constexpr int row_bytes(Format format) {
  return std::array<int, 7>{56, 72, 52, 34, 82, 82, 56}[static_cast<size_t>(format)];
}

/// The floats of one query, in the form that keys of this format are scored against.
constexpr int query_size(Format format) { return format == Format::qjl ? kSketchSize : kRowSize; }

constexpr bool is_polar(Format format) {
  return format == Format::polar || format == Format::polar_preht;
}

/// The values that a format's codes stand for; none for qjl.
constexpr std::span<const float> codebook_of(Format format) {
  if (format == Format::turbo3) return kTurbo3Centroids;
  if (format == Format::turbo4) return kTurbo4Centroids;
  if (format == Format::turbo3_tcq) return kTrellisCodebook;
  if (format == Format::tbq3) return kTbq3Centroids;
  return is_polar(format) ? kPolarCentroids : std::span<const float>();
}

/// How the keys, or the values, of a cache lie in memory: [heads][capacity] rows.
struct Layout {
  Format format;
  /// The rows in use at the start of each head.
  int64_t tokens;
  int64_t heads = 1;
  /// Whether polar rows are read with their residual bit.
  bool residual = false;
  /// Rows from one head's start to the next; 0 for `tokens`.
  int64_t capacity = 0;

  constexpr int64_t stride() const { return capacity > 0 ? capacity : tokens; }

  /// From the first row to the end of the last one in use.
  constexpr int64_t bytes() const {
    return tokens == 0 ? 0 : ((heads - 1) * stride() + tokens) * row_bytes(format);
  }
};

/// The queries of a fused attention: [positions][heads] sketches.
struct Queries {
  /// A multiple of the cache's heads; consecutive query heads share one of those.
  int64_t heads = 1;
  int64_t positions = 1;
  /// If set, position p sees only the tokens up to `first_position` + p.
  bool causal = false;
  int64_t first_position = 0;
  /// Multiplies the scores; 1 / √128 by default.
  float scale = 0.088388347648318447F;

  /// How many of a cache's tokens this position sees.
  constexpr int64_t visible(int64_t position, int64_t tokens) const {
    if (!causal) return tokens;
    return std::clamp<int64_t>(std::min(first_position, tokens) + position + 1, 0, tokens);
  }
};

/// Refuse, with std::invalid_argument, what no device can score or attend to.
void validate_score(const Layout& keys, int64_t heads);
void validate_attention(const Layout& keys, const Layout& values, const Queries& queries);

}  // namespace kernels::kv
