// The vector loops of negacyclic convolution. A "pair" is a vector of real parts followed by a
// vector of imaginary parts, so complex arithmetic needs no shuffles.
#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "kernels/core/execution.h"

namespace kernels::dsp {

/// The pairs of a larger butterfly would not fit in registers.
inline constexpr int kMaxSplit = 8;

/// The last step, on squares of `lanes` pairs. A square's twiddle for point j, from 1, is
/// coarse[j − 1] times pair j − 1 of `fine`.
template <class T>
struct Squares {
  int64_t count;
  const std::complex<T>* coarse;
  const T* fine;
  /// The spectrum to multiply by before going back; if it is null, the squares keep their own.
  const T* response;
};

/// A block of radix × `leg` pairs is split into `radix` blocks by twiddles, of which it has
/// radix − 1, and then butterflies. Joining is the reverse.
template <class T>
struct NegacyclicLoops {
  using Complex = std::complex<T>;

  /// The first split, from samples, and the last join, to the samples from `skipped` on. That is a
  /// multiple of `lanes`, and `out` is where the first of those goes.
  struct Outer {
    void (*split)(const T* in, T* pairs, int64_t leg, const Complex* twiddles);
    void (*join)(T* pairs, T* out, int64_t leg, const Complex* twiddles, int64_t skipped);
  };
  /// In place.
  struct Inner {
    using Loop = void (*)(T* pairs, int64_t blocks, int64_t leg, const Complex* twiddles);
    Loop split, join;
  };

  int lanes;
  /// By radix: 3 to 8, and 4 or 8.
  std::array<Outer, kMaxSplit + 1> outer;
  std::array<Inner, kMaxSplit + 1> inner;
  void (*squares)(const Squares<T>&, T* pairs);
};

template <class T>
NegacyclicLoops<T> negacyclic_loops(Isa isa);

}  // namespace kernels::dsp
