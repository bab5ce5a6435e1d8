// The kernels of the streaming filters.
#pragma once

#include "kernels/dsp/section.h"
#include "kernels/gpu/chain.h"
#include "kernels/gpu/fourier.h"

namespace kernels::gpu::filters {

/// Neighbouring samples that a thread takes through a biquad.
inline constexpr int kBiquadRun = 16;
inline constexpr int kBiquadThreadBits = 8;
inline constexpr int kBiquadThreads = 1 << kBiquadThreadBits;
inline constexpr int kBiquadTile = kBiquadRun * kBiquadThreads;
/// Runs, tiles, and groups of tiles: each is kBiquadThreads of the last.
inline constexpr int kBiquadLevels = 3;

/// All that a block needs of one section.
template <class T>
struct alignas(kVectorBytes) SectionTables {
  /// [sample][state]: the state at a run's end after an impulse at each of its samples.
  T responses[kBiquadRun][2];
  /// [level][count]: the state matrix, by rows, over that many runs, tiles or groups of silence.
  T leaps[kBiquadLevels][kBiquadThreads][4];
  dsp::Section<T> section;
};

template <class T>
struct BiquadJob {
  const T* in;
  T* out;
  int samples;
  int64_t stride;
  Divisor channels;
  int sections;
  const SectionTables<T>* tables;
  /// [channel][section][2].
  T* state;
  /// One for each channel and section.
  Chains chains;
};

template <class T>
void launch_biquads(const BiquadJob<T>& job, Stream stream);

/// A call's samples, after the `kept` that came before them.
template <class T>
struct Signal {
  const T* in;
  T* out;
  int samples;
  /// The last block to finish brings it up to date.
  T* history;
  int kept;
  unsigned* counter;
};

inline constexpr int kFirThreads = 256;

/// Neighbouring outputs of a thread, and taps that it takes at a time. An odd number of widest
/// accesses keeps neighbouring threads' reads of shared memory on different banks.
template <class T>
inline constexpr int kFirRun = 3 * kVectorBytes / sizeof(T);

template <class T>
struct DirectFirJob {
  Signal<T> signal;
  /// Oldest first, after enough zeros to make whole runs.
  const T* reversed;
  int runs;
  /// The block's threads are 2^column_bits across the outputs. The rest share out the taps.
  int column_bits;
};

template <class T>
void launch_direct_fir(const DirectFirJob<T>& job, Stream stream);

template <class T>
struct SpectralFirJob {
  Signal<T> signal;
  /// Of the transforms: a power of two.
  int length;
  /// The taps are cut into parts of this many.
  int parts;
  int part_taps;
  const fourier::Complex<T>* twiddles;
  /// [part][bin]: the conjugate of each part's spectrum, over `length`.
  const fourier::Complex<T>* filters;
};

template <class T>
void launch_spectral_fir(const SpectralFirJob<T>& job, Stream stream);

}  // namespace kernels::gpu::filters
