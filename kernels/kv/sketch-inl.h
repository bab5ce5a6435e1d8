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
