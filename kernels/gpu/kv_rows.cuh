// A cache's rows: bringing them to shared memory, and reading their codes there.
#pragma once

#include "kernels/gpu/kv_kernels.h"
#include "kernels/gpu/tile_copy.cuh"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu::cache {

using kv::Format;

/// One head's rows, kTokens at a time. They are copied as aligned 16-byte pieces, so they lie in
/// shared memory as far from such a boundary as they do in global memory.
template <Format kFormat>
class RowStream {
 public:
  static constexpr int kRowBytes = kv::row_bytes(kFormat);
  static constexpr int kSlotBytes = kTokens * kRowBytes + kVectorBytes;

  KERNELS_DEVICE RowStream(const Rows& rows, int head)
      : rows_(rows),
        start_(head * rows.head_bytes),
        shift_((reinterpret_cast<uintptr_t>(rows.data) + start_) % kVectorBytes) {}

  /// `first` is a multiple of kTokens. What lies beyond the token `end` is left as it was.
  KERNELS_DEVICE void fetch(uint8_t* slot, int first, int end) const {
    const int64_t offset = start_ + int64_t{first} * kRowBytes - shift_;
    const uint8_t* const source = rows_.data + offset;
    constexpr int kAtOnce = kTileThreads * kVectorBytes;
    if (offset >= 0 && offset + kSlotBytes <= rows_.bytes && end - first >= kTokens) {
      const unsigned own = threadIdx.x % kTileThreads * kVectorBytes;
#pragma unroll
      for (int turn = 0; turn < kSlotBytes; turn += kAtOnce) {
        if (turn + own < kSlotBytes) copy_async(slot + own + turn, source + own + turn);
      }
      return;
    }
    // The pieces at the cache's two ends may reach outside it, and go byte by byte.
    const int thread = thread_afresh();
    const int bytes = shift_ + min(end - first, kTokens) * kRowBytes;
    const int begin = offset < 0 ? kVectorBytes : 0;
    const int whole = offset + bytes + kVectorBytes > rows_.bytes ? bytes & -kVectorBytes : bytes;
#pragma unroll 1
    for (int at = begin + thread * kVectorBytes; at < whole; at += kAtOnce)
      copy_async(slot + at, source + at);
    if (shift_ + thread < begin) slot[shift_ + thread] = source[shift_ + thread];
    if (whole + thread < bytes) slot[whole + thread] = source[whole + thread];
  }

  KERNELS_DEVICE const uint8_t* row(const uint8_t* slot, int token) const {
    return slot + shift_ + token * kRowBytes;
  }

 private:
  const Rows& rows_;
  int64_t start_;
  int shift_;
};

KERNELS_DEVICE uint32_t half_at(const uint8_t* address) {
  return load<1>(reinterpret_cast<const uint16_t*>(address))[0];
}

KERNELS_DEVICE uint32_t word_at(const uint8_t* address) {
  return load<1>(reinterpret_cast<const uint32_t*>(address))[0];
}

/// At an address that is only even.
KERNELS_DEVICE uint32_t halves_at(const uint8_t* address) {
  return __byte_perm(half_at(address), half_at(address + 2), 0x5410);
}

template <Format kFormat>
inline constexpr bool kHasBlockScales =
    kFormat == Format::turbo3 || kFormat == Format::turbo4 || kFormat == Format::tbq3;

/// Of a quarter of a row, which in most formats is that of the whole row.
template <Format kFormat>
KERNELS_DEVICE float scale_of(const uint8_t* row, int block) {
  if (kFormat == Format::qjl) return __uint_as_float(half_at(row + 32) << 16);
  constexpr int kBlockBytes = kHasBlockScales<kFormat> ? kv::row_bytes(kFormat) / 4 : 0;
  return widen(
      __builtin_bit_cast(Float16, static_cast<uint16_t>(half_at(row + block * kBlockBytes))));
}

/// ±1, of a polar row.
KERNELS_DEVICE float residual_of(const uint8_t* row) { return (row[66] & 1) != 0 ? 1.0F : -1.0F; }

/// Eight codes, as offsets in bytes into a table of words, a byte each.
struct Codes {
  uint32_t bytes[2];

  /// The low nibbles of a word's bytes, then the high ones.
  static KERNELS_DEVICE Codes of_nibbles(uint32_t word) {
    return {word << 2 & 0x3C3C3C3C, word >> 2 & 0x3C3C3C3C};
  }

  KERNELS_DEVICE uint32_t offset(int index) const {
    return __byte_perm(bytes[index / 4], 0, 0x4440 + index % 4);
  }
};

/// From a table in shared memory.
KERNELS_DEVICE uint32_t look_up(const uint32_t* table, uint32_t offset) {
  return word_at(reinterpret_cast<const uint8_t*>(table) + offset);
}

/// The Hadamard transform of each run of kSize elements, of which lane l has those from 4l on.
template <int kSize>
KERNELS_DEVICE Pack<float, 4> hadamard(const Pack<float, 4>& x) {
  Pack<float, 4> y = {(x[0] + x[1]) + (x[2] + x[3]), (x[0] - x[1]) + (x[2] - x[3]),
                      (x[0] + x[1]) - (x[2] + x[3]), (x[0] - x[1]) - (x[2] - x[3])};
#pragma unroll
  for (int mask = 1; mask < kSize / 4; mask *= 2) {
    const Pack<float, 4> other = shuffle_xor(y, mask);
#pragma unroll
    for (int index = 0; index < 4; ++index)
      y[index] = other[index] + ((lane_index() & mask) != 0 ? -y[index] : y[index]);
  }
  return y;
}

}  // namespace kernels::gpu::cache
