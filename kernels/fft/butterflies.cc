// The loops that are built round a butterfly.
#include "kernels/core/without_bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fft/butterflies.cc"
#include <hwy/foreach_target.h>

#include "kernels/fft/butterfly-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using fft::Pass;
using fft::Turn;

/// Calls `body(from, to, twiddles)` for each vector of butterflies in a pass.
template <class T, class Body>
HWY_INLINE void for_each_butterfly(const Pass<T>& pass, int radix, const std::complex<T>* in,
                                   std::complex<T>* out, const Body& body) {
  const int64_t width = pass.vectors * kComplexLanes<T>;
  for (int64_t group = 0; group < pass.groups; ++group) {
    const std::complex<T>* from = in + group * pass.in.group;
    std::complex<T>* to = out + group * pass.out.group;
    const std::complex<T>* twiddles = pass.twiddles;
    for (int64_t left = pass.count; left > 0; --left) {
      int64_t column = 0;
      do {
        look_ahead(pass.lookahead, radix);
        body(from + std::min(column, pass.in.last), to + std::min(column, pass.out.last), twiddles);
        column += kComplexLanes<T>;
      } while (column < width);
      from += pass.in.step;
      to += pass.out.step;
      if (twiddles != nullptr) twiddles += radix - 1;
    }
  }
}

template <class T, int kRadix>
void radix_pass(const Pass<T>& pass, const std::complex<T>* in, std::complex<T>* out) {
  const int64_t in_leg = pass.in.leg;
  const int64_t out_leg = pass.out.leg;
  const bool inverse = pass.inverse;
  for_each_butterfly(pass, kRadix, in, out, [&](auto from, auto to, auto twiddles) KERNELS_LAMBDA {
    Vector<T> x[kRadix];
    load_butterfly<kRadix>(from, in_leg, inverse, x);
    store_complex(x[0], to);
    if (twiddles == nullptr) {
      unroll<kRadix - 1>([&](auto k) KERNELS_LAMBDA {
        hop(to, out_leg);
        store_complex(x[k + 1], to);
      });
    } else {
      unroll<kRadix - 1>([&](auto k) KERNELS_LAMBDA {
        hop(to, out_leg);
        store_complex(times_scalar(x[k + 1], twiddles + k), to);
      });
    }
  });
}

template <class T>
void prime_pass(const Pass<T>& pass, const std::complex<T>* in, std::complex<T>* out) {
  using V = Vector<T>;
  constexpr int kBlock = fft::kPrimeBlock;
  const Tag<T> d;
  const int radix = pass.radix;
  const int half = radix / 2;
  const int64_t in_leg = pass.in.leg;
  const int64_t out_leg = pass.out.leg;
  const V sign = alternating(T(pass.inverse ? -1 : 1));
  for_each_butterfly(pass, radix, in, out, [&](auto from, auto to, auto twiddles) KERNELS_LAMBDA {
    V pairs[fft::kMaxPrime / 2][2];
    const V first = load_complex(from);
    V total = first;
    for (int j = 0; j < half; ++j) {
      const V low = load_complex(from + (j + 1) * in_leg);
      const V high = load_complex(from + (radix - 1 - j) * in_leg);
      pairs[j][0] = hn::Add(low, high);
      pairs[j][1] = swap_parts(hn::Sub(low, high));
      total = hn::Add(total, pairs[j][0]);
    }
    store_complex(total, to);
    const T* roots = reinterpret_cast<const T*>(pass.roots);
    const auto put = [&](int bin, V value) KERNELS_LAMBDA {
      if (twiddles != nullptr) value = times_scalar(value, twiddles + bin - 1);
      store_complex(value, to + bin * out_leg);
    };
    for (int bin = 1; bin <= half; bin += kBlock) {
      V even[kBlock];
      V odd[kBlock];
      unroll<kBlock>([&](auto k) KERNELS_LAMBDA {
        even[k] = first;
        odd[k] = hn::Zero(d);
      });
      for (int j = 0; j < half; ++j, roots += 2 * kBlock) {
        unroll<kBlock>([&](auto k) KERNELS_LAMBDA {
          even[k] = hn::MulAdd(pairs[j][0], hn::Set(d, roots[2 * k]), even[k]);
          odd[k] = hn::MulAdd(pairs[j][1], hn::Set(d, roots[2 * k + 1]), odd[k]);
        });
      }
      unroll<kBlock>([&](auto k) KERNELS_LAMBDA {
        if (bin + k > half) return;
        put(bin + k, hn::MulAdd(odd[k], sign, even[k]));
        put(radix - bin - k, hn::NegMulAdd(odd[k], sign, even[k]));
      });
    }
  });
}

/// One vector of columns of a turn: calls `put(lane, tile, values)` with each vector of the result.
template <int kRadix, class T, class Put>
HWY_INLINE void turn_vector(const std::complex<T>* from, int64_t columns, bool inverse,
                            const std::complex<T>* twiddles, const Put& put) {
  constexpr int kWidth = kComplexLanes<T>;
  Vector<T> x[kRadix];
  load_butterfly<kRadix>(from, columns, inverse, x);
  unroll<kRadix / kWidth>([&](auto tile) KERNELS_LAMBDA {
    constexpr int kFirst = tile * kWidth;
    unroll<kWidth>([&](auto row) KERNELS_LAMBDA {
      constexpr int kBin = kFirst + row;
      if constexpr (kBin > 0)
        x[kBin] = times(x[kBin], load_complex(twiddles + (kBin - 1) * kWidth));
    });
    transpose_complex(x + kFirst);
    unroll<kWidth>([&](auto lane) KERNELS_LAMBDA { put(lane, tile, x[kFirst + lane]); });
  });
}

template <class T, int kRadix>
void turn(const Turn<T>& plan, const std::complex<T>* in, std::complex<T>* out, Range vectors,
          fft::Lookahead* ahead) {
  constexpr int kWidth = kComplexLanes<T>;
  const Turn<T> step = plan;
  for (int64_t vector = vectors.begin; vector < vectors.end; ++vector) {
    look_ahead(ahead, kRadix);
    const int64_t column = std::min(vector * kWidth, step.columns - kWidth);
    std::complex<T>* to = out + column * kRadix;
    turn_vector<kRadix>(
        in + column, step.columns, step.inverse, step.twiddles + vector * (kRadix - 1) * kWidth,
        [&](int lane, int tile, Vector<T> values)
            KERNELS_LAMBDA { store_complex(values, to + lane * kRadix + tile * kWidth); });
  }
}

template <class T, int kRadix, int kColumns>
void whole(const Turn<T>& plan, const std::complex<T>* in, std::complex<T>* out, int64_t count) {
  constexpr int kWidth = kComplexLanes<T>;
  constexpr int kLength = kRadix * kColumns;
  const bool inverse = plan.inverse;
  const std::complex<T>* twiddles = plan.twiddles;
  for (; count > 0; --count, in += kLength, out += kLength) {
    Vector<T> turned[kRadix / kWidth][kColumns];
    unroll<kColumns / kWidth>([&](auto vector) KERNELS_LAMBDA {
      turn_vector<kRadix>(in + vector * kWidth, kColumns, inverse,
                          twiddles + vector * (kRadix - 1) * kWidth,
                          [&](int lane, int tile, Vector<T> values)
                              KERNELS_LAMBDA { turned[tile][vector * kWidth + lane] = values; });
    });
    unroll<kRadix / kWidth>([&](auto tile) KERNELS_LAMBDA {
      butterfly<kColumns>(turned[tile]);
      std::complex<T>* to = out + tile * kWidth;
      store_complex(turned[tile][0], to);
      to += inverse ? kLength : 0;
      unroll<kColumns - 1>([&](auto k) KERNELS_LAMBDA {
        hop(to, inverse ? -kRadix : kRadix);
        store_complex(turned[tile][k + 1], to);
      });
    });
  }
}

/// A row in each lane, transposed in registers. A last tile overlaps the one before, and lanes
/// beyond the last row repeat it.
template <class T, int kLength>
void short_rows(const std::complex<T>* in, std::complex<T>* out, int64_t count, bool inverse) {
  constexpr int kWidth = kComplexLanes<T>;
  constexpr int kTiles = (kLength + kWidth - 1) / kWidth;
  const auto column = [](int tile) { return std::min(tile * kWidth, kLength - kWidth); };
  for (; count > 0; count -= kWidth, in += kWidth * kLength, out += kWidth * kLength) {
    const auto at = [&](int lane, int tile) KERNELS_LAMBDA {
      return (lane == 0 ? 0 : std::min<int64_t>(lane, count - 1)) * kLength + column(tile);
    };
    Vector<T> x[kLength];
    unroll<kTiles>([&](auto tile) KERNELS_LAMBDA {
      Vector<T>* const square = x + column(tile);
      unroll<kWidth>([&](auto lane)
                         KERNELS_LAMBDA { square[lane] = load_complex(in + at(lane, tile)); });
      transpose_complex(square);
    });
    if (inverse)
      unroll<(kLength - 1) / 2>([&](auto j)
                                    KERNELS_LAMBDA { std::swap(x[j + 1], x[kLength - 1 - j]); });
    butterfly<kLength>(x);
    unroll<kTiles>([&](auto tile) KERNELS_LAMBDA {
      Vector<T> square[kWidth];
      unroll<kWidth>([&](auto k) KERNELS_LAMBDA { square[k] = x[column(tile) + k]; });
      transpose_complex(square);
      unroll<kWidth>([&](auto lane)
                         KERNELS_LAMBDA { store_complex(square[lane], out + at(lane, tile)); });
    });
  }
}

template <class T, int kRadix>
void add_radix(fft::Loops<T>& loops) {
  loops.pass[kRadix] = radix_pass<T, kRadix>;
  constexpr int kWidth = kComplexLanes<T>;
  // SSE2 serves only the rows that are too short for AVX2.
  if constexpr (kRadix >= kWidth && kRadix <= (HWY_TARGET == HWY_SSE2 ? 3 : 16))
    loops.short_rows[kRadix] = short_rows<T, kRadix>;
}

template <class T, int... kRadix>
void add_passes(fft::Loops<T>& loops) {
  (add_radix<T, kRadix>(loops), ...);
}

template <class T>
void add_butterfly_loops(fft::Loops<T>& loops) {
  constexpr int kWidth = kComplexLanes<T>;
  loops.lanes = kWidth;
  loops.prime_pass = prime_pass<T>;
  add_passes<T, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16>(loops);
  if constexpr (kAvx512) add_passes<T, 14, 15, 20, 25, 32>(loops);
  if constexpr (kWidth <= 4) loops.turn[4] = turn<T, 4>;
  if constexpr (kWidth <= 4) loops.turn[12] = turn<T, 12>;
  loops.turn[8] = turn<T, 8>;
  loops.turn[16] = turn<T, 16>;
  if constexpr (kAvx512) loops.turn[32] = turn<T, 32>;

  // Up to 32 vectors, and butterflies of at most 16.
  int added = 0;
  unroll<5>([&](auto doubling) {
    constexpr int kRadix = 4 << (doubling + 1) / 2;
    constexpr int kColumns = 4 << doubling / 2;
    if constexpr (kColumns >= kWidth && kRadix * kColumns <= kRegisters * kWidth)
      loops.whole[added++] = {kRadix, kColumns, whole<T, kRadix, kColumns>};
  });
}

}  // namespace
}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::fft {

template <class T>
void add_butterflies(Isa isa, Loops<T>& loops) {
  KERNELS_FOR_ISA(without_bf16(isa), add_butterfly_loops<T>(loops));
}

template void add_butterflies(Isa, Loops<float>&);
template void add_butterflies(Isa, Loops<double>&);

}  // namespace kernels::fft
#endif
