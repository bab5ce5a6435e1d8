// qjl scores. A query is expanded into tables of every signed sum of four of its values, so that
// one permute and one addition take in four signs of a vector of tokens.

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_SKETCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_SKETCH_INL_H
#undef KERNELS_KV_SKETCH_INL_H
#else
#define KERNELS_KV_SKETCH_INL_H
#endif

#include "kernels/kv/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

struct alignas(64) SignTables {
  float sums[kSketchSize / 4][OddTable::kEntries];

  /// For scores times `scale`.
  void prepare(const float* sketch, double scale) {
    const Floats factor = hn::Set(kFloats, static_cast<float>(scale * kSketchScale));
    for (int entry = 0; entry < OddTable::kEntries; entry += kWidth) {
      Floats signs[4];
      unroll<4>([&](auto bit) KERNELS_LAMBDA {
        const auto set = hn::TestBit(hn::Iota(kWords, entry), hn::Set(kWords, 1U << bit));
        signs[bit] = hn::IfThenElse(hn::RebindMask(kFloats, set), factor, hn::Neg(factor));
      });
      for (int table = 0; table < kSketchSize / 4; ++table) {
        Floats sum = hn::Mul(signs[0], hn::Set(kFloats, sketch[4 * table]));
        unroll<3>([&](auto bit) KERNELS_LAMBDA {
          sum = hn::MulAdd(signs[bit + 1], hn::Set(kFloats, sketch[4 * table + bit + 1]), sum);
        });
        hn::Store(OddTable::fold_entries(sum), kFloats, &sums[table][entry]);
      }
    }
  }
};

/// Writes kTile scores for each of kQueries queries, `stride` apart.
template <int kQueries>
HWY_NOINLINE void score_signs(const Tile& tile, const SignTables* tables, float* scores,
                              int64_t stride) {
  constexpr int kChains = kQueries <= 2 ? 2 : 1;
  Sums<kQueries, kChains> sums;
#pragma GCC unroll 1
  for (int word = 0; word < 8; ++word) {
    Words bits[2] = {hn::Load(kWords, tile.words[word]),
                     hn::Load(kWords, tile.words[word] + kWidth)};
    unroll<8>([&](auto field) KERNELS_LAMBDA {
      unroll<kQueries>([&](auto query) KERNELS_LAMBDA {
        const OddTable table(tables[query].sums[8 * word + field]);
        Floats* sum = sums.chain(query, field);
        sum[0] = hn::Add(sum[0], table(bits[0]));
        sum[1] = hn::Add(sum[1], table(bits[1]));
      });
      bits[0] = hn::ShiftRight<4>(bits[0]);
      bits[1] = hn::ShiftRight<4>(bits[1]);
    });
  }
  sums.for_each_total([&](int query, int lane, Floats sum) KERNELS_LAMBDA {
    store(hn::Mul(sum, hn::Load(kFloats, tile.scales[0] + lane)), kFloats,
          scores + query * stride + lane);
  });
}

/// Up to this many tokens, plain dot products cost less than the tables and one tile.
inline constexpr int kFewTokens = 12;

/// Writes one key's score times `scale` for each sketch, `stride` apart.
inline HWY_NOINLINE void score_key(const uint8_t* row, const float* const* sketches, int queries,
                                   double scale, float* scores, int64_t stride) {
  const float length = std::bit_cast<BFloat16>(read<uint16_t>(row + 32));
  const Floats factor = hn::Set(kFloats, static_cast<float>(scale * kSketchScale));
  const Words lane_bits = hn::Shl(hn::Set(kWords, 1), hn::Iota(kWords, 0));
  Run<kSketchSize> key;
  key.each([&](Floats& signs, int at) KERNELS_LAMBDA {
    const auto set =
        hn::TestBit(hn::Set(kWords, read<uint16_t>(row + at / 8) >> at % 8), lane_bits);
    signs = hn::IfThenElse(hn::RebindMask(kFloats, set), factor, hn::Neg(factor));
  });
  for (int query = 0; query < queries; ++query) {
    scores[query * stride] = length * key.dot(Run<kSketchSize>::from(sketches[query]));
  }
}

HWY_INLINE void score_sketches(const uint8_t* rows, const SignTables* tables, int queries,
                               float* scores, int64_t stride) {
  Tile tile;
  unpack<Format::qjl>(rows, tile);
  for_each_part(queries, [&](auto count, int first) KERNELS_LAMBDA {
    score_signs<count>(tile, tables + first, scores + first * stride, stride);
  });
}

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
