// Scores of the codebook formats, and the walk over tiles that all formats share.

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_SCORE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_SCORE_INL_H
#undef KERNELS_KV_SCORE_INL_H
#else
#define KERNELS_KV_SCORE_INL_H
#endif

#include "kernels/kv/sketch-inl.h"
#include "kernels/kv/trellis-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

struct alignas(64) OrderedQuery {
  /// In the order of `element_at`, with any constant factor of the format.
  float values[kRowSize];
  /// What polar's residual adds to the score of a row of length 1.
  float residual;

  template <Format kFormat>
  void prepare(const float* query, const Layout& layout) {
    static constexpr auto kOrder = [] {
      std::array<uint8_t, kRowSize> order{};
      for (int slot = 0; slot < kRowSize; ++slot) order[slot] = element_at(kFormat, slot);
      return order;
    }();
    float transformed[kRowSize];
    if constexpr (is_polar(kFormat)) {
      Row row = Row::from(query);
      if (layout.format == Format::polar) row.hadamard<kRowSize>();
      row.multiply(1.F / kRowSize);
      residual = static_cast<float>(kResidualStep) * row.dot(Row::from(kResidualSigns.data()));
      row.store_to(transformed);
      query = transformed;
    }
    for (int slot = 0; slot < kRowSize; ++slot) values[slot] = query[kOrder[slot]];
  }
};

/// The centroids of a tile's nibbles.
template <class Lookup>
struct NibbleValues {
  using Table = float;
  Lookup codebook;

  HWY_INLINE explicit NibbleValues(const Table* centroids) : codebook(centroids) {}

  template <int kSlot>
  HWY_INLINE Floats at(const Tile& tile, int word, int lane) const {
    return codebook(hn::ShiftRight<4 * kSlot>(hn::Load(kWords, &tile.words[word][lane])));
  }
};

/// The trellis codebook is too large for registers, so its entries are looked up beforehand.
struct TrellisValues {
  using Table = float[kTile];
  const Table* values;

  HWY_INLINE explicit TrellisValues(const Table* decoded) : values(decoded) {}

  template <int kSlot>
  HWY_INLINE Floats at(const Tile& /*tile*/, int word, int lane) const {
    return hn::Load(kFloats, &values[8 * word + kSlot][lane]);
  }
};

/// Writes kTile scores for each of kQueries queries, `stride` apart.
template <class Values, int kQueries>
HWY_NOINLINE void score_codes(const Tile& tile, const typename Values::Table* table,
                              const OrderedQuery* queries, bool residual, float* scores,
                              int64_t stride) {
  constexpr int kChains = kQueries == 1 ? (kRegisters > 16 ? 4 : 2) : kQueries == 2 ? 2 : 1;
  const Values values(table);
  Floats totals[kQueries][2];
  unroll<2 * kQueries>([&](auto i) KERNELS_LAMBDA {
    totals[i / 2][i % 2] = residual ? hn::Mul(hn::Load(kFloats, tile.residual + i % 2 * kWidth),
                                              hn::Set(kFloats, queries[i / 2].residual))
                                    : hn::Zero(kFloats);
  });
#pragma GCC unroll 1
  for (int block = 0; block < 4; ++block) {
    Sums<kQueries, kChains> sums;
#pragma GCC unroll 1
    for (int word = 4 * block; word < 4 * block + 4; ++word) {
      unroll<8>([&](auto slot) KERNELS_LAMBDA {
        const Floats low = values.template at<slot>(tile, word, 0);
        const Floats high = values.template at<slot>(tile, word, kWidth);
        unroll<kQueries>([&](auto query) KERNELS_LAMBDA {
          const Floats factor = hn::Set(kFloats, queries[query].values[8 * word + slot]);
          Floats* sum = sums.chain(query, slot);
          sum[0] = hn::MulAdd(low, factor, sum[0]);
          sum[1] = hn::MulAdd(high, factor, sum[1]);
        });
      });
    }
    sums.for_each_total([&](int query, int lane, Floats sum) KERNELS_LAMBDA {
      Floats& total = totals[query][lane / kWidth];
      total = hn::MulAdd(sum, hn::Load(kFloats, tile.scales[block] + lane), total);
    });
  }
  unroll<2 * kQueries>([&](auto i) KERNELS_LAMBDA {
    store(totals[i / 2][i % 2], kFloats, scores + i / 2 * stride + i % 2 * kWidth);
  });
}

/// Calls `score_tile(rows, scores, stride)` for each tile of a task.
template <int kBytes, class ScoreTile>
HWY_INLINE void for_each_tile(const ScoreTask& task, const ScoreTile& score_tile) {
  // Far enough ahead to cover the latency of memory at some 2 ns a token.
  constexpr int kAhead = 96;
  const int64_t tokens = task.layout.tokens;
  PaddedRows padded;
  float spare[kMostQueries][kTile];
  for (int64_t token = task.tokens.begin; token < task.tokens.end; token += kTile) {
    const int64_t left = task.tokens.end - token;
    prefetch_tile(task.rows, kBytes, token + kAhead);
    score_tile(padded.at(task.rows, kBytes, token, tokens),
               left >= kTile ? task.scores + token : spare[0], left >= kTile ? tokens : kTile);
    for (int query = 0; left < kTile && query < task.query_count; ++query) {
      std::copy_n(spare[query], left, task.scores + query * tokens + token);
    }
  }
}

template <Format kFormat>
HWY_NOINLINE void score_format(const ScoreTask& task) {
  constexpr bool kTrellis = kFormat == Format::turbo3_tcq;
  using Values = std::conditional_t<
      kTrellis, TrellisValues,
      NibbleValues<std::conditional_t<kFormat == Format::turbo3, Codebook<8>, OddTable>>>;
  OrderedQuery queries[kMostQueries];
  for (int query = 0; query < task.query_count; ++query) {
    queries[query].prepare<kFormat>(task.queries + query * kRowSize, task.layout);
  }
  Tile tile;
  alignas(64) float decoded[kTrellis ? kRowSize : 1][kTile];
  alignas(64) float folded[OddTable::kEntries];
  if constexpr (!kTrellis && kFormat != Format::turbo3) {
    for (int entry = 0; entry < OddTable::kEntries; entry += kWidth) {
      hn::Store(OddTable::fold_entries(load(kFloats, &codebook_of(kFormat)[entry])), kFloats,
                folded + entry);
    }
  }
  for_each_tile<row_bytes(kFormat)>(
      task, [&](const uint8_t* rows, float* scores, int64_t stride) KERNELS_LAMBDA {
        unpack<kFormat>(rows, tile);
        const typename Values::Table* table = nullptr;
        if constexpr (kTrellis) {
          decode_trellis(tile, decoded);
          table = decoded;
        } else {
          table = kFormat == Format::turbo3 ? kTurbo3Centroids.data() : folded;
        }
        for_each_part(task.query_count, [&](auto count, int first) KERNELS_LAMBDA {
          score_codes<Values, count>(tile, table, queries + first, task.layout.residual,
                                     scores + first * stride, stride);
        });
      });
}

inline void score(const ScoreTask& task) {
  const Format format = task.layout.format;
  if (format == Format::turbo3) return score_format<Format::turbo3>(task);
  if (format == Format::turbo4) return score_format<Format::turbo4>(task);
  if (format == Format::turbo3_tcq) return score_format<Format::turbo3_tcq>(task);
  if (is_polar(format)) return score_format<Format::polar>(task);
  SignTables tables[kMostQueries];
  for (int query = 0; query < task.query_count; ++query) {
    tables[query].prepare(task.queries + query * kSketchSize, 1);
  }
  for_each_tile<row_bytes(Format::qjl)>(
      task, [&](const uint8_t* rows, float* scores, int64_t stride)
                KERNELS_LAMBDA { score_sketches(rows, tables, task.query_count, scores, stride); });
}

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
