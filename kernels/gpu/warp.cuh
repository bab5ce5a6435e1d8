// Exchanges among the threads of a warp or a block. A warp is kWarp = 32 lanes on every device.
// Blocks are one-dimensional and whole warps, and every lane of a warp makes each call.
#pragma once

#include "kernels/gpu/platform.cuh"

namespace kernels::gpu {

KERNELS_DEVICE int lane_index() { return threadIdx.x % kWarp; }
KERNELS_DEVICE int warp_index() { return threadIdx.x / kWarp; }

/// Orders the warp's accesses to shared memory.
using platform::sync_warp;

template <class T, class Move>
KERNELS_DEVICE T move_words(T value, Move move) {
  static_assert(sizeof(T) % 4 == 0);
  uint32_t words[sizeof(T) / 4];
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32_t& word : words) word = move(word);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// The value of a lane, which is taken modulo kWarp.
template <class T>
KERNELS_DEVICE T shuffle(T value, int lane) {
  return move_words(value, [=](uint32_t word) { return platform::shuffle(word, lane & 31); });
}

template <class T>
KERNELS_DEVICE T shuffle_xor(T value, int mask) {
  return move_words(value, [=](uint32_t word) { return platform::shuffle_xor(word, mask); });
}

/// Bit i is lane i's vote.
KERNELS_DEVICE uint32_t ballot(bool vote) {
  const uint64_t votes = platform::ballot(vote);
#if defined(KERNELS_GPU_PTX)
  return static_cast<uint32_t>(votes);
#else
  return static_cast<uint32_t>(votes >> (threadIdx.x & (warpSize - kWarp)));
#endif
}

struct Plus {
  template <class T>
  KERNELS_DEVICE T operator()(T left, T right) const {
    return left + right;
  }
};

/// Ignores NaN.
struct Greatest {
  KERNELS_DEVICE float operator()(float left, float right) const { return fmaxf(left, right); }
  KERNELS_DEVICE double operator()(double left, double right) const { return fmax(left, right); }
};

/// Combines each group of `width` neighbouring lanes, a power of two. All of them get the result.
template <class T, class Combine = Plus>
KERNELS_DEVICE T warp_reduce(T value, Combine combine = {}, int width = kWarp) {
#pragma unroll
  for (int mask = kWarp / 2; mask > 0; mask /= 2) {
    if (mask < width) value = combine(value, shuffle_xor(value, mask));
  }
  return value;
}

/// The same for groups of any power of two up to the block's size. Every thread of the block makes
/// the call, with the same `width`.
template <class T, class Combine>
KERNELS_DEVICE T block_reduce(T value, Combine combine, int width) {
  value = warp_reduce(value, combine, width);
  if (width <= kWarp) return value;
  KERNELS_SHARED(partials, T[kWarp]);
  const int warps = width / kWarp;
  if (lane_index() == 0) partials[warp_index()] = value;
  __syncthreads();
  value = partials[(warp_index() & -warps) + (lane_index() & (warps - 1))];
  __syncthreads();
  return warp_reduce(value, combine, warps);
}

}  // namespace kernels::gpu
