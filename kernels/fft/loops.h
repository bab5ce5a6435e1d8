// The FFT's vector loops, as plain functions that plans compose. Data is interleaved complex
// throughout, and strides count complex elements.
#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "kernels/core/execution.h"
#include "kernels/core/integers.h"

namespace kernels::fft {

/// The largest butterfly that is unrolled in registers.
inline constexpr int kMaxRadix = 32;
/// The largest prime that is summed directly; beyond it Bluestein's algorithm is always cheaper.
inline constexpr int kMaxPrime = 127;

/// Adjacent columns of a matrix, taken a vector at a time. Vector v of a row starts at
/// min(v · lanes, last), so that a ragged last vector overlaps its neighbour and needs no mask.
template <class T>
struct Strip {
  std::complex<T>* data;
  int64_t pitch;
  int64_t last;
};

/// Memory that a later step will need, fetched a little with each butterfly of the present one.
struct Lookahead {
  const char* next = nullptr;
  /// `rows` runs of `row_bytes`, `pitch` bytes apart, remain.
  int64_t rows = 0;
  int64_t row_bytes = 0;
  int64_t pitch = 0;
  /// Each vector of work adds `rate` to `credit`, and a run is fetched for each kCost of that.
  int64_t rate = 0;
  int64_t credit = 0;
  /// The distance in bytes to a second array of the same shape; 0 for none.
  int64_t twin = 0;
  static constexpr int64_t kCost = 4096;
};

/// groups × count × vectors butterflies, decimating in frequency.
template <class T>
struct Pass {
  struct Side {
    /// From one of a butterfly's points to the next, between butterflies, and between groups.
    int64_t leg, step, group;
    int64_t last;
  };
  int radix;
  bool inverse;
  int64_t groups, count, vectors;
  Side in, out;
  /// [count][radix − 1] factors for outputs 1 and up; null for none.
  const std::complex<T>* twiddles;
  /// For a radix that is summed directly: cosine and sine of 2πjk/radix for j and k from 1 to
  /// radix/2, as [k / kPrimeBlock][j][k % kPrimeBlock].
  const std::complex<T>* roots;
  Lookahead* lookahead;
};

/// Output pairs that a direct sum holds in registers: 10 sums and their operands fit in 16.
inline constexpr int kPrimeBlock = 5;

/// The first step of a transform of radix × columns points: butterflies down the columns of `in`,
/// twiddles, and a transpose.
template <class T>
struct Turn {
  int64_t columns;
  bool inverse;
  /// [column vector][radix − 1][lanes].
  const std::complex<T>* twiddles;
};

template <class T>
struct Loops {
  using Complex = std::complex<T>;
  using PassLoop = void (*)(const Pass<T>&, const Complex* in, Complex* out);
  using TurnLoop = void (*)(const Turn<T>&, const Complex* in, Complex* out, Range vectors,
                            Lookahead*);
  using WholeLoop = void (*)(const Turn<T>&, const Complex* in, Complex* out, int64_t count);
  using RowsLoop = void (*)(const Complex* in, Complex* out, int64_t count, bool inverse);

  /// Complex values in a vector.
  int lanes;
  /// By radix; null where there is none.
  std::array<PassLoop, kMaxRadix + 1> pass;
  std::array<TurnLoop, kMaxRadix + 1> turn;
  /// Whole transforms of rows that are one butterfly each.
  std::array<RowsLoop, kMaxRadix + 1> short_rows;
  /// Any odd radix up to kMaxPrime.
  PassLoop prime_pass;

  /// `count` transforms of radix × columns points, each kept in registers from start to end.
  struct Whole {
    int radix, columns;
    WholeLoop run;
  };
  std::array<Whole, 5> whole;

  /// out[c][r] = in[r][c].
  void (*transpose)(const Complex* in, int64_t in_pitch, Complex* out, int64_t out_pitch,
                    int64_t rows, int64_t columns);
  /// out[lane][r] = in[r][lane] · fine[r][lane] · coarse[r], for at least `lanes` rows.
  void (*twiddle_transpose)(const Complex* in, int64_t in_pitch, Complex* out, int64_t rows,
                            const Complex* fine, const Complex* coarse, Lookahead*);
  /// Row r of `out` is row r of `in`, times factors[r] unless those are null.
  void (*scale_rows)(Strip<T> in, Strip<T> out, int64_t rows, int64_t vectors,
                     const Complex* factors);
  /// out = a · b, plus `addend` unless it is null. `out` may be an input.
  void (*multiply)(const Complex* a, const Complex* b, const Complex* addend, Complex* out,
                   int64_t count);
  /// With a = in[k] and b = conj in[half − k], for k in `bins`: out[k] and conj out[half − k] are
  /// scale (a + b) ± factors[k − 1] (a − b). It links a real transform to one of half its length,
  /// and may work in place.
  void (*fold)(const Complex* in, Complex* out, int64_t half, Range bins, const Complex* factors,
               T scale);
  /// `low` and `high` are bins k and −k of columns whose parts are two real columns. With a = low
  /// and b = conj high, `apart` is a + b and then a − b, each `count` long, times `factors`; or, if
  /// `inverse`, the reverse. `count` is whole vectors.
  void (*separate)(Complex* low, Complex* high, Complex* apart, const Complex* factors,
                   int64_t count, bool inverse);
  /// out[r][c] = conj in[−r][−c], so `in` is the last value of its matrix.
  void (*mirror)(const Complex* in, int64_t in_pitch, Complex* out, int64_t out_pitch, int64_t rows,
                 int64_t columns);
  /// out = real + i imaginary; a null `imaginary` is zero.
  void (*zip)(const T* real, const T* imaginary, Complex* out, int64_t count);
  /// The parts of scale · in; a null `imaginary` is dropped.
  void (*unzip)(const Complex* in, T scale, T* real, T* imaginary, int64_t count);
  /// out[rows][outputs] = in[rows][inputs] · matrix, whose rows are padded to whole vectors.
  void (*dense)(const T* in, T* out, int64_t rows, int64_t inputs, int64_t outputs,
                const T* matrix);
};

/// Sets `lanes` and the loops that are built round a butterfly.
template <class T>
void add_butterflies(Isa isa, Loops<T>& loops);

/// The loops of a resolved instruction set.
template <class T>
const Loops<T>& loops_for(Isa isa);

}  // namespace kernels::fft
