#include "kernels/dsp/negacyclic_loops.h"

#include "kernels/core/without_bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dsp/negacyclic_loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/fft/butterfly-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using std::complex;

template <class T>
struct Pair {
  Vector<T> real, imaginary;
};

template <class T>
inline constexpr int64_t kPairSize = 2 * kLanes<T>;

template <class T>
HWY_INLINE Pair<T> load_pair(const T* from, int64_t apart = kLanes<T>) {
  return {load(Tag<T>(), from), load(Tag<T>(), from + apart)};
}

template <class T>
HWY_INLINE void store_pair(const Pair<T>& x, T* to) {
  store(x.real, Tag<T>(), to);
  store(x.imaginary, Tag<T>(), to + kLanes<T>);
}

template <class T>
HWY_INLINE Pair<T> broadcast_pair(const complex<T>* value) {
  const T* parts = reinterpret_cast<const T*>(value);
  return {hn::Set(Tag<T>(), parts[0]), hn::Set(Tag<T>(), parts[1])};
}

/// i · conj x. The forward steps, done between two of these, are the inverse steps.
template <class T>
HWY_INLINE Pair<T> exchanged(const Pair<T>& x) {
  return {x.imaginary, x.real};
}

template <class T>
HWY_INLINE Pair<T> product(const Pair<T>& a, const Pair<T>& b) {
  return {hn::NegMulAdd(a.imaginary, b.imaginary, hn::Mul(a.real, b.real)),
          hn::MulAdd(a.imaginary, b.real, hn::Mul(a.real, b.imaginary))};
}

/// a + scale · b.
template <class T>
HWY_INLINE Pair<T> plus_scaled(const Pair<T>& a, T scale, const Pair<T>& b) {
  const auto scales = hn::Set(Tag<T>(), scale);
  return {hn::MulAdd(scales, b.real, a.real), hn::MulAdd(scales, b.imaginary, a.imaginary)};
}

/// a ± b · exp(−2πi kIndex / kLength). The cosine is factored out, which leaves six operations.
template <int kIndex, int kLength, class T>
HWY_INLINE void cross(Pair<T> a, Pair<T> b, Pair<T>& sum, Pair<T>& difference) {
  if constexpr (kIndex == 0) {
    sum = {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
    difference = {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
  } else if constexpr (4 * kIndex == kLength) {
    sum = {hn::Add(a.real, b.imaginary), hn::Sub(a.imaginary, b.real)};
    difference = {hn::Sub(a.real, b.imaginary), hn::Add(a.imaginary, b.real)};
  } else {
    const Tag<T> d;
    const auto cosine = hn::Set(d, kCosine<T, kIndex, kLength>);
    const auto tangent = hn::Set(d, static_cast<T>(kSine<long double, kIndex, kLength> /
                                                   kCosine<long double, kIndex, kLength>));
    const auto real = hn::MulAdd(tangent, b.imaginary, b.real);
    const auto imaginary = hn::NegMulAdd(tangent, b.real, b.imaginary);
    sum = {hn::MulAdd(cosine, real, a.real), hn::MulAdd(cosine, imaginary, a.imaginary)};
    difference = {hn::NegMulAdd(cosine, real, a.real),
                  hn::NegMulAdd(cosine, imaginary, a.imaginary)};
  }
}

/// The DFT of the pairs `point(kFirst + j · kStep)`, each of which is asked for as late as can be.
template <int kLength, int kFirst = 0, int kStep = 1, class T, class Point>
HWY_INLINE void pair_butterfly(const Point& point, Pair<T>* bins) {
  constexpr int kHalf = kLength / 2;
  if constexpr (kLength == 1) {
    bins[0] = point(kFirst);
  } else if constexpr (kLength % 2 == 0) {
    pair_butterfly<kHalf, kFirst, 2 * kStep>(point, bins);
    pair_butterfly<kHalf, kFirst + kStep, 2 * kStep>(point, bins + kHalf);
    unroll<kHalf>([&](auto k) KERNELS_LAMBDA {
      cross<k, kLength>(bins[k], bins[k + kHalf], bins[k], bins[k + kHalf]);
    });
  } else {
    const Pair<T> first = bins[0] = point(kFirst);
    Pair<T> sums[kHalf];
    Pair<T> differences[kHalf];
    unroll<kHalf>([&](auto j) KERNELS_LAMBDA {
      cross<0, 1>(point(kFirst + (j + 1) * kStep), point(kFirst + (kLength - 1 - j) * kStep),
                  sums[j], differences[j]);
      bins[0] = plus_scaled(bins[0], T{1}, sums[j]);
    });
    unroll<kHalf>([&](auto k) KERNELS_LAMBDA {
      constexpr int kBin = k + 1;
      Pair<T> even = first;
      Pair<T> odd{hn::Zero(Tag<T>()), hn::Zero(Tag<T>())};
      unroll<kHalf>([&](auto j) KERNELS_LAMBDA {
        even = plus_scaled(even, kCosine<T, kBin*(j + 1), kLength>, sums[j]);
        odd = plus_scaled(odd, kSine<T, kBin*(j + 1), kLength>, differences[j]);
      });
      cross<1, 4>(even, odd, bins[kBin], bins[kLength - kBin]);
    });
  }
}

/// One butterfly of a split, from `point(j)` to the pairs `stride` apart at `to`.
template <int kRadix, class T, class Point>
HWY_INLINE void split_points(const Point& point, const complex<T>* twiddles, T* to,
                             int64_t stride) {
  Pair<T> bins[kRadix];
  pair_butterfly<kRadix>(
      [&](int j) KERNELS_LAMBDA {
        return j == 0 ? point(0) : product(point(j), broadcast_pair(twiddles + j - 1));
      },
      bins);
  unroll<kRadix>([&](auto k) KERNELS_LAMBDA { store_pair(bins[k], to + k * stride); });
}

/// One butterfly of a join, from the pairs `stride` apart at `from` to `put(j, pair)`.
template <int kRadix, class T, class Put>
HWY_INLINE void join_points(const T* from, int64_t stride, const complex<T>* twiddles,
                            const Put& put) {
  Pair<T> points[kRadix];
  pair_butterfly<kRadix>(
      [&](int k) KERNELS_LAMBDA { return exchanged(load_pair(from + k * stride)); }, points);
  unroll<kRadix>([&](auto j) KERNELS_LAMBDA {
    put(j, exchanged(j == 0 ? points[0] : product(points[j], broadcast_pair(twiddles + j - 1))));
  });
}

template <class T, int kRadix>
void split_samples(const T* in, T* pairs, int64_t leg, const complex<T>* twiddles) {
  const int64_t stride = leg * kLanes<T>;
  for (int64_t left = leg; left > 0; --left, hop(in, kLanes<T>), hop(pairs, kPairSize<T>)) {
    split_points<kRadix>([&](int j)
                             KERNELS_LAMBDA { return load_pair(in + j * stride, kRadix * stride); },
                         twiddles, pairs, 2 * stride);
  }
}

template <class T, int kRadix>
void join_samples(T* pairs, T* out, int64_t leg, const complex<T>* twiddles, int64_t skipped) {
  const int64_t stride = leg * kLanes<T>;
  for (int64_t at = -skipped; at < stride - skipped; at += kLanes<T>, hop(pairs, kPairSize<T>)) {
    join_points<kRadix>(pairs, 2 * stride, twiddles, [&](int j, Pair<T> x) KERNELS_LAMBDA {
      const int64_t low = at + j * stride;
      const int64_t high = low + kRadix * stride;
      if (low >= 0) store(x.real, Tag<T>(), out + low);
      if (high >= 0) store(x.imaginary, Tag<T>(), out + high);
    });
  }
}

template <class T, int kRadix, bool kJoin>
void inner_pass(T* pairs, int64_t blocks, int64_t leg, const complex<T>* twiddles) {
  const int64_t stride = leg * kPairSize<T>;
  for (; blocks > 0; --blocks, twiddles += kRadix - 1, pairs += (kRadix - 1) * stride) {
    for (int64_t left = leg; left > 0; --left, hop(pairs, kPairSize<T>)) {
      if constexpr (kJoin) {
        join_points<kRadix>(pairs, stride, twiddles, [&](int j, Pair<T> x) KERNELS_LAMBDA {
          store_pair(x, pairs + j * stride);
        });
      } else {
        split_points<kRadix>([&](int j) KERNELS_LAMBDA { return load_pair(pairs + j * stride); },
                             twiddles, pairs, stride);
      }
    }
  }
}

/// Transposes the real parts of a square, and then its imaginary parts.
template <class T>
HWY_INLINE void transpose_square(T* pairs) {
  const Tag<T> d;
  unroll<2>([&](auto part) KERNELS_LAMBDA {
    T* first = pairs + part * kLanes<T>;
    Vector<T> rows[kLanes<T>];
    unroll<kLanes<T>>([&](auto j) KERNELS_LAMBDA { rows[j] = load(d, first + j * kPairSize<T>); });
    transpose(d, rows);
    unroll<kLanes<T>>([&](auto j) KERNELS_LAMBDA { store(rows[j], d, first + j * kPairSize<T>); });
  });
}

/// Each pair is a block by now. Transposed, a square has a block in each lane, and one butterfly
/// ends its transform.
template <class T>
void squares(const dsp::Squares<T>& plan, T* pairs) {
  constexpr int kWidth = kLanes<T>;
  constexpr int64_t kSize = kWidth * kPairSize<T>;
  const dsp::Squares<T> s = plan;
  for (int64_t square = 0; square < s.count; ++square, pairs += kSize) {
    transpose_square(pairs);
    Pair<T> twiddles[kWidth];
    Pair<T> bins[kWidth];
    pair_butterfly<kWidth>(
        [&](int j) KERNELS_LAMBDA {
          const Pair<T> x = load_pair(pairs + j * kPairSize<T>);
          if (j == 0) return x;
          twiddles[j] = product(load_pair(s.fine + (j - 1) * kPairSize<T>),
                                broadcast_pair(s.coarse + square * (kWidth - 1) + j - 1));
          return product(x, twiddles[j]);
        },
        bins);
    if (s.response == nullptr) [[unlikely]] {
      unroll<kWidth>([&](auto k) KERNELS_LAMBDA { store_pair(bins[k], pairs + k * kPairSize<T>); });
      continue;
    }
    Pair<T> points[kWidth];
    pair_butterfly<kWidth>(
        [&](int k) KERNELS_LAMBDA {
          return exchanged(
              product(bins[k], load_pair(s.response + square * kSize + k * kPairSize<T>)));
        },
        points);
    unroll<kWidth>([&](auto j) KERNELS_LAMBDA {
      store_pair(exchanged(j == 0 ? points[0] : product(points[j], twiddles[j])),
                 pairs + j * kPairSize<T>);
    });
    transpose_square(pairs);
  }
}

template <class T>
dsp::NegacyclicLoops<T> negacyclic_table() {
  dsp::NegacyclicLoops<T> loops{kLanes<T>, {}, {}, squares<T>};
  unroll<dsp::kMaxSplit - 2>([&](auto index) {
    constexpr int kRadix = index + 3;
    loops.outer[kRadix] = {split_samples<T, kRadix>, join_samples<T, kRadix>};
    if constexpr (kRadix % 4 == 0)
      loops.inner[kRadix] = {inner_pass<T, kRadix, false>, inner_pass<T, kRadix, true>};
  });
  return loops;
}

}  // namespace
}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::dsp {

template <class T>
NegacyclicLoops<T> negacyclic_loops(Isa isa) {
  return KERNELS_FOR_ISA(without_bf16(isa), negacyclic_table<T>());
}

template NegacyclicLoops<float> negacyclic_loops(Isa);
template NegacyclicLoops<double> negacyclic_loops(Isa);

}  // namespace kernels::dsp
#endif
