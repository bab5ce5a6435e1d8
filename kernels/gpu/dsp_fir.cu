// FIR filters by direct sums and by overlap-save. Either is one launch a call.
#include "kernels/gpu/chain.cuh"
#include "kernels/gpu/dsp_kernels.h"
#include "kernels/gpu/fourier.cuh"

namespace kernels::gpu::filters {
namespace {

/// Zero before the history and after the call's samples.
template <class T>
KERNELS_DEVICE T sample_at(const Signal<T>& signal, int index) {
  // Without a branch, so that a thread's loads overlap.
  const int nearest = max(min(index, signal.samples - 1), -signal.kept);
  const T sample = (nearest < 0 ? signal.history + signal.kept : signal.in)[nearest];
  return nearest == index ? sample : 0;
}

/// Each block calls it when it has read its samples, which go back `reach` before its outputs.
template <class T>
KERNELS_DEVICE void update_history(const Signal<T>& signal, int block_samples, int reach) {
  constexpr int kTogether = 8;
  const uint32_t readers =
      min((reach + block_samples - 1) / block_samples, static_cast<int>(gridDim.x));
  if (blockIdx.x >= readers || (readers > 1 && !is_last_block(signal.counter, readers))) return;
  // It moves down in place, so each batch is read before any of it is written.
  for (int start = 0; start < signal.kept; start += kTogether * blockDim.x) {
    const auto index = [&](int turn) -> int { return start + turn * blockDim.x + threadIdx.x; };
    T moved[kTogether];
#pragma unroll
    for (int turn = 0; turn < kTogether; ++turn)
      moved[turn] = sample_at(signal, signal.samples - signal.kept + index(turn));
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < kTogether; ++turn) {
      if (index(turn) < signal.kept) signal.history[index(turn)] = moved[turn];
    }
  }
}

/// Runs of taps that are in shared memory at a time.
constexpr int kStagedRuns = 128;

template <class T>
KERNELS_GLOBAL(kFirThreads, 3)
void direct_kernel(const DirectFirJob<T> job) {
  constexpr int kRun = kFirRun<T>;
  // Loads that a thread starts together: the window is a whole number of such batches.
  constexpr int kTogether = 9;
  static_assert((kFirThreads + kStagedRuns) * kRun % (kTogether * kFirThreads) == 0);
  KERNELS_SHARED(window, T[(kFirThreads + kStagedRuns) * kRun]);
  KERNELS_SHARED(taps, T[kStagedRuns * kRun]);
  const int thread = threadIdx.x;
  const int tile = kRun << job.column_bits;
  const int first = blockIdx.x * tile;
  const int column = thread & ((1 << job.column_bits) - 1);
  const int way = thread >> job.column_bits;
  const int ways = kFirThreads >> job.column_bits;

  Pack<T, kRun> sums = {};
  for (int staged = 0; staged < job.runs; staged += kStagedRuns) {
    const int runs = min(job.runs - staged, int{kStagedRuns});
    const int oldest = first + 1 - (job.runs - staged) * kRun;
    const auto run_of_taps = load<kRun>(job.reversed + (staged + min(thread, runs - 1)) * kRun);
#pragma unroll 1
    for (int index = thread; index < tile + runs * kRun; index += kTogether * kFirThreads) {
      T samples[kTogether];
#pragma unroll
      for (int turn = 0; turn < kTogether; ++turn)
        samples[turn] =
            sample_at(job.signal, oldest + min(index + turn * kFirThreads, tile + runs * kRun));
#pragma unroll
      for (int turn = 0; turn < kTogether; ++turn)
        window[index + turn * kFirThreads] = samples[turn];
    }
    if (thread < runs) store(taps + thread * kRun, run_of_taps);
    __syncthreads();

    const int each = (runs + ways - 1) / ways;
    const int begin = min(way * each, runs);
    auto older = load<kRun>(window + (column + min(begin, runs - 1)) * kRun);
#pragma unroll 2
    for (int run = begin; run < min(begin + each, runs); ++run) {
      const auto newer = load<kRun>(window + (column + run + 1) * kRun);
      const auto weights = load<kRun>(taps + run * kRun);
#pragma unroll
      for (int tap = 0; tap < kRun; ++tap) {
#pragma unroll
        for (int output = 0; output < kRun; ++output)
          sums[output] +=
              weights[tap] * (tap + output < kRun ? older : newer)[(tap + output) % kRun];
      }
      older = newer;
    }
    __syncthreads();
  }

  store(window + thread * kRun, sums);
  __syncthreads();
#pragma unroll 1
  for (int index = thread; index < min(tile, job.signal.samples - first); index += kFirThreads) {
    T sum = window[index];
#pragma unroll 4
    for (int other = 1; other < ways; ++other) sum += window[other * tile + index];
    job.signal.out[first + index] = sum;
  }
  update_history(job.signal, tile, job.runs * kRun);
}

/// A block filters two neighbouring stretches, as the real and imaginary parts of one transform.
template <class T>
KERNELS_GLOBAL(kFirThreads, sizeof(T) == 4 ? 2 : 1)
void spectral_kernel(const SpectralFirJob<T> job) {
  using namespace fourier;
  const int hop = job.length - job.part_taps + 1;
  const int threads = blockDim.x;
#pragma unroll 1
  for (int part = 0; part < job.parts; ++part) {
    // The sample of the transform's point 0. Its first part_taps − 1 results wrap round.
    const int start = static_cast<int>(blockIdx.x) * 2 * hop - (job.part_taps - 1);
    const int first = start - part * job.part_taps + static_cast<int>(opaque(threadIdx.x));
    Held<T> points;
    const int step = opaque(threads);
    if (first >= 0 && first + hop + job.length <= job.signal.samples) {
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot)
        points[slot] = {job.signal.in[first + slot * step],
                        job.signal.in[first + hop + slot * step]};
    } else {
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot)
        points[slot] = {sample_at(job.signal, first + slot * step),
                        sample_at(job.signal, first + hop + slot * step)};
    }
#pragma unroll 1
    for (const Complex<T>* filter = job.filters + part * job.length;; filter = nullptr) {
      const int thread = opaque(threadIdx.x);
      transform_held(points, {thread, threads, dynamic_shared<Complex<T>>(), 0, 0}, job.twiddles);
      if (filter == nullptr) break;
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot)
        points[slot] = conjugate(points[slot]) * filter[thread + slot * threads];
    }
    const auto put = [&](auto write) {
      const int point = opaque(threadIdx.x);
      const int room = job.signal.samples - start - point;
      T* const out = job.signal.out + opaque(int64_t{start + point});
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot) {
        const int ahead = slot * threads;
        const bool whole = ahead >= job.part_taps - 1 - point;
        if (whole && (ahead < room)) write(out + ahead, points[slot].re);
        if (whole && (ahead + hop < room)) write(out + ahead + hop, -points[slot].im);
      }
    };
    if (part == 0) {
      put([](T* out, T value) { *out = value; });
    } else {
      // Only this thread adds to it, but this way it doesn't wait for a load.
      put([](T* out, T value) { atomicAdd(out, value); });
    }
  }
  update_history(job.signal, 2 * hop, job.parts * job.part_taps);
}

}  // namespace

template <class T>
void launch_direct_fir(const DirectFirJob<T>& job, Stream stream) {
  launch(direct_kernel<T>,
         {ceil_div(job.signal.samples, kFirRun<T> << job.column_bits), kFirThreads}, stream, job);
}

template <class T>
void launch_spectral_fir(const SpectralFirJob<T>& job, Stream stream) {
  launch(spectral_kernel<T>,
         {ceil_div(job.signal.samples, 2 * (job.length - job.part_taps + 1)),
          job.length / fourier::kHeld,
          fourier::padded(job.length) * int64_t{sizeof(fourier::Complex<T>)}},
         stream, job);
}

template void launch_direct_fir(const DirectFirJob<float>&, Stream);
template void launch_direct_fir(const DirectFirJob<double>&, Stream);
template void launch_spectral_fir(const SpectralFirJob<float>&, Stream);
template void launch_spectral_fir(const SpectralFirJob<double>&, Stream);

}  // namespace kernels::gpu::filters
