// Under a causal mask a tile of values is multiplied for all of a block's queries, with a weight
// of 0 for those that don't see it. That keeps out anything but a NaN or an infinity. So those are
// taken out of the tile, and added afterwards to the results of the queries that do see them.
#pragma once

#include "kernels/gpu/math.cuh"
#include "kernels/gpu/tile_copy.cuh"

namespace kernels::gpu::attend {

/// Zeroes what is not finite from line `first` on, and then sets `found`. Ends with a barrier.
template <int kLines, int kLength, int kPitch, class T>
KERNELS_DEVICE void remove_non_finite(T* tile, int first, int& found) {
  constexpr int kPacks = kLength / kVector<T>;
  // One added to an exponent of all ones carries into the sign.
  constexpr uint32_t kExponents = sizeof(T) == 4               ? 0x7F800000
                                  : std::is_same_v<T, Float16> ? 0x7C007C00
                                                               : 0x7F807F80;
  constexpr uint32_t kSigns = sizeof(T) == 4 ? 0x80000000 : 0x80008000;
#pragma unroll 2
  for (int index = max(first, 0) * kPacks + thread_afresh(); index < kLines * kPacks;
       index += kTileThreads) {
    T* const pack = tile + index / kPacks * kPitch + index % kPacks * kVector<T>;
    const Pack<uint32_t, 4> words = load<4>(reinterpret_cast<const uint32_t*>(pack));
    uint32_t carries = 0;
#pragma unroll
    for (const uint32_t word : words.values) carries |= (word & kExponents) + (kSigns - kExponents);
    if ((carries & kSigns) == 0) continue;
    found = 1;
#pragma unroll 1
    for (int entry = 0; entry < kVector<T>; ++entry) {
      if (!(fabsf(widen(pack[entry])) < kInfinity<float>)) pack[entry] = T{};
    }
  }
  __syncthreads();
}

/// Adds what is not finite in rows `first` to before `end` of `count` columns of values.
template <class T>
KERNELS_DEVICE void restore_non_finite(Pack<float, 4>& sums, const T* values, int64_t stride,
                                       int first, int end, int count) {
#pragma unroll 1
  for (int key = first; key < end; ++key) {
    const Pack<float, 4> row = load_some(values + key * stride, count, false);
#pragma unroll
    for (int index = 0; index < 4; ++index)
      sums[index] += fabsf(row[index]) < kInfinity<float> ? 0 : row[index];
  }
}

}  // namespace kernels::gpu::attend
