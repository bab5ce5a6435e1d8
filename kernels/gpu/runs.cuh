// A run is the elements of one widest access. Loading and storing runs that may be partial,
// misaligned or strided lets one kernel serve every layout, at full width wherever it can.
#pragma once

#include "kernels/gpu/memory.cuh"
#include "kernels/gpu/walk.h"

namespace kernels::gpu {

template <class Offset, int kArrays>
KERNELS_DEVICE void advance(const Walk<Offset, kArrays>& walk, uint32_t index,
                            Pack<Offset, kArrays>& offsets) {
#pragma unroll 1
  for (int loop = 0; loop < walk.inner_count; ++loop) {
    const auto step = static_cast<int>(walk.inner[loop].size.split(index));
#pragma unroll
    for (int array = 0; array < kArrays; ++array)
      offsets[array] += step * walk.inner[loop].strides[array];
  }
#pragma unroll
  for (int array = 0; array < kArrays; ++array)
    offsets[array] += static_cast<Offset>(index) * walk.outermost.strides[array];
}

/// A bit for each slot of a run that exists.
using Slots = uint32_t;

/// The slots that fall in [0, size) of a run that starts at `first`, which is over −kVector<T>.
template <class T, class Index>
KERNELS_DEVICE Slots slots_within(Index first, Index size) {
  const Index room = size - first;
  const int end = room < kVector<T> ? max(static_cast<int>(room), 0) : kVector<T>;
  return ((1U << end) - 1) & ~0U << (first < 0 ? static_cast<int>(-first) : 0);
}

/// How many elements an address lies past the last boundary of a run.
template <class T>
KERNELS_DEVICE int misalignment(const T* address) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(address) % kVectorBytes / sizeof(T));
}

template <int kCount, class T, class Stride>
KERNELS_DEVICE bool is_one_access(const T* first, Stride stride, Slots slots) {
  return stride == 1 && slots == (1U << kCount) - 1 &&
         reinterpret_cast<uintptr_t>(first) % alignof(Words<sizeof(T) * kCount>) == 0;
}

/// The run's bits as whole words. Left as such until they are used, they don't make the thread wait
/// for one load before it starts the next.
template <class T>
using RunBits =
    Pack<std::conditional_t<sizeof(T) == 2, uint32_t, T>, sizeof(T) == 2 ? 4 : kVector<T>>;

template <class T>
KERNELS_DEVICE RunBits<T> bits_of(const Pack<T, kVectorBytes / sizeof(T)>& run) {
  return __builtin_bit_cast(RunBits<T>, run);
}

template <class T>
KERNELS_DEVICE RunBits<T> repeated(T value) {
  Pack<T, kVector<T>> run;
#pragma unroll
  for (T& slot : run.values) slot = value;
  return bits_of(run);
}

/// Slots that don't exist are not read, and hold `fill`.
template <class T, class Stride>
KERNELS_DEVICE RunBits<T> load_run(const T* first, Stride stride, Slots slots, T fill) {
  if (is_one_access<kVector<T>>(first, stride, slots)) return bits_of(load<kVector<T>>(first));
  Pack<T, kVector<T>> run;
#pragma unroll
  for (int slot = 0; slot < kVector<T>; ++slot, first += stride) {
    run[slot] = fill;
    if ((slots >> slot & 1) != 0) run[slot] = *first;
  }
  return bits_of(run);
}

template <class T>
KERNELS_DEVICE Pack<T, kVector<T>> elements_of(const RunBits<T>& bits) {
  return __builtin_bit_cast(Pack<T, kVector<T>>, bits);
}

/// For a run's second use. Its widened elements would otherwise be kept from the first, in twice
/// the registers.
template <class T>
KERNELS_DEVICE Pack<Compute<T>, kVector<T>> widen_again(RunBits<T> bits) {
  if constexpr (sizeof(T) == 2) {
#pragma unroll
    for (uint32_t& word : bits.values) word = opaque(word);
  }
  return widen(elements_of<T>(bits));
}

template <class T, int kCount, class Stride>
KERNELS_DEVICE void store_run(T* first, Stride stride, Slots slots, const Pack<T, kCount>& run) {
  if (kCount > 1 && is_one_access<kCount>(first, stride, slots)) return store(first, run);
#pragma unroll
  for (int slot = 0; slot < kCount; ++slot, first += stride) {
    if ((slots >> slot & 1) != 0) *first = run[slot];
  }
}

}  // namespace kernels::gpu
