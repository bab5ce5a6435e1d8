// One launch of an FFT: lines are loaded, transformed within a block, and stored.
//
// An array is [outer, position, inner]. A long axis of N positions takes several Stockham passes.
// In one of `length` R, after passes whose lengths multiply to `span`, digit d = m · span + q reads
// positions d + j · N/R, and writes positions q + (R · m + k) · span.
#pragma once

#include "kernels/gpu/fourier.h"

namespace kernels::gpu::fourier {

enum class Form {
  complex,
  real,
  /// Only read: the lower half of a real signal's spectrum, which stands for all `whole` bins.
  mirrored,
  /// The `whole` + 1 bins of a real signal that is transformed as `whole` complex pairs.
  paired,
};

template <class Real>
struct Side {
  Form form = Form::complex;
  /// Elements from one outer index to the next.
  int64_t pitch = 0;
  /// Positions from here on are read as zeros, or not written.
  int limit = 0;
  int whole = 0;
  /// On both sides, this makes the inverse transform.
  bool conjugated = false;
  /// Positions from one of a thread's slots to the next.
  Divisor step = {};
  /// For `paired`, by position: exp(−πik / whole).
  const Complex<Real>* half_roots = nullptr;
  /// If set, by position: a point that is read is multiplied by one, and of a point that is
  /// written, its conjugate.
  const Complex<Real>* factors = nullptr;
};

inline constexpr int kMostRadices = 9;

template <class Real>
struct Pass {
  const void* in;
  void* out;
  Side<Real> load;
  Side<Real> store;

  uint32_t lines;
  Divisor inner;
  Divisor digits;
  Divisor span;
  int length;
  /// Of a line.
  Divisor threads;
  /// Neighbouring threads take 2^lane_bits neighbouring lines.
  int lane_bits;
  int block_lines;

  const Complex<Real>* twiddles;
  /// If set, the conjugate of the transform is multiplied by it and transformed again.
  const Complex<Real>* filter;
  /// Unless this is the last pass, result k = thread + slot · threads of digit m is multiplied by
  /// entries m of row `thread` of the one and of row `slot` of the other.
  const Complex<Real>* thread_roots;
  const Complex<Real>* slot_roots;
  int root_columns;

  // For any length but a power of two, which has no `order`.
  /// Where each point goes for butterflies in place.
  const uint16_t* order;
  int radix_count;
  struct Radix {
    int radix;
    int butterflies;
    Divisor span;
  } radices[kMostRadices];
};

template <class Real>
void launch_pass(const Pass<Real>& pass, Stream stream);

/// What Form::paired does as it stores, for lines that take several passes: in place, on `lines`
/// of `side.pitch` points.
template <class Real>
void launch_unpairing(void* spectra, int64_t lines, const Side<Real>& side, Stream stream);

}  // namespace kernels::gpu::fourier
