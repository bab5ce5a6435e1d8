// Fused attention, a chunk of tokens at a time: scores, a running softmax, and the weighted sum of
// the scaled centroids of the values. Their inverse transform is left to the very end.

#include <numbers>

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_FUSED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_FUSED_INL_H
#undef KERNELS_KV_FUSED_INL_H
#else
#define KERNELS_KV_FUSED_INL_H
#endif

#include "kernels/core/math-inl.h"
#include "kernels/kv/sketch-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

/// Long enough to make the reductions of a chunk negligible, and short enough that its values and
/// weights, some 30 KiB, stay in L1 while each strip of them is summed.
inline constexpr int kChunk = 256;

using ChunkFloats = float[kChunk];

/// Lane l of a vector of sums holds this one of its kWidth elements. With 16 lanes, a broadcast
/// of 64 bits gives the even lanes one word of codes and the odd lanes the next.
constexpr int element_of_lane(int lane) { return kWidth == 16 ? lane % 2 * 8 + lane / 2 : lane; }

/// Adds the weighted centroids of two vectors' worth of elements, from `element` on, of `count`
/// rows (rounded up to 4) to the sums of kQueries partials.
template <Format kFormat, int kQueries>
HWY_NOINLINE void add_values(const uint8_t* rows, int count, int element,
                             const ChunkFloats* weights, Partial* partials) {
  constexpr int kBits = kFormat == Format::tbq3 ? 3 : 4;
  constexpr int kChains = kQueries == 1 ? 4 : kQueries == 2 ? 2 : 1;
  // Eight 3-bit codes are read from a byte early: the next eight then start the next word.
  constexpr int kEarly = 4 - kBits;
  alignas(64) static constexpr auto kShifts = [] {
    std::array<uint32_t, 2 * kWidth> shifts{};
    for (int lane = 0; lane < 2 * kWidth; ++lane) {
      const int code = kWidth == 4 ? lane : element_of_lane(lane % kWidth);
      shifts[lane] = code % 8 * kBits + (code < 8 ? 8 * kEarly : 0);
    }
    return shifts;
  }();
  const Codebook<1 << kBits> codebook(codebook_of(kFormat).data());
  const Words shifts[2] = {hn::Load(kWords, kShifts.data()),
                           hn::Load(kWords, kShifts.data() + (kWidth == 4 ? kWidth : 0))};
  const auto centroids = [&](const uint8_t* codes, int half) KERNELS_LAMBDA {
    codes += half * (kWidth / 8) * kBits;
    const Words bits = kWidth == 16
                           ? hn::BitCast(kWords, hn::Set(Tag<uint64_t>(), read<uint64_t>(codes)))
                           : hn::Set(kWords, read<uint32_t>(codes));
    return codebook(hn::Shr(bits, shifts[half]));
  };

  rows += 2 - kEarly + element / 8 * kBits + (kFormat == Format::tbq3 ? element / 32 * 2 : 0);
  Sums<kQueries, kChains> sums;
  for (int64_t token = 0; token < count; token += 4, rows += 4 * row_bytes(kFormat)) {
    unroll<4>([&](auto step) KERNELS_LAMBDA {
      const Floats low = centroids(rows + step * row_bytes(kFormat), 0);
      const Floats high = centroids(rows + step * row_bytes(kFormat), 1);
      unroll<kQueries>([&](auto query) KERNELS_LAMBDA {
        const Floats weight = hn::Set(kFloats, weights[query][token + step]);
        Floats* sum = sums.chain(query, step);
        sum[0] = hn::MulAdd(low, weight, sum[0]);
        sum[1] = hn::MulAdd(high, weight, sum[1]);
      });
    });
  }
  sums.for_each_total([&](int query, int lane, Floats sum) KERNELS_LAMBDA {
    float* total = &partials[query].sum[element + lane];
    hn::Store(hn::Add(hn::Load(kFloats, total), sum), kFloats, total);
  });
}

inline float power_of_two(float exponent) {
  return hn::GetLane(exp2_flushed(kFloats, hn::Set(kFloats, exponent)));
}

/// Turns `count` scores, of which the first `visible` count, into weights relative to the running
/// maximum, and rescales the partial if that has risen.
inline HWY_NOINLINE void weigh(float* scores, int count, int64_t visible, Partial& partial) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (visible < count)
    std::fill(scores + std::max<int64_t>(visible, 0), scores + count, -kInfinity);
  Floats greatest = hn::Set(kFloats, partial.maximum);
  for (int token = 0; token < count; token += kWidth) {
    const Floats score = hn::Load(kFloats, scores + token);
    greatest =
        hn::MaskedMaxOr(greatest, hn::Lt(score, hn::Set(kFloats, kInfinity)), greatest, score);
  }
  const float maximum = hn::ReduceMax(kFloats, greatest);
  if (maximum > partial.maximum) {
    const float factor = power_of_two(partial.maximum - maximum);
    for (float& sum : partial.sum) sum *= factor;
    partial.denominator *= factor;
    partial.residual *= factor;
    partial.maximum = maximum;
  }
  Floats total = hn::Zero(kFloats);
  for (int token = 0; token < count; token += kWidth) {
    const Floats weight = exp2_flushed(
        kFloats, hn::Sub(hn::Load(kFloats, scores + token), hn::Set(kFloats, maximum)));
    hn::Store(weight, kFloats, scores + token);
    total = hn::Add(total, weight);
  }
  partial.denominator += hn::ReduceSum(kFloats, total);
}

/// Adds `count` value rows, under each query's weights, to its partial. Rows and zero weights
/// follow them to the end of a vector.
template <Format kFormat>
HWY_NOINLINE void add_chunk(const uint8_t* rows, int count, int queries, const ChunkFloats* weights,
                            Partial* partials) {
  constexpr int kBytes = row_bytes(kFormat);
  constexpr int kBlocks = kFormat == Format::tbq3 ? 4 : 1;
  alignas(64) Float16 scales[kBlocks][kChunk];
  alignas(64) Float16 signs[kChunk];
  for (int token = 0, end = round_up(count, kWidth); token < end; ++token) {
    unroll<kBlocks>([&](auto block) KERNELS_LAMBDA {
      scales[block][token].bits = read<uint16_t>(rows + token * kBytes + block * 14);
    });
    // ±1 in fp16.
    if constexpr (is_polar(kFormat)) signs[token].bits = 0xBC00 ^ (rows[token * kBytes + 66] << 15);
  }
  alignas(64) ChunkFloats scaled[kMostQueries];
  for (int block = 0; block < kBlocks; ++block) {
    for (int query = 0; query < queries; ++query) {
      Floats residual = hn::Zero(kFloats);
      for (int token = 0; token < count; token += kWidth) {
        // A masked token's scale may be anything, and 0 times NaN is not 0.
        const Floats weight = hn::Load(kFloats, weights[query] + token);
        const Floats product =
            hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(kFloats)),
                               hn::Mul(weight, load(kFloats, scales[block] + token)));
        hn::Store(product, kFloats, scaled[query] + token);
        if constexpr (is_polar(kFormat)) {
          residual = hn::MulAdd(product, load(kFloats, signs + token), residual);
        }
      }
      if constexpr (is_polar(kFormat)) partials[query].residual += hn::ReduceSum(kFloats, residual);
    }
    constexpr int kElements = kRowSize / kBlocks;
    for (int element = block * kElements; element < (block + 1) * kElements; element += kTile) {
      for_each_part(queries, [&](auto part, int first) KERNELS_LAMBDA {
        add_values<kFormat, part>(rows, count, element, scaled + first, partials + first);
      });
    }
  }
}

inline void attend(const AttentionTask& task, Partial* partials) {
  constexpr int kKeyBytes = row_bytes(Format::qjl);
  const int value_bytes = row_bytes(task.value_layout.format);
  const int64_t tokens = task.value_layout.tokens;
  const double scale = task.scale * std::numbers::log2e;
  const bool few = task.tokens.size() <= kFewTokens;
  SignTables tables[kMostQueries];
  for (int query = 0; query < task.query_count; ++query) {
    if (!few) tables[query].prepare(task.sketches[query], scale);
    new (partials + query) Partial();
  }
  alignas(64) ChunkFloats weights[kMostQueries];
  PaddedRows padded;
  // The last tile of the cache is read from a copy, so it is a chunk of its own.
  const int64_t last_tile = round_down(tokens - 1, kTile);
  for (int64_t first = task.tokens.begin; first < task.tokens.end;) {
    const int64_t end = first == last_tile ? task.tokens.end : std::min(task.tokens.end, last_tile);
    const int count = static_cast<int>(std::min<int64_t>(end - first, kChunk));
    for (int token = 0; few && token < count; ++token) {
      score_key(task.keys + (first + token) * kKeyBytes, task.sketches.data(), task.query_count,
                scale, weights[0] + token, kChunk);
    }
    for (int token = 0; !few && token < count; token += kTile) {
      prefetch_tile(task.values, value_bytes, first + token);
      prefetch_tile(task.keys, kKeyBytes, first + token + 2 * kTokenStep);
      score_sketches(padded.at(task.keys, kKeyBytes, first + token, tokens), tables,
                     task.query_count, weights[0] + token, kChunk);
    }
    for (int query = 0; query < task.query_count; ++query) {
      weigh(weights[query], round_up(count, kWidth),
            std::min<int64_t>(task.visible[query] - first, count), partials[query]);
    }
    (is_polar(task.value_layout.format)
         ? add_chunk<Format::polar>
         : add_chunk<Format::tbq3>)(padded.at(task.values, value_bytes, first, tokens), count,
                                    task.query_count, weights, partials);
    first += count;
  }
}

inline void finish(const Layout& values, const Partial* partials, int64_t count, float* output) {
  Partial all;
  for (int64_t i = 0; i < count; ++i) {
    all.maximum = std::max(all.maximum, partials[i * kMostQueries].maximum);
  }
  if (all.maximum == Partial::kNoScore) return static_cast<void>(std::fill_n(output, kRowSize, 0));
  for (int64_t i = 0; i < count; ++i) {
    const Partial& part = partials[i * kMostQueries];
    const float factor = power_of_two(part.maximum - all.maximum);
    for (int element = 0; element < kRowSize; ++element) {
      all.sum[element] += factor * part.sum[element];
    }
    all.denominator += factor * part.denominator;
    all.residual += factor * part.residual;
  }
  alignas(64) static constexpr auto kLaneOfElement = [] {
    std::array<int32_t, kWidth> lanes{};
    for (int lane = 0; lane < kWidth; ++lane) lanes[element_of_lane(lane)] = lane;
    return lanes;
  }();
  const float step = values.residual ? static_cast<float>(kResidualStep) * all.residual : 0;
  Row row = Row::from(all.sum.data());
  row.each([&](Floats& sums, int at) KERNELS_LAMBDA {
    if constexpr (kWidth == 16) {
      sums = hn::TableLookupLanes(sums, hn::SetTableIndices(kFloats, kLaneOfElement.data()));
    }
    sums = hn::MulAdd(hn::Set(kFloats, step), load(kFloats, &kResidualSigns[at]), sums);
  });
  row.multiply(1 / all.denominator);
  unrotate(values.format, row);
  row.store_to(output);
}

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
