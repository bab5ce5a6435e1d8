// What the plans ask of the vector loops, which exist once for each instruction set.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "kernels/core/execution.h"
#include "kernels/core/integers.h"
#include "kernels/kv/format.h"

namespace kernels::kv {

/// Queries that share one pass over a head's rows. Their sign tables, 4 KiB each, fill a 32 KiB L1.
inline constexpr int kMostQueries = 8;

/// Ranges of tokens start at multiples of this, the widest tile.
inline constexpr int kTokenStep = 32;

/// Some tokens of one KV head against up to kMostQueries consecutive query heads.
struct ScoreTask {
  Layout layout;
  const uint8_t* rows;
  Range tokens;
  const float* queries;
  int query_count;
  /// [query_count][layout.tokens]
  float* scores;
};

/// One query's attention over some of the tokens, before the division and the inverse transform.
struct alignas(64) Partial {
  static constexpr float kNoScore = std::numeric_limits<float>::lowest();

  std::array<float, kRowSize> sum = {};
  /// The greatest finite score, as a power of two; the other members are relative to it.
  float maximum = kNoScore;
  float denominator = 0;
  /// The weighted sum of polar's residual steps.
  float residual = 0;
};

struct AttentionTask {
  Layout value_layout;
  const uint8_t* keys;
  const uint8_t* values;
  Range tokens;
  float scale;
  int query_count;
  std::array<const float*, kMostQueries> sketches;
  /// Each query sees the tokens before this one.
  std::array<int64_t, kMostQueries> visible;
};

struct CacheLoops {
  void (*score)(const ScoreTask& task);
  /// Writes one Partial a query.
  void (*attend)(const AttentionTask& task, Partial* partials);
  /// Merges `count` partials, kMostQueries apart, into one output row.
  void (*finish)(const Layout& values, const Partial* partials, int64_t count, float* output);
};

const CacheLoops& cache_loops(Isa isa);

/// qjl's matrix P in the forms that the loops read.
struct Projection {
  /// [kRowSize][kSketchSize]
  const float* matrix;
  /// Its transpose.
  const float* columns;
  /// [kSketchSize / kPanel][kRowSize / 2][kPanel][2]: P scaled and rounded, with no column longer
  /// than kRoundedLength before the rounding.
  const int16_t* rounded;

  static constexpr int kPanel = 64;
  /// With rows of length 2^15, sums stay below 2^31.
  static constexpr int kRoundedLength = 60000;
};

struct Encoding {
  Format format;
  bool residual;
  Projection projection;
};

struct CodecLoops {
  void (*encode)(const Encoding& encoding, const float* rows, int64_t count, uint8_t* encoded);
  void (*transform_query)(const Encoding& encoding, const float* query, float* transformed);
  /// From the scaled centroids of a row (for qjl, its scaled signs) to the row.
  void (*untransform)(const Encoding& encoding, const float* centroids, float* row);
};

const CodecLoops& codec_loops(Isa isa);

}  // namespace kernels::kv
