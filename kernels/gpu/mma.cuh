// The tensor cores' instructions, which the whole warp executes together. The tests' platform has
// its own, which act out the layouts of the PTX manual. With g = lane / 4 and t = lane % 4, and
// with depth counted in words (two 16-bit values, or one wider value), a lane holds
//
//   of a 16 × 8 left operand:   (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4)
//   of an 8 × 8 right operand:  (t, g), (t + 4, g)
//   of the 16 × 8 sums:         (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)
#pragma once

#include "kernels/gpu/memory.cuh"

namespace kernels::gpu {

// Which kernels this compiler builds: those for devices with tensor cores, or for those without.
#if defined(KERNELS_GPU_PTX)
inline constexpr bool kBuildsTensor = true;
inline constexpr bool kBuildsPortable = false;
#elif defined(KERNELS_GPU_EMULATED)
inline constexpr bool kBuildsTensor = true;
inline constexpr bool kBuildsPortable = true;
#else
inline constexpr bool kBuildsTensor = false;
inline constexpr bool kBuildsPortable = true;
#endif

/// Returns `choose(std::true_type())` for a device with tensor cores, and else that of false_type.
template <class Choose>
auto for_device(const DeviceInfo& device, const Choose& choose) {
  return device.has_tensor_cores() ? choose(std::bool_constant<kBuildsTensor>())
                                   : choose(std::bool_constant<!kBuildsPortable>());
}

namespace platform {

/// Loads four 8 × 8 matrices of 16-bit values from shared memory. Lane 8j + i names row i of
/// matrix j, aligned to 16 bytes, and word j of a lane is (g, 2t) and (g, 2t + 1) of matrix j, or
/// of its transpose.
template <bool kTransposed>
KERNELS_DEVICE void load_matrices(uint32_t (&words)[4], const void* row);

/// sums += a·b, for operands of type T. For float, only the 19 upper bits of each word count.
template <class T, class Word>
KERNELS_DEVICE void mma(Compute<T> (&sums)[4], const Word (&a)[4], Word b0, Word b1);

/// Rounds a float to those 19 bits.
KERNELS_DEVICE uint32_t round_to_tf32(uint32_t word) {
  // The instruction ignores the bits that the carry leaves behind. NaN must not carry at all.
  return fabsf(__uint_as_float(word)) <= __builtin_huge_valf() ? word + 0x1000 : word;
}

#if defined(KERNELS_GPU_PTX)

template <bool kTransposed>
KERNELS_DEVICE void load_matrices(uint32_t (&words)[4], const void* row) {
#define KERNELS_LOAD_MATRICES(order)                                                    \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])         \
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))              \
               : "memory")
  if constexpr (kTransposed) {
    KERNELS_LOAD_MATRICES(".trans");
  } else {
    KERNELS_LOAD_MATRICES("");
  }
#undef KERNELS_LOAD_MATRICES
}

template <class T, class Word>
KERNELS_DEVICE void mma(Compute<T> (&sums)[4], const Word (&a)[4], Word b0, Word b1) {
#define KERNELS_MMA(shape, type)                                            \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type      \
               ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, Float16>) {
    KERNELS_MMA("m16n8k16", "f16");
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    KERNELS_MMA("m16n8k16", "bf16");
  } else if constexpr (std::is_same_v<T, float>) {
    KERNELS_MMA("m16n8k8", "tf32");
  } else {
    // sm_80 has only the quarter of that shape.
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                   : "+d"(sums[part % 2 * 2]), "+d"(sums[part % 2 * 2 + 1])
                   : "d"(a[part]), "d"(part < 2 ? b0 : b1));
    }
  }
#undef KERNELS_MMA
}

#elif defined(KERNELS_GPU_EMULATED)

template <bool kTransposed>
void load_matrices(uint32_t (&words)[4], const void* row) {
  emulation::load_matrices(words, row, kTransposed);
}

template <class T, class Word>
void mma(Compute<T> (&sums)[4], const Word (&a)[4], Word b0, Word b1) {
  emulation::mma(sums, a, b0, b1, dtype_of<T>());
}

#endif

}  // namespace platform
}  // namespace kernels::gpu
