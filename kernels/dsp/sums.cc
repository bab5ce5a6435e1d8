#include "kernels/dsp/sums.h"

#include <algorithm>
#include <array>

#include "kernels/core/without_bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dsp/sums.cc"
#include <hwy/foreach_target.h>

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using dsp::kTileRows;
using dsp::Stencil;

/// Adds kDepth rows of weights, columns [begin, end), to kRows rows of sums.
template <int kRows, int kDepth, class T>
HWY_INLINE void add_rows(const T* weights, int64_t width, int64_t begin, int64_t end, const T* in,
                         int64_t pitch, Vector<T>* sums) {
  const Tag<T> d;
  for (int64_t column = begin; column < end; ++column) {
    Vector<T> weight[kDepth];
    unroll<kDepth>([&](auto q)
                       KERNELS_LAMBDA { weight[q] = hn::Set(d, weights[q * width + column]); });
    const T* from = in + column;
    unroll<kRows + kDepth - 1>([&](auto row) KERNELS_LAMBDA {
      constexpr int kRow = row;
      auto x = hn::LoadU(d, from);
      from += pitch;
#if HWY_ARCH_X86
      // One load for all its products, and one pointer for all the rows.
      asm("" : "+v"(x.raw), "+r"(from));
#endif
      unroll<kDepth>([&](auto q) KERNELS_LAMBDA {
        if constexpr (kRow >= q && kRow - q < kRows)
          sums[kRow - q] = hn::MulAdd(weight[q], x, sums[kRow - q]);
      });
    });
  }
}

/// Adds `depth` rows of weights, in the largest steps that leave no row alone.
template <int kRows, class T>
HWY_INLINE void add_columns(const Stencil<T>& s, int64_t depth, int64_t begin, int64_t end,
                            const T* in, Vector<T>* sums) {
  int64_t row = 0;
  while (row < depth && begin < end) {
    const int64_t left = depth - row;
    const auto add = [&](auto rows) KERNELS_LAMBDA {
      add_rows<kRows, rows>(s.weights + row * s.width, s.width, begin, end, in + row * s.in_pitch,
                            s.in_pitch, sums);
      row += rows;
    };
    if (left == 1) {
      add(std::integral_constant<int, 1>());
    } else if (left == 2) {
      add(std::integral_constant<int, 2>());
    } else if (left == 3 || left == 6) {
      add(std::integral_constant<int, 3>());
    } else if (left % 4 == 0 || left == 7) {
      add(std::integral_constant<int, 4>());
    } else {
      add(std::integral_constant<int, 5>());
    }
  }
}

/// `tiles` tiles of kRows vectors, `step` apart; the last is moved back to start at `last`, and the
/// rows of each hold `columns` outputs.
template <class T, int kRows>
void stencil_tiles(const Stencil<T>& stencil, const T* in, T* out, int64_t step, int64_t last,
                   int64_t columns) {
  const Tag<T> d;
  const Stencil<T> s = stencil;
  const int64_t depth = s.count / s.width;
  const int64_t ragged = s.count % s.width;
  for (int64_t next = 0; next < last + step; next += step) {
    const int64_t at = std::min(next, last);
    Vector<T> sums[kRows];
    unroll<kRows>([&](auto row) KERNELS_LAMBDA { sums[row] = hn::Zero(d); });
    for (int part = 0; part < 2; ++part) {
      add_columns<kRows>(s, depth + 1 - part, part == 0 ? 0 : ragged, part == 0 ? ragged : s.width,
                         in + at, sums);
    }
    T* to = out + at;
    unroll<kRows>([&](auto row) KERNELS_LAMBDA {
      if (columns >= kLanes<T>) {
        store(sums[row], d, to);
      } else {
        store(sums[row], d, to, columns);
      }
      to += s.out_pitch;
    });
  }
}

template <class T>
void stencil(const Stencil<T>& s, const T* in, T* out, int64_t rows, int64_t columns) {
  const int64_t height = rows >= kTileRows ? kTileRows : rows >= 4 ? 4 : 1;
  const auto tiles = height == kTileRows ? stencil_tiles<T, kTileRows>
                     : height == 4       ? stencil_tiles<T, 4>
                                         : stencil_tiles<T, 1>;
  for (int64_t next = 0; next < rows; next += height) {
    const int64_t row = std::min(next, rows - height);
    tiles(s, in + row * s.in_pitch, out + row * s.out_pitch, kLanes<T>,
          std::max<int64_t>(columns - kLanes<T>, 0), columns);
  }
}

/// Lane i of the result is the sum of the lanes of rows[i]. Each round halves the vectors.
template <class T>
HWY_INLINE Vector<T> sum_each(Vector<T>* rows) {
  const Tag<T> d;
  constexpr int kBlock = 16 / sizeof(T);
  constexpr int kBlocks = kLanes<T> / kBlock;
  unroll<kLanes<T> / 2>([&](auto i) KERNELS_LAMBDA {
    rows[i] = hn::Add(hn::InterleaveEven(d, rows[2 * i], rows[2 * i + 1]),
                      hn::InterleaveOdd(d, rows[2 * i], rows[2 * i + 1]));
  });
  if constexpr (kBlock == 4) {
    const Tag<double> pairs;
    unroll<kBlocks>([&](auto i) KERNELS_LAMBDA {
      const auto a = hn::BitCast(pairs, rows[2 * i]);
      const auto b = hn::BitCast(pairs, rows[2 * i + 1]);
      rows[i] = hn::Add(hn::BitCast(d, hn::InterleaveLower(pairs, a, b)),
                        hn::BitCast(d, hn::InterleaveUpper(pairs, a, b)));
    });
  }
  if constexpr (kBlocks == 4) {
    unroll<2>([&](auto i) KERNELS_LAMBDA {
      rows[i] = hn::Add(hn::InterleaveEvenBlocks(d, rows[2 * i], rows[2 * i + 1]),
                        hn::InterleaveOddBlocks(d, rows[2 * i], rows[2 * i + 1]));
    });
  }
  if constexpr (kBlocks > 1)
    return hn::Add(hn::ConcatLowerLower(d, rows[1], rows[0]),
                   hn::ConcatUpperUpper(d, rows[1], rows[0]));
  return rows[0];
}

template <class T>
HWY_INLINE T dot(const T* a, const T* b, int64_t length) {
  const Tag<T> d;
  Vector<T> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  int64_t at = 0;
  for (; at + 4 * kLanes<T> <= length; at += 4 * kLanes<T>) {
    unroll<4>([&](auto i) KERNELS_LAMBDA {
      sums[i] =
          hn::MulAdd(load(d, a + at + i * kLanes<T>), load(d, b + at + i * kLanes<T>), sums[i]);
    });
  }
  for (; at < length; at += kLanes<T>)
    sums[0] = hn::MulAdd(load(d, a + at, length - at), load(d, b + at, length - at), sums[0]);
  return hn::ReduceSum(d, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

template <class T>
void correlate(const T* weights, int64_t length, const T* in, T* out, int64_t count) {
  constexpr int64_t kWidth = kLanes<T>;
  const Stencil<T> s{weights, length, kWidth, kWidth, kWidth};
  // Whole large tiles first. What is left takes the smallest tile that covers it from the end.
  int64_t done = count / (kTileRows * kWidth) * (kTileRows * kWidth);
  if (done > 0 && count - done > 4 * kWidth) done = count;
  if (done > 0)
    stencil_tiles<T, kTileRows>(s, in, out, kTileRows * kWidth, done - kTileRows * kWidth, kWidth);
  const auto rest = [&](auto tiles, int64_t size) {
    const int64_t first = std::min(done, count - size);
    tiles(s, in + first, out + first, size, count - size - first, kWidth);
  };
  const int64_t left = count - done;
  if (left > kWidth && count >= 4 * kWidth) return rest(stencil_tiles<T, 4>, 4 * kWidth);
  // One sum takes four cycles a tap for a vector of outputs, and a dot product some ten an output.
  if (left > 0 && count >= kWidth && 4 * length < std::min(left, kWidth) * (10 + length / kWidth))
    return rest(stencil_tiles<T, 1>, kWidth);
  for (; done < count; ++done) out[done] = dot(weights, in + done, length);
}

/// A vector of outputs at a time: each is a vector of partial sums, and all are reduced together.
/// kVectors is the vectors of taps in a phase, or 0 for any number.
template <class T, int kVectors>
void polyphase_vectors(const dsp::Polyphase<T>& filter, const T* in, int64_t origin, int64_t first,
                       T* out, int64_t count) {
  constexpr int kWidth = kLanes<T>;
  const Tag<T> d;
  const dsp::Polyphase<T> f = filter;
  const int64_t whole = kVectors > 0 ? (kVectors - 1) * kWidth : (f.length - 1) / kWidth * kWidth;
  for (; count >= kWidth; count -= kWidth, out += kWidth) {
    const dsp::Phase* phases = f.pattern + first;
    Vector<T> sums[kWidth];
    unroll<kWidth>([&](auto i) KERNELS_LAMBDA {
      const T* taps = f.taps + phases[i].taps;
      const T* x = in + (origin + phases[i].samples);
      auto sum = hn::Mul(load(d, taps + whole), load(d, x + whole, f.length - whole));
      for (int64_t at = 0; at < whole; at += kWidth)
        sum = hn::MulAdd(load(d, taps + at), load(d, x + at), sum);
      sums[i] = sum;
    });
    hn::StoreU(sum_each<T>(sums), d, out);
    for (first += kWidth; first >= f.period; first -= f.period) origin += f.advance;
  }
  for (int64_t i = 0; i < count; ++i) {
    const dsp::Phase phase = f.pattern[first + i];
    out[i] = dot(f.taps + phase.taps, in + (origin + phase.samples), f.length);
  }
}

template <class T>
void polyphase(const dsp::Polyphase<T>& filter, const T* in, int64_t origin, int64_t first, T* out,
               int64_t count) {
  static constexpr std::array kLoops = {polyphase_vectors<T, 0>, polyphase_vectors<T, 1>,
                                        polyphase_vectors<T, 2>, polyphase_vectors<T, 3>,
                                        polyphase_vectors<T, 4>};
  const size_t vectors = (filter.length + kLanes<T> - 1) / kLanes<T>;
  kLoops[vectors < kLoops.size() ? vectors : 0](filter, in, origin, first, out, count);
}

template <class T>
void multiply_reals(const T* a, const T* b, T* out, int64_t count) {
  const Tag<T> d;
  int64_t at = 0;
  for (; at + kLanes<T> <= count; at += kLanes<T>)
    store(hn::Mul(load(d, a + at), load(d, b + at)), d, out + at);
  const int64_t left = count - at;
  if (left > 0) store(hn::Mul(load(d, a + at, left), load(d, b + at, left)), d, out + at, left);
}

template <class T>
dsp::SumLoops<T> sum_table() {
  return {kLanes<T>, stencil<T>, correlate<T>, polyphase<T>, multiply_reals<T>};
}

}  // namespace
}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::dsp {

template <class T>
SumLoops<T> sum_loops(Isa isa) {
  return KERNELS_FOR_ISA(without_bf16(isa), sum_table<T>());
}

template SumLoops<float> sum_loops(Isa);
template SumLoops<double> sum_loops(Isa);

}  // namespace kernels::dsp
#endif
