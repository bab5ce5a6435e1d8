#include "kernels/gpu/probes.h"

#include "kernels/gpu/memory.cuh"

namespace kernels::gpu::probes {
namespace {

constexpr int kTurns = kBlockBytes / kThreads / kVectorBytes;
/// Independent sums in a thread: with several warps to a scheduler, enough for any unit's latency.
constexpr int kChains = 8;
constexpr int kUnrolled = 16;

__global__ void hold_kernel(int64_t cycles) {
  const int64_t start = clock64();
  while (clock64() - start < cycles) {
  }
}

template <bool kRead, bool kWrite>
KERNELS_GLOBAL(kThreads, 4)
void move_kernel(const uint32_t* source, uint32_t* target, uint32_t blocks_in_span) {
  // The lap moves each piece to another multiprocessor, or it would be found in that one's L1.
  const uint32_t piece = (blockIdx.x + blockIdx.x / blocks_in_span * 37) & (blocks_in_span - 1);
  const size_t first = size_t{piece} * (kBlockBytes / 4) + threadIdx.x * 4;
  Pack<uint32_t, 4> packs[kTurns];
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    const uint32_t noise = (blockIdx.x * kThreads + threadIdx.x + turn) * 0x9E3779B9U;
    packs[turn] = kRead ? load<4>(source + first + turn * kThreads * 4)
                        : Pack<uint32_t, 4>{noise, ~noise, noise * 3, noise * 5};
  }
  uint32_t digest = 0;
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    if (kWrite) store(target + first + turn * kThreads * 4, packs[turn]);
    digest += packs[turn][0] ^ packs[turn][1] ^ packs[turn][2] ^ packs[turn][3];
  }
  if (!kWrite && digest == 0x5EED) *target = digest;
}

template <class Real>
KERNELS_GLOBAL(kThreads, 4)
void fma_kernel(int rounds, Real factor, Real* sink) {
  Real sums[kChains];
#pragma unroll
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = Real(threadIdx.x + chain);
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int step = 0; step < kUnrolled * kChains; ++step)
      sums[step % kChains] = fma(sums[step % kChains], factor, factor);
  }
  Real total = 0;
#pragma unroll
  for (const Real sum : sums) total += sum;
  if (total < 0) *sink = total;
}

#if defined(KERNELS_GPU_PTX)
template <Unit kUnit>
KERNELS_GLOBAL(kThreads, 4)
void tensor_kernel(int rounds, uint32_t word, float* sink) {
  std::conditional_t<kUnit == Unit::tensor_f64, double, float> sums[kChains][4] = {};
  for (int step = 0; step < rounds * kUnrolled; ++step) {
#pragma unroll
    for (auto& sum : sums) {
#define KERNELS_MMA(shape)                                                                        \
  asm volatile("mma.sync.aligned." shape " {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};" \
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])                           \
               : "r"(word))
      if constexpr (kUnit == Unit::tensor_f16) {
        KERNELS_MMA("m16n8k16.row.col.f32.f16.f16.f32");
      } else if constexpr (kUnit == Unit::tensor_tf32) {
        KERNELS_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
      } else {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%2}, {%0,%1};"
                     : "+d"(sum[0]), "+d"(sum[1])
                     : "d"(static_cast<double>(word)));
      }
    }
  }
  float total = 0;
#pragma unroll
  for (const auto& sum : sums) total += sum[0] + sum[1] + sum[2] + sum[3];
  if (total < 0) *sink = total;
}
#endif

}  // namespace

void hold(int64_t cycles, Stream stream) { launch(hold_kernel, {1, 1}, stream, cycles); }

void move(const void* source, void* target, bool write, int64_t span, int64_t bytes,
          Stream stream) {
  launch(source == nullptr ? move_kernel<false, true>
         : write           ? move_kernel<true, true>
                           : move_kernel<true, false>,
         {bytes / kBlockBytes, kThreads}, stream, static_cast<const uint32_t*>(source),
         static_cast<uint32_t*>(target), span / kBlockBytes);
}

double burn(Unit unit, int64_t blocks, int rounds, void* sink, Stream stream) {
  const Grid grid{blocks, kThreads};
  // A thread's multiply-adds in one instruction.
  int each = 1;
  if (unit == Unit::f32) {
    launch(fma_kernel<float>, grid, stream, rounds, 0.5F, static_cast<float*>(sink));
  } else if (unit == Unit::f64) {
    launch(fma_kernel<double>, grid, stream, rounds, 0.5, static_cast<double*>(sink));
  } else {
#if defined(KERNELS_GPU_PTX)
    each = (unit == Unit::tensor_f16    ? 16 * 8 * 16
            : unit == Unit::tensor_tf32 ? 16 * 8 * 8
                                        : 8 * 8 * 4) /
           kWarp;
    launch(unit == Unit::tensor_f16    ? tensor_kernel<Unit::tensor_f16>
           : unit == Unit::tensor_tf32 ? tensor_kernel<Unit::tensor_tf32>
                                       : tensor_kernel<Unit::tensor_f64>,
           grid, stream, rounds, 0x3C003C00, static_cast<float*>(sink));
#else
    each = 0;
#endif
  }
  return 2.0 * each * kUnrolled * kChains * rounds * kThreads * static_cast<double>(blocks);
}

}  // namespace kernels::gpu::probes
