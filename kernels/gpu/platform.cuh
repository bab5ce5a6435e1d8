// All that differs between CUDA and HIP. The tests supply a third platform, which runs the same
// kernels on the CPU.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/core/dtype.h"
#include "kernels/gpu/launch.h"

#if defined(KERNELS_GPU_PLATFORM)
#include KERNELS_GPU_PLATFORM
#else

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
/// The runtime's function, type or constant of this name.
#define KERNELS_GPU_API(name) hip##name
#define KERNELS_GPU_NAME "hip"
#else
#include <cuda_runtime.h>
#define KERNELS_GPU_API(name) cuda##name
#define KERNELS_GPU_NAME "cuda"
/// Defined where inline PTX may be used.
#define KERNELS_GPU_PTX
#endif

#define KERNELS_DEVICE __device__ __forceinline__

/// Starts a kernel of at most `threads` a block, with registers for `blocks` on a multiprocessor.
#if defined(__HIPCC__)
#define KERNELS_GLOBAL(threads, blocks) __global__ __launch_bounds__(threads)
#else
#define KERNELS_GLOBAL(threads, blocks) __global__ __launch_bounds__(threads, blocks)
#endif

/// Static shared memory, aligned to 16 bytes: `KERNELS_SHARED(tile, float[32][33]);`
#define KERNELS_SHARED(name, ...) \
  __shared__ std::type_identity_t<__VA_ARGS__> name __attribute__((aligned(16)))

namespace kernels::gpu::platform {

KERNELS_DEVICE void* dynamic_shared() {
  extern __shared__ __attribute__((aligned(128))) unsigned char dynamic_shared_bytes[];
  return dynamic_shared_bytes;
}

/// The hardware does the checking.
KERNELS_DEVICE void expect_aligned(const void* /*address*/, int /*bytes*/) {}

#if defined(__HIPCC__)

KERNELS_DEVICE uint32_t shuffle(uint32_t word, int lane) { return __shfl(word, lane, kWarp); }
KERNELS_DEVICE uint32_t shuffle_xor(uint32_t word, int mask) {
  return __shfl_xor(word, mask, kWarp);
}
KERNELS_DEVICE uint64_t ballot(bool vote) { return __ballot(vote); }

KERNELS_DEVICE void sync_warp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

/// Clang would copy a large argument to the thread's stack in order to index its arrays.
template <class T>
KERNELS_DEVICE const T& in_place(const T& /*argument*/) {
  return *(const T*)__builtin_amdgcn_kernarg_segment_ptr();
}

template <class Integer>
KERNELS_DEVICE Integer opaque(Integer value) {
  // Clang 15 finds no pair of registers for 64 bits, and needs no such help with addresses.
  if constexpr (sizeof(Integer) == 4) asm volatile("" : "+v"(value));
  return value;
}

/// In a wait for another block.
KERNELS_DEVICE void pause() { __builtin_amdgcn_s_sleep(1); }

KERNELS_DEVICE float widen(Float16 value) { return __builtin_bit_cast(_Float16, value); }
KERNELS_DEVICE uint32_t narrow_pair(float low, float high, Float16 /*type*/) {
  return __builtin_bit_cast(uint16_t, static_cast<_Float16>(low)) |
         uint32_t{__builtin_bit_cast(uint16_t, static_cast<_Float16>(high))} << 16;
}
KERNELS_DEVICE uint32_t narrow_pair(float low, float high, BFloat16 /*type*/) {
  return BFloat16(low).bits | uint32_t{BFloat16(high).bits} << 16;
}

KERNELS_DEVICE float fast_exp2(float x) { return exp2f(x); }
KERNELS_DEVICE float fast_divide(float x, float y) { return x * __builtin_amdgcn_rcpf(y); }

// There is no such instruction, so the copy is made at once.
template <int kBytes>
KERNELS_DEVICE void copy_async(void* shared, const void* global, bool valid) {
  using Words = uint32_t __attribute__((ext_vector_type(kBytes / 4), may_alias));
  *static_cast<Words*>(shared) = valid ? *static_cast<const Words*>(global) : Words{};
}
KERNELS_DEVICE void commit_copies() {}
template <int kPending>
KERNELS_DEVICE void wait_copies() {}

#else

KERNELS_DEVICE uint32_t shuffle(uint32_t word, int lane) { return __shfl_sync(~0U, word, lane); }
KERNELS_DEVICE uint32_t shuffle_xor(uint32_t word, int mask) {
  return __shfl_xor_sync(~0U, word, mask);
}
KERNELS_DEVICE uint64_t ballot(bool vote) { return __ballot_sync(~0U, vote); }
KERNELS_DEVICE void sync_warp() { __syncwarp(); }
KERNELS_DEVICE void pause() { __nanosleep(40); }

template <class T>
KERNELS_DEVICE const T& in_place(const T& argument) {
  return argument;
}

template <class Integer>
KERNELS_DEVICE Integer opaque(Integer value) {
  if constexpr (sizeof(Integer) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

KERNELS_DEVICE float widen(Float16 value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}
KERNELS_DEVICE uint32_t narrow_pair(float low, float high, Float16 /*type*/) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
KERNELS_DEVICE uint32_t narrow_pair(float low, float high, BFloat16 /*type*/) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

KERNELS_DEVICE float fast_exp2(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}
KERNELS_DEVICE float fast_divide(float x, float y) { return __fdividef(x, y); }

template <int kBytes>
KERNELS_DEVICE void copy_async(void* shared, const void* global, bool valid) {
  const auto target = static_cast<uint32_t>(__cvta_generic_to_shared(shared));
  const size_t source = __cvta_generic_to_global(global);
  const int taken = valid ? kBytes : 0;
  // Only the widest copy can go past the L1 cache.
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source),
                 "r"(taken)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(target), "l"(source),
                 "n"(kBytes), "r"(taken)
                 : "memory");
  }
}
KERNELS_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kPending>
KERNELS_DEVICE void wait_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

#endif

}  // namespace kernels::gpu::platform

#endif
