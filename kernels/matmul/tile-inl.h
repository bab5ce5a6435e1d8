// The register tile that matmul, convolution and attention multiply with. See tile.h.

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/matmul/tile.h"

#if defined(KERNELS_MATMUL_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_MATMUL_TILE_INL_H
#undef KERNELS_MATMUL_TILE_INL_H
#else
#define KERNELS_MATMUL_TILE_INL_H
#endif

#include "kernels/core/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// Two bf16 values, carried in a float's bits.
struct Pair {
  std::array<BFloat16, 2> halves;
};

inline constexpr bool kHasPairs = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_ZEN4;

/// A step needs a register for each sum, one for each vector of b and one for a's word. With 32
/// registers 6×4 has the fewest loads a multiply, and with 16 it is 6×2.
inline constexpr int kTileVectors = kRegisters / 8;
constexpr int tile_rows(int vectors) {
  return std::min(gemm::kMaxTileRows, (kRegisters - vectors - 1) / vectors);
}

template <class T>
HWY_INLINE const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}
template <class T>
HWY_INLINE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}
HWY_INLINE const std::byte* bytes_of(const void* data) {
  return static_cast<const std::byte*>(data);
}

template <int64_t kBytes>
HWY_INLINE void prefetch_run(const std::byte* first) {
#pragma GCC unroll 4
  for (int64_t offset = 0; offset < kBytes; offset += kCacheLine) prefetch(first + offset);
}

/// For a stream that is widened as it is read. The extra instructions shorten the hardware's view
/// of the loads to come, and this makes up for it; other streams are faster left alone.
template <class Stored>
HWY_INLINE void prefetch_widened(const std::byte* address) {
  if constexpr (sizeof(Stored) == 2) __builtin_prefetch(address + 2048);
}

/// Stops the compiler from loading a value again for each of its uses.
template <class V>
HWY_INLINE void keep_in_register([[maybe_unused]] V& values) {
#if HWY_ARCH_X86
  asm("" : "+v"(values.raw));
#endif
}

/// A vector of words from `count` stored elements (bf16 values, for Pair), and zeros after them.
template <class Stored>
HWY_INLINE Vector<Compute<Stored>> load_words(const std::byte* from, int64_t count) {
  const Tag<Compute<Stored>> d;
  if constexpr (std::is_same_v<Stored, Pair>) {
    return hn::BitCast(d, hn::LoadN(Tag<uint16_t>(), as<uint16_t>(from), count));
  } else {
    return load(d, as<Stored>(from), count);
  }
}

template <class Stored>
HWY_INLINE Vector<Compute<Stored>> load_words(const std::byte* from) {
  const Tag<Compute<Stored>> d;
  if constexpr (std::is_same_v<Stored, Pair>) {
    return hn::BitCast(d, hn::LoadU(Tag<uint16_t>(), as<uint16_t>(from)));
  } else {
    return load(d, as<Stored>(from));
  }
}

/// sum + a · b in each lane; for Pair, the sum of both halves' products.
template <class Stored, class V>
HWY_INLINE V multiply_add(V a, V b, V sum) {
  if constexpr (std::is_same_v<Stored, Pair>) {
    const Tag<hwy::bfloat16_t> halves;
    V unused = hn::Zero(Tag<float>());
    return hn::ReorderWidenMulAccumulate(Tag<float>(), hn::BitCast(halves, a),
                                         hn::BitCast(halves, b), sum, unused);
  } else {
    return hn::MulAdd(a, b, sum);
  }
}

/// Bytes from a tile's first row of a to each of its rows.
template <int kRows>
using RowOffsets = std::array<int64_t, kRows>;

template <int kRows>
HWY_INLINE RowOffsets<kRows> evenly_spaced(int64_t stride) {
  RowOffsets<kRows> offsets;
  unroll<kRows>([&](auto row) KERNELS_LAMBDA { offsets[row] = row * stride; });
  return offsets;
}

/// kRows × kVectors vectors of sums. `Stored` is the type of b's elements.
template <class Stored, int kRows, int kVectors>
struct Tile {
  using T = Compute<Stored>;
  using V = Vector<T>;
  static constexpr int kWidth = kLanes<T>;
  static constexpr int64_t kVectorBytes = kWidth * sizeof(Stored);

  V sums[kRows][kVectors];

  HWY_INLINE Tile() {
    each([](V& sum, int /*row*/, int /*vector*/) KERNELS_LAMBDA { sum = hn::Zero(Tag<T>()); });
  }

  /// Calls `body(sum, row, vector)`. Loops with a pragma compile far faster than templates.
  template <class Body>
  HWY_INLINE void each(const Body& body) {
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 16
      for (int vector = 0; vector < kVectors; ++vector) body(sums[row][vector], row, vector);
    }
  }

  /// One step. With kRagged, only `last_lanes` of b's last vector are read.
  template <bool kRagged = false>
  HWY_INLINE void step(const std::byte* a, const RowOffsets<kRows>& rows, const std::byte* b,
                       int64_t last_lanes = kWidth) {
    V across[kVectors];
#pragma GCC unroll 16
    for (int vector = 0; vector < kVectors; ++vector) {
      const std::byte* from = b + vector * kVectorBytes;
      across[vector] = kRagged && vector == kVectors - 1 ? load_words<Stored>(from, last_lanes)
                                                         : load_words<Stored>(from);
    }
    step(a, rows, across);
  }

  /// One step, with b's vectors already loaded.
  HWY_INLINE void step(const std::byte* a, const RowOffsets<kRows>& rows, const V* across) {
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
      T word;
      std::memcpy(&word, a + rows[row], sizeof word);
      const V down = hn::Set(Tag<T>(), word);
#pragma GCC unroll 16
      for (int vector = 0; vector < kVectors; ++vector) {
        sums[row][vector] = multiply_add<Stored>(down, across[vector], sums[row][vector]);
      }
    }
  }

  /// `depth` steps, at least one, with a and b moving on by the given bytes. `each_step()` is
  /// called at each, to prefetch.
  template <bool kRagged = false, class EachStep>
  HWY_INLINE void accumulate(const std::byte* a, const RowOffsets<kRows>& rows, int64_t a_step,
                             const std::byte* b, int64_t b_step, int64_t depth, int64_t last_lanes,
                             const EachStep& each_step) {
    const auto advance = [&](Tile& tile) KERNELS_LAMBDA {
      each_step();
      tile.template step<kRagged>(a, rows, b, last_lanes);
      a += a_step;
      b += b_step;
      // Hides the stride from the optimiser, which would otherwise keep a pointer a row.
      asm("" : "+r"(a));
    };
    // Two multipliers of latency four need eight independent sums: a small tile gets a twin.
    if constexpr (kRows * kVectors <= 4) {
      Tile twin;
      for (; depth > 2; depth -= 2) {
        advance(*this);
        advance(twin);
      }
      each([&](V& sum, int row, int vector)
               KERNELS_LAMBDA { sum = hn::Add(sum, twin.sums[row][vector]); });
    }
    do {
      advance(*this);
    } while (--depth > 0);
  }

  HWY_INLINE void accumulate(const std::byte* a, const RowOffsets<kRows>& rows, int64_t a_step,
                             const std::byte* b, int64_t b_step, int64_t depth) {
    accumulate(a, rows, a_step, b, b_step, depth, kWidth, []() KERNELS_LAMBDA {});
  }

  /// Adds rows of T that are `stride` bytes apart; a stride of 0 adds a bias.
  HWY_INLINE void add(const std::byte* from, int64_t stride, int64_t last_lanes) {
    each([&](V& sum, int /*row*/, int vector) KERNELS_LAMBDA {
      const T* first = as<T>(from) + vector * kWidth;
      const bool last = vector == kVectors - 1;
      sum =
          hn::Add(sum, last && (kAvx512 || last_lanes < kWidth) ? load(Tag<T>(), first, last_lanes)
                                                                : load(Tag<T>(), first));
      if (last) from += stride;
    });
  }

  HWY_INLINE void rectify() {
    each([](V& sum, int /*row*/, int /*vector*/) KERNELS_LAMBDA { sum = relu(Tag<T>(), sum); });
  }

  template <class Out = T>
  HWY_INLINE void write(std::byte* to, int64_t stride, int64_t last_lanes = kWidth) {
    each([&](V& sum, int /*row*/, int vector) KERNELS_LAMBDA {
      Out* first = as<Out>(to) + vector * kWidth;
      const bool last = vector == kVectors - 1;
      if (last && (kAvx512 || last_lanes < kWidth)) {
        store(sum, Tag<T>(), first, last_lanes);
      } else {
        store(sum, Tag<T>(), first);
      }
      if (last) to += stride;
    });
  }
};

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
