// Loads and stores of the element types, one or several at a time.
#pragma once

#include "kernels/gpu/platform.cuh"

namespace kernels::gpu {

/// A kernel's first argument, where it lies. For a struct with arrays that are indexed at run time.
using platform::in_place;

/// The same number, but the compiler doesn't know it. What follows from it is worked out again, and
/// not kept in registers from an earlier use.
using platform::opaque;

/// The block's dynamic shared memory, aligned to 128 bytes.
template <class T>
KERNELS_DEVICE T* dynamic_shared() {
  return static_cast<T*>(platform::dynamic_shared());
}

/// Starts copying kBytes (4, 8 or 16, with both addresses so aligned) from global to shared memory.
/// If not `valid`, it reads nothing and writes zeros.
template <int kBytes = kVectorBytes>
KERNELS_DEVICE void copy_async(void* shared, const void* global, bool valid = true) {
  platform::copy_async<kBytes>(shared, global, valid);
}
/// Closes a group of this thread's copies.
using platform::commit_copies;
/// `wait_copies<N>()` waits for all but this thread's last N groups. Other threads need a barrier.
using platform::wait_copies;

/// Elements of type T in the widest access.
template <class T>
inline constexpr int kVector = kVectorBytes / sizeof(T);

/// Neighbouring elements, in registers.
template <class T, int kCount>
struct Pack {
  T values[kCount];

  KERNELS_DEVICE T& operator[](int index) { return values[index]; }
  KERNELS_DEVICE const T& operator[](int index) const { return values[index]; }
};

/// What the compilers move in as few instructions as there can be.
template <int kBytes>
struct __attribute__((may_alias, aligned(kBytes < kVectorBytes ? kBytes : kVectorBytes))) Words {
  using Word =
      std::conditional_t<kBytes == 1, uint8_t, std::conditional_t<kBytes == 2, uint16_t, uint32_t>>;
  Word words[kBytes / sizeof(Word)];
};

/// From global or shared memory. The address is aligned to the pack's size, or to 16 bytes.
template <int kCount, class T>
KERNELS_DEVICE Pack<T, kCount> load(const T* address) {
  using Moved = Words<sizeof(T) * kCount>;
  platform::expect_aligned(address, alignof(Moved));
  const Moved moved = *reinterpret_cast<const Moved*>(address);
  return __builtin_bit_cast(Pack<T, kCount>, moved);
}

template <class T, int kCount>
KERNELS_DEVICE void store(T* address, const Pack<T, kCount>& pack) {
  using Moved = Words<sizeof(T) * kCount>;
  platform::expect_aligned(address, alignof(Moved));
  *reinterpret_cast<Moved*>(address) = __builtin_bit_cast(Moved, pack);
}

// From a stored type to the one that it is computed in.
KERNELS_DEVICE float widen(float value) { return value; }
KERNELS_DEVICE double widen(double value) { return value; }
KERNELS_DEVICE float widen(Float16 value) { return platform::widen(value); }
KERNELS_DEVICE float widen(BFloat16 value) {
  return __builtin_bit_cast(float, uint32_t{value.bits} << 16);
}

template <class T, int kCount>
KERNELS_DEVICE Pack<Compute<T>, kCount> widen(const Pack<T, kCount>& pack) {
  Pack<Compute<T>, kCount> wide;
#pragma unroll
  for (int index = 0; index < kCount; ++index) wide[index] = widen(pack[index]);
  return wide;
}

/// Two values rounded to a 16-bit type, in one word.
template <class T>
KERNELS_DEVICE uint32_t narrow_pair(float low, float high) {
  return platform::narrow_pair(low, high, T{});
}

/// Rounds to nearest.
template <class T>
KERNELS_DEVICE T narrow(Compute<T> value) {
  if constexpr (sizeof(T) == 2) {
    return __builtin_bit_cast(T, static_cast<uint16_t>(narrow_pair<T>(value, 0)));
  } else {
    return value;
  }
}

template <class T, int kCount>
KERNELS_DEVICE Pack<T, kCount> narrow(const Pack<Compute<T>, kCount>& wide) {
  if constexpr (sizeof(T) > 2) {
    return wide;
  } else if constexpr (kCount == 1) {
    return {narrow<T>(wide[0])};
  } else {
    Pack<uint32_t, kCount / 2> pairs;
#pragma unroll
    for (int pair = 0; pair < kCount / 2; ++pair)
      pairs[pair] = narrow_pair<T>(wide[2 * pair], wide[2 * pair + 1]);
    return __builtin_bit_cast(Pack<T, kCount>, pairs);
  }
}

}  // namespace kernels::gpu
