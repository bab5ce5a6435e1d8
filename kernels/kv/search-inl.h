// The encoders that do more than quantize: the trellis search, and the signs of a projection.

#include <bit>
#include <cmath>

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_SEARCH_INL_H
#undef KERNELS_KV_SEARCH_INL_H
#else
#define KERNELS_KV_SEARCH_INL_H
#endif

#include "kernels/kv/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

// A trellis state is three octal digits (a, b, c), and its predecessors are (b, c, any). So the
// Viterbi search needs only best(a, b) = min over c of cost(a, b, c) + earlier best(b, c). Lanes
// run over a, and with 16 of them over two values of b too; `best` is stored as [b][a].
inline constexpr int kPaired = kWidth == 16 ? 2 : 1;

/// The codebook as [vector of `best`][c][lane].
alignas(64) inline constexpr auto kSearchOrder = [] {
  std::array<float, 512> entries{};
  for (int i = 0; i < 512; ++i) {
    const int first = i / (8 * kWidth) * kWidth;
    const int a = first % 8 + i % kWidth / kPaired;
    const int b = first / 8 + i % kPaired;
    entries[i] = kTrellisCodebook[64 * a + 8 * b + i / kWidth % 8];
  }
  return entries;
}();

HWY_INLINE void search_step(float target, const float* HWY_RESTRICT earlier,
                            float* HWY_RESTRICT best) {
#pragma GCC unroll 4
  for (int first = 0; first < 64; first += kWidth) {
    Floats costs[8];
    unroll<8>([&](auto c) KERNELS_LAMBDA {
      const float* before = earlier + 8 * c + first / 8;
      const Floats so_far =
          kPaired == 2
              ? hn::BitCast(
                    kFloats,
                    hn::Set(Tag<double>(), read<double>(reinterpret_cast<const uint8_t*>(before))))
              : hn::Set(kFloats, *before);
      const Floats error = hn::Sub(hn::Set(kFloats, target),
                                   hn::Load(kFloats, &kSearchOrder[8 * first + c * kWidth]));
      costs[c] = hn::MulAdd(error, error, so_far);
    });
    unroll<7>([&](auto i) KERNELS_LAMBDA {
      constexpr int kSpan = i < 4 ? 4 : i < 6 ? 2 : 1;
      costs[i % kSpan] = hn::Min(costs[i % kSpan], costs[i % kSpan + kSpan]);
    });
    hn::Store(kPaired == 2 ? hn::ConcatEven(kFloats, hn::DupOdd(costs[0]), costs[0]) : costs[0],
              kFloats, best + first);
  }
}

inline void encode_trellis(const float* x, uint8_t* bytes) {
  alignas(64) float targets[kRowSize];
  Row row = Row::from(x);
  const float length = rotate_unit(row);
  row.store_to(targets);

  alignas(64) float best[kRowSize + 1][64];
  std::fill_n(best[0], 64, 0.F);
  for (int t = 0; t < kRowSize; ++t) search_step(targets[t], best[t], best[t + 1]);

  // No choices were recorded: working out the one on the path again is cheaper than storing 64.
  int upper = 0;
  const auto final_cost = [&](int digits) { return best[kRowSize][digits % 8 * 8 + digits / 8]; };
  for (int digits = 1; digits < 64; ++digits) {
    if (final_cost(digits) < final_cost(upper)) upper = digits;
  }
  uint8_t digits[kRowSize + 8] = {};
  digits[kRowSize] = upper % 8;
  digits[kRowSize + 1] = upper / 8;
  float squares = 0;
  for (int t = kRowSize - 1; t >= 0; --t) {
    // Costs are not negative, so their bits order them; the digit below breaks ties downwards.
    uint64_t least = ~uint64_t{0};
    unroll<8>([&](auto c) KERNELS_LAMBDA {
      const float error = targets[t] - kTrellisCodebook[8 * upper + c];
      const float cost = error * error + best[t][8 * c + upper % 8];
      least = std::min(least, uint64_t{std::bit_cast<uint32_t>(cost)} << 3 | c);
    });
    const int state = 8 * upper + static_cast<int>(least % 8);
    digits[t] = state % 8;
    squares += kTrellisCodebook[state] * kTrellisCodebook[state];
    upper = state % 64;
  }
  write_scale(length / std::sqrt(squares), bytes);
  pack<3>(digits, kRowSize, bytes + 2);
  bytes[50] = digits[kRowSize] | digits[kRowSize + 1] << 3;
  bytes[51] = 0;
}

// Only the signs of the projection are kept, so it is done in 16-bit integers, at twice the rate
// of floats. Rounding a row of length 2^15 and a column to integers moves their product by at most
// √128 / 2 times the sum of their lengths; the sums that close to zero, about one a row, are done
// again in floats.
inline constexpr int kRowLength = 32760;
inline constexpr int kDoubtful = 6 * (kRowLength + Projection::kRoundedLength);

using RoundedRow = int16_t[kRowSize];

/// The signs of kRows rows against 4 kWidth columns, and which of them are in doubt.
template <int kRows>
HWY_INLINE void project(const RoundedRow* rows, const int16_t* panel, int column,
                        uint64_t (*signs)[4], uint64_t (*doubts)[4]) {
  const Tag<int32_t> wide;
  const Tag<int16_t> narrow;
  Vector<int32_t> sums[kRows][4];
  Vector<int32_t> odd[kRows][4];
  unroll<4 * kRows>(
      [&](auto i) KERNELS_LAMBDA { sums[i / 4][i % 4] = odd[i / 4][i % 4] = hn::Zero(wide); });
  panel += 2 * (column % Projection::kPanel);
  // GCC copies AVX-512's sums once a turn, and with 16 registers it spills them if unrolled.
  [[maybe_unused]] constexpr int kUnroll = kAvx512 ? 4 : 1;
#pragma GCC unroll kUnroll
  for (int pair = 0; pair < kRowSize / 2; ++pair, panel += 2 * Projection::kPanel) {
    unroll<4 * kRows>([&](auto i) KERNELS_LAMBDA {
      const auto both = read<int32_t>(reinterpret_cast<const uint8_t*>(&rows[i / 4][2 * pair]));
      sums[i / 4][i % 4] = hn::ReorderWidenMulAccumulate(
          wide, hn::BitCast(narrow, hn::Set(wide, both)),
          hn::Load(narrow, panel + i % 4 * 2 * kWidth), sums[i / 4][i % 4], odd[i / 4][i % 4]);
    });
  }
  unroll<4 * kRows>([&](auto i) KERNELS_LAMBDA {
    const auto sum = hn::RearrangeToOddPlusEven(sums[i / 4][i % 4], odd[i / 4][i % 4]);
    const int shift = column % 64 + i % 4 * kWidth;
    signs[i / 4][column / 64] |= hn::BitsFromMask(wide, hn::Gt(sum, hn::Zero(wide))) << shift;
    doubts[i / 4][column / 64] |=
        hn::BitsFromMask(wide, hn::Lt(hn::Abs(sum), hn::Set(wide, kDoubtful))) << shift;
  });
}

inline void encode_sketches(const Projection& projection, const float* rows, int64_t count,
                            uint8_t* encoded) {
  // A panel of the matrix (16 KiB) and a batch of rounded rows (8 KiB) share L1.
  constexpr int kBatch = 32;
  constexpr int kRows = kRegisters / 8;
  for (; count > 0; count -= kBatch, rows += kBatch * kRowSize, encoded += kBatch * 34) {
    const int batch = static_cast<int>(std::min<int64_t>(count, kBatch));
    alignas(64) RoundedRow rounded[kBatch];
    uint64_t signs[kBatch][4] = {};
    uint64_t doubts[kBatch][4] = {};
    for (int i = 0; i < batch; ++i) {
      const float length = precise_length(rows + i * kRowSize);
      const BFloat16 stored(length);
      std::memcpy(encoded + 34 * i + 32, &stored, sizeof(stored));
      // A row that can't be scaled becomes zeros, which leaves every sign in doubt.
      const bool scalable = length > 1e-30F && length < 1e30F;
      const hn::Rebind<int16_t, Tag<float>> halves;
      Row::from(rows + i * kRowSize).each([&](Floats& values, int at) KERNELS_LAMBDA {
        const Floats scaled =
            scalable ? hn::Mul(values, hn::Set(kFloats, kRowLength / length)) : hn::Zero(kFloats);
        hn::Store(hn::DemoteTo(halves, hn::NearestInt(scaled)), halves, &rounded[i][at]);
      });
    }
    for (int column = 0; column < kSketchSize; column += 4 * kWidth) {
      const int16_t* panel = projection.rounded + round_down(column, Projection::kPanel) * kRowSize;
      int i = 0;
      for (; i + kRows <= batch; i += kRows) {
        project<kRows>(rounded + i, panel, column, signs + i, doubts + i);
      }
      for (; i < batch; ++i) project<1>(rounded + i, panel, column, signs + i, doubts + i);
    }
    for (int i = 0; i < batch; ++i) {
      for (int word = 0; word < 4; ++word) {
        for (uint64_t left = doubts[i][word]; left != 0; left &= left - 1) {
          const int bit = std::countr_zero(left);
          const float sum = Row::from(rows + i * kRowSize)
                                .dot(Row::from(projection.columns + (64 * word + bit) * kRowSize));
          signs[i][word] = (signs[i][word] & ~(uint64_t{1} << bit)) | uint64_t{sum > 0} << bit;
        }
      }
      std::memcpy(encoded + 34 * i, signs[i], 32);
    }
  }
}

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
