// Scores of the codebook formats, and the walk over tiles that all formats share.

#include <bit>

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_SCORE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_SCORE_INL_H
#undef KERNELS_KV_SCORE_INL_H
#else
#define KERNELS_KV_SCORE_INL_H
#endif

#include "kernels/kv/sketch-inl.h"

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
template <int kEntries>
struct NibbleValues {
  using Table = float;
  Codebook<kEntries> codebook;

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

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL

/// Each byte of the trellis codebook, as a table of its own.
alignas(64) inline constexpr auto kPlanes = [] {
  std::array<std::array<uint8_t, 512>, 4> planes{};
  for (int i = 0; i < 2048; ++i) {
    planes[i % 4][i / 4] = std::bit_cast<uint32_t>(kTrellisCodebook[i / 4]) >> (i % 4 * 8);
  }
  return planes;
}();

/// Byte permutes index 128 entries for 64 lanes at once, so each byte of the 512 floats takes
/// four of them: a quarter of a permute for each value, where a gather takes over a cycle.
inline HWY_NOINLINE void decode_trellis(const Tile& tile, float (*values)[kTile]) {
  // Orders a block's bytes by state, then token, so that interleaving the planes gives each state
  // a vector of its own.
  const __m512i by_state = _mm512_set4_epi32(0x0F0B0703, 0x0E0A0602, 0x0D090501, 0x0C080400);
  for (int word = 0; word < 16; ++word) {
    for (int first = 0; first < 8; first += 4) {
      const __m512i offsets = _mm512_set1_epi64(0x2926232009060300 + first * 0x0303030303030303);
      const __m512i top_offsets = _mm512_add_epi8(offsets, _mm512_set1_epi8(1));
      __m512i index[2];
      __m512i bytes[2][4];
      __mmask64 bit7[2];
      __mmask64 bit8[2];
      unroll<2>([&](auto half) KERNELS_LAMBDA {
        const __m512i bits = _mm512_load_si512(&tile.words[word][half * kWidth]);
        const auto fields = [&](__m512i at) KERNELS_LAMBDA {
          return _mm512_shuffle_epi8(_mm512_maskz_multishift_epi64_epi8(~0ULL, at, bits), by_state);
        };
        index[half] = fields(offsets);
        bit7[half] = _mm512_movepi8_mask(index[half]);
        bit8[half] = _mm512_movepi8_mask(fields(top_offsets));
      });
      unroll<8>([&](auto step) KERNELS_LAMBDA {
        constexpr int kHalf = step % 2;
        const auto* table = reinterpret_cast<const __m512i*>(kPlanes[step / 2].data());
        // Lanes outside a permute's mask keep their index for the next one.
        const auto of_256 = [&](const __m512i* part) KERNELS_LAMBDA {
          const __m512i upper =
              _mm512_mask2_permutex2var_epi8(part[2], index[kHalf], bit7[kHalf], part[3]);
          return _mm512_mask2_permutex2var_epi8(part[0], upper, _knot_mask64(bit7[kHalf]), part[1]);
        };
        bytes[kHalf][step / 2] =
            _mm512_mask_blend_epi8(bit8[kHalf], of_256(table), of_256(table + 4));
      });
      unroll<2>([&](auto half) KERNELS_LAMBDA {
        const __m512i* planes = bytes[half];
        const __m512i low[2] = {_mm512_unpacklo_epi8(planes[0], planes[1]),
                                _mm512_unpackhi_epi8(planes[0], planes[1])};
        const __m512i high[2] = {_mm512_unpacklo_epi8(planes[2], planes[3]),
                                 _mm512_unpackhi_epi8(planes[2], planes[3])};
        unroll<4>([&](auto state) KERNELS_LAMBDA {
          _mm512_store_si512(&values[8 * word + first + state][half * kWidth],
                             state % 2 == 0
                                 ? _mm512_unpacklo_epi16(low[state / 2], high[state / 2])
                                 : _mm512_unpackhi_epi16(low[state / 2], high[state / 2]));
        });
      });
    }
  }
}

#else

inline HWY_NOINLINE void decode_trellis(const Tile& tile, float (*values)[kTile]) {
  for (int word = 0; word < 16; ++word) {
    for (int lane = 0; lane < kTile; lane += kWidth) {
      const Words bits = hn::Load(kWords, &tile.words[word][lane]);
      unroll<8>([&](auto slot) KERNELS_LAMBDA {
        const Words state = hn::And(hn::ShiftRight<3 * slot>(bits), hn::Set(kWords, 511));
        hn::Store(
            hn::GatherIndex(kFloats, kTrellisCodebook.data(), hn::BitCast(Tag<int32_t>(), state)),
            kFloats, &values[8 * word + slot][lane]);
      });
    }
  }
}

#endif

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
    Floats sums[kQueries * kChains][2];
    unroll<2 * kQueries * kChains>([&](auto i)
                                       KERNELS_LAMBDA { sums[i / 2][i % 2] = hn::Zero(kFloats); });
#pragma GCC unroll 1
    for (int word = 4 * block; word < 4 * block + 4; ++word) {
      unroll<8>([&](auto slot) KERNELS_LAMBDA {
        const Floats low = values.template at<slot>(tile, word, 0);
        const Floats high = values.template at<slot>(tile, word, kWidth);
        unroll<kQueries>([&](auto query) KERNELS_LAMBDA {
          const Floats factor = hn::Set(kFloats, queries[query].values[8 * word + slot]);
          Floats* sum = sums[query * kChains + slot % kChains];
          sum[0] = hn::MulAdd(low, factor, sum[0]);
          sum[1] = hn::MulAdd(high, factor, sum[1]);
        });
      });
    }
    unroll<2 * kQueries>([&](auto i) KERNELS_LAMBDA {
      Floats sum = sums[i / 2 * kChains][i % 2];
      unroll<kChains - 1>([&](auto chain) KERNELS_LAMBDA {
        sum = hn::Add(sum, sums[i / 2 * kChains + chain + 1][i % 2]);
      });
      Floats& total = totals[i / 2][i % 2];
      total = hn::MulAdd(sum, hn::Load(kFloats, tile.scales[block] + i % 2 * kWidth), total);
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
  using Values =
      std::conditional_t<kTrellis, TrellisValues, NibbleValues<kFormat == Format::turbo3 ? 8 : 16>>;
  OrderedQuery queries[kMostQueries];
  for (int query = 0; query < task.query_count; ++query) {
    queries[query].prepare<kFormat>(task.queries + query * kRowSize, task.layout);
  }
  Tile tile;
  alignas(64) float decoded[kTrellis ? kRowSize : 1][kTile];
  for_each_tile<row_bytes(kFormat)>(
      task, [&](const uint8_t* rows, float* scores, int64_t stride) KERNELS_LAMBDA {
        unpack<kFormat>(rows, tile);
        const typename Values::Table* table = nullptr;
        if constexpr (kTrellis) {
          decode_trellis(tile, decoded);
          table = decoded;
        } else {
          table = codebook_of(kFormat).data();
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
