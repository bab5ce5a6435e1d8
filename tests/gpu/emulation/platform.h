// A third platform beside CUDA and HIP, for tests only: the kernels' own text under the host's
// compiler, with a fiber for each thread.
//
// It refuses what a GPU would: a misaligned `load`, `store` or `copy_async`, too many threads, too
// much shared memory, a barrier or a shuffle that some thread misses. Shared and new device memory
// start as NaN, an asynchronous copy lands only when it is waited for, and the order of blocks,
// warps and lanes changes from launch to launch, so that a race gives a wrong result.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): its overloads are global, as on a device

#include <cstring>

#include "kernels/core/dtype.h"
#include "tests/gpu/emulation/matrices.h"
#include "tests/gpu/emulation/runtime.h"
#include "tests/gpu/emulation/threads.h"

#define KERNELS_GPU_API(name) emulated##name
#define KERNELS_GPU_NAME "emulated"
/// Defined where a wrapper of an instruction is to act it out, with `emulation::gather`.
#define KERNELS_GPU_EMULATED

#define __global__
#define __device__
#define __host__
#define KERNELS_DEVICE inline
// A macro before a function can leave only attributes on it. This one puts a no-op byte before its
// entry for every 8 threads, which the launch counts.
#if defined(__x86_64__) && !defined(__clang__)
#define KERNELS_GLOBAL(threads, blocks) \
  __attribute__((patchable_function_entry((threads) / 8, (threads) / 8)))
#else
#define KERNELS_GLOBAL(threads, blocks)
#endif
#define KERNELS_SHARED(name, ...)                                \
  static char name##_key;                                        \
  auto& name = *static_cast<std::type_identity_t<__VA_ARGS__>*>( \
      ::emulation::static_shared(&name##_key, sizeof(__VA_ARGS__)))

inline void __syncthreads(int line = __builtin_LINE()) { emulation::barrier(line); }
inline void __threadfence() {}
inline int64_t clock64() { return emulation::clock(); }

// A fiber is never interrupted, so these are atomic as they stand.
template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address + value);
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address < value ? value : *address);
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address | value);
}
template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, value);
}
inline unsigned atomicInc(unsigned* address, unsigned last) {
  return std::exchange(*address, *address >= last ? 0 : *address + 1);
}

template <class T>
T min(T left, T right) {
  return right < left ? right : left;
}
template <class T>
T max(T left, T right) {
  return left < right ? right : left;
}
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __ffs(int word) { return __builtin_ffs(word); }
inline float __uint_as_float(unsigned word) { return std::bit_cast<float>(word); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> (shift & 31));
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned word = 0;
  for (int byte = 0; byte < 4; ++byte)
    word |= ((uint64_t{high} << 32 | low) >> 8 * (selector >> 4 * byte & 7) & 255) << 8 * byte;
  return word;
}

namespace kernels::gpu::platform {

using emulation::commit_copies;
using emulation::dynamic_shared;

inline void expect_aligned(const void* address, int bytes) {
  if ((reinterpret_cast<uintptr_t>(address) & (bytes - 1)) != 0)
    emulation::fault("a misaligned access of " + std::to_string(bytes) + " bytes");
}

inline uint32_t shuffle(uint32_t word, int lane) { return emulation::gather(word)[lane]; }
inline uint32_t shuffle_xor(uint32_t word, int mask) {
  return shuffle(word, (threadIdx.x ^ mask) % kWarp);
}
template <class T>
const T& in_place(const T& argument) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter)
}
template <class Integer>
Integer opaque(Integer value) {
  return value;
}

/// Every block that has started has finished, so there is nothing to wait for.
inline void pause() { emulation::fault("a wait for a block that has not started"); }
inline void sync_warp() { emulation::gather('\0'); }

/// As on a wavefront of 64, whose other half may or may not be voting.
inline uint64_t ballot(bool vote) {
  const uint16_t* const votes = emulation::gather<uint16_t>(vote ? 1 : 0);
  uint64_t word = 0;
  for (int lane = 0; lane < kWarp; ++lane) word |= uint64_t{votes[lane] == 1} << lane;
  if (warpSize == kWarp) return word;
  return std::rotl(word | ~word << kWarp, static_cast<int>(threadIdx.x & kWarp));
}

inline float widen(Float16 value) { return value; }
template <class T>
uint32_t narrow_pair(float low, float high, T /*type*/) {
  return T(low).bits | uint32_t{T(high).bits} << 16;
}

// With the hardware's range.
inline float fast_exp2(float x) { return x < -126 ? 0 : exp2f(x); }
inline float fast_divide(float x, float y) { return x * (fabsf(y) > 0x1p126F ? 0 : 1 / y); }

template <int kBytes>
void copy_async(void* shared, const void* global, bool valid) {
  static_assert(kBytes == 4 || kBytes == 8 || kBytes == 16);
  expect_aligned(shared, kBytes);
  if (valid) expect_aligned(global, kBytes);
  emulation::start_copy(shared, valid ? global : nullptr, kBytes);
}

template <int kPending>
void wait_copies() {
  emulation::wait_copies(kPending);
}

}  // namespace kernels::gpu::platform
