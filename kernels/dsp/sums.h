// The vector loops of filters that are plain sums of products.
#pragma once

#include <cstdint>

#include "kernels/core/execution.h"

namespace kernels::dsp {

/// Rows of outputs that a tile sums at once: two multiply-adds a cycle, four cycles each.
inline constexpr int kTileRows = 8;

/// A two-dimensional cross-correlation. A long one-dimensional filter is one too, with the signal
/// seen as rows of one vector: then a load serves several rows of weights, and few loads straddle
/// cache lines for each multiply-add.
template <class T>
struct Stencil {
  /// Row-major, `width` to a row; the last row may be short.
  const T* weights;
  int64_t count, width;
  int64_t in_pitch, out_pitch;
};

/// The outputs of a polyphase filter repeat their pattern of phases and steps.
struct Phase {
  /// Where the output's taps start in the table, and its samples from the pattern's start.
  int64_t taps, samples;
};

template <class T>
struct Polyphase {
  /// Each phase's taps in the order of their samples, padded with zeros to whole vectors.
  const T* taps;
  int64_t length;
  /// `period` outputs take `advance` samples. The pattern goes on for a vector beyond its period.
  const Phase* pattern;
  int64_t period, advance;
};

template <class T>
struct SumLoops {
  int lanes;
  /// `rows` rows of `columns` outputs. Fewer columns than a vector are read as a whole one.
  void (*stencil)(const Stencil<T>&, const T* in, T* out, int64_t rows, int64_t columns);
  /// out[i] = Σ weights[j] · in[i + j]; it reads only those samples.
  void (*correlate)(const T* weights, int64_t length, const T* in, T* out, int64_t count);
  /// `count` outputs from position `first` of the pattern, whose start is at in[origin].
  void (*polyphase)(const Polyphase<T>&, const T* in, int64_t origin, int64_t first, T* out,
                    int64_t count);
  void (*multiply)(const T* a, const T* b, T* out, int64_t count);
};

template <class T>
SumLoops<T> sum_loops(Isa isa);

}  // namespace kernels::dsp
