// Forward butterflies, and the transform of a power of two that a block holds in registers.
#pragma once

#include "kernels/gpu/fourier.h"
#include "kernels/gpu/memory.cuh"

namespace kernels::gpu::fourier {

template <class Real>
KERNELS_DEVICE Complex<Real> operator+(Complex<Real> a, Complex<Real> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class Real>
KERNELS_DEVICE Complex<Real> operator-(Complex<Real> a, Complex<Real> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class Real>
KERNELS_DEVICE Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <class Real>
KERNELS_DEVICE Complex<Real> operator*(Real factor, Complex<Real> a) {
  return {factor * a.re, factor * a.im};
}
template <class Real>
KERNELS_DEVICE Complex<Real> conjugate(Complex<Real> a) {
  return {a.re, -a.im};
}
template <class Real>
KERNELS_DEVICE Complex<Real> times_minus_i(Complex<Real> a) {
  return {a.im, -a.re};
}

/// exp(−2πik / kOrder), by its Taylor series when the code is compiled.
template <class Real, int kOrder>
struct Unity {
  Complex<Real> roots[kOrder] = {};

  constexpr Unity() {
    for (int k = 0; k < kOrder; ++k) {
      // Whole quarter turns apart, the angle is at most π/4, where the series loses no digit.
      const int quarters = (8 * k + kOrder) / (2 * kOrder);
      const double angle = (4 * k - quarters * kOrder) * 1.57079632679489661923 / kOrder;
      double cosine = 1;
      double sine = 1;
      for (int term = 20; term > 0; term -= 2) {
        cosine = 1 - cosine * angle * angle / (term * (term - 1));
        sine = 1 - sine * angle * angle / (term * (term + 1));
      }
      roots[k] = {static_cast<Real>(cosine), static_cast<Real>(-sine * angle)};
      for (int turn = 0; turn < quarters; ++turn) roots[k] = {roots[k].im, -roots[k].re};
    }
  }
};

/// In place, in natural order. The radix is odd, or a power of two up to 16.
template <class Real, int kRadix>
KERNELS_DEVICE void butterfly(Pack<Complex<Real>, kRadix>& x) {
  using Point = Complex<Real>;
  static constexpr Unity<Real, kRadix> kUnity;
  if constexpr (kRadix == 2) {
    x = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (kRadix == 4) {
    const Point even[] = {x[0] + x[2], x[0] - x[2]};
    const Point odd[] = {x[1] + x[3], times_minus_i(x[1] - x[3])};
    x = {even[0] + odd[0], even[1] + odd[1], even[0] - odd[0], even[1] - odd[1]};
  } else if constexpr (kRadix % 2 == 0 || kRadix == 9) {
    constexpr int kFirst = kRadix == 9 ? 3 : 4;
    constexpr int kSecond = kRadix / kFirst;
    Pack<Point, kSecond> rows[kFirst];
#pragma unroll
    for (int column = 0; column < kSecond; ++column) {
      Pack<Point, kFirst> part;
#pragma unroll
      for (int row = 0; row < kFirst; ++row) part[row] = x[row * kSecond + column];
      butterfly(part);
#pragma unroll
      for (int row = 0; row < kFirst; ++row) {
        const int power = row * column;
        rows[row][column] = power == 0            ? part[row]
                            : 4 * power == kRadix ? times_minus_i(part[row])
                                                  : part[row] * kUnity.roots[power];
      }
    }
#pragma unroll
    for (int row = 0; row < kFirst; ++row) {
      butterfly(rows[row]);
#pragma unroll
      for (int column = 0; column < kSecond; ++column) x[column * kFirst + row] = rows[row][column];
    }
  } else {
    // Inputs j and kRadix − j share a cosine, and a sine but for its sign.
    constexpr int kPairs = kRadix / 2;
    const Point first = x[0];
    Point sums[kPairs];
    Point differences[kPairs];
#pragma unroll
    for (int j = 1; j <= kPairs; ++j) {
      sums[j - 1] = x[j] + x[kRadix - j];
      differences[j - 1] = x[kRadix - j] - x[j];
      x[0] = x[0] + sums[j - 1];
    }
#pragma unroll
    for (int k = 1; k <= kPairs; ++k) {
      Point even = first + kUnity.roots[k].re * sums[0];
      Point odd = kUnity.roots[k].im * differences[0];
#pragma unroll
      for (int j = 2; j <= kPairs; ++j) {
        even = even + kUnity.roots[j * k % kRadix].re * sums[j - 1];
        odd = odd + kUnity.roots[j * k % kRadix].im * differences[j - 1];
      }
      x[k] = even + times_minus_i(odd);
      x[kRadix - k] = even - times_minus_i(odd);
    }
  }
}

template <class Real>
using Held = Pack<Complex<Real>, kHeld>;

/// A thread's part in a line. Its slot s is point `thread + s · threads`.
template <class Real>
struct Line {
  int thread;
  int threads;
  /// In shared memory, 2^lane_bits lines are interleaved, point by point. `cells` is the first
  /// point of this one's lane, and `start` the number of points of earlier lines in that lane.
  Complex<Real>* cells;
  int lane_bits;
  int start;

  KERNELS_DEVICE Complex<Real>& operator[](int point) const {
    return cells[padded(start + point) << lane_bits];
  }
};

/// One Stockham pass: kHeld / kRadix butterflies, each on slots that are as many apart.
template <int kRadix, class Real>
KERNELS_DEVICE void held_pass(Held<Real>& points, const Line<Real>& line,
                              const Complex<Real>* twiddles, int span) {
  constexpr int kCount = kHeld / kRadix;
#pragma unroll
  for (int which = 0; which < kCount; ++which) {
    Pack<Complex<Real>, kRadix> x;
#pragma unroll
    for (int j = 0; j < kRadix; ++j) x[j] = points[which + j * kCount];
    if (kRadix < kHeld || span > 1) {
      const Complex<Real>* const factors =
          twiddles + ((line.thread + which * line.threads) & (span - 1));
#pragma unroll
      for (int j = 1; j < kRadix; ++j) x[j] = x[j] * factors[j * span];
    }
    butterfly(x);
#pragma unroll
    for (int j = 0; j < kRadix; ++j) points[which + j * kCount] = x[j];
  }
}

/// A line of kHeld · threads points, a power of two. It starts and ends in the slots, and goes
/// through shared memory only between passes. Every thread of the block makes the call.
template <class Real>
KERNELS_DEVICE void transform_held(Held<Real>& points, const Line<Real>& line,
                                   const Complex<Real>* twiddles) {
  const int length = kHeld * line.threads;
  int span = 1;
#pragma unroll 1
  do {
    held_pass<kHeld>(points, line, twiddles, span);
    if (span == line.threads) return;
    // The slot's bits of an index are apart from the others, so its padding adds up.
    const int frequency = line.thread & (span - 1);
    Complex<Real>* const target = &line[(line.thread - frequency) * kHeld + frequency];
    const Complex<Real>* const source = &line[line.thread];
    __syncthreads();
#pragma unroll
    for (int slot = 0; slot < kHeld; ++slot)
      target[slot * (padded(span) << line.lane_bits)] = points[slot];
    __syncthreads();
    const int threads = opaque(line.threads);
    if (threads >= kHeld) {
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot)
        points[slot] = source[slot * (padded(threads) << line.lane_bits)];
    } else {
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot)
        points[slot] = source[padded(slot * threads) << line.lane_bits];
    }
    span *= kHeld;
  } while (span <= line.threads);
  // Were these one choice, Clang would merge their ends and index the points at run time.
  if (opaque(length) == 8 * span) held_pass<8>(points, line, twiddles, span);
  if (opaque(length) == 4 * span) held_pass<4>(points, line, twiddles, span);
  if (opaque(length) == 2 * span) held_pass<2>(points, line, twiddles, span);
}

}  // namespace kernels::gpu::fourier
