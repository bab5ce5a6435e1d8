// Keys turned so that each lane is one token. A score is then a plain sum down a lane: no
// reduction across lanes, and each query value is broadcast once for the whole tile.

#include <algorithm>
#include <cstring>

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_TILE_INL_H
#undef KERNELS_KV_TILE_INL_H
#else
#define KERNELS_KV_TILE_INL_H
#endif

#include "kernels/kv/row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

/// Two vectors of tokens, so that each load of a query value or table serves two operations.
inline constexpr int kTile = 2 * kWidth;

struct alignas(64) Tile {
  /// Eight codes a word, in the order of `element_at`; qjl has 32 signs a word.
  uint32_t words[16][kTile];
  /// One for each four words; qjl has the first alone.
  float scales[4][kTile];
  /// polar's length, with the sign of its residual bit.
  float residual[kTile];
};

/// Every table that a nibble indexes is odd: entry 15 − k is minus entry k. Where a vector holds
/// only eight entries, nibbles are folded into a sign and an index, and a lookup is one permute and
/// one XOR with the nibble moved to the top. The entries are stored so as to undo the index's part.
class OddTable {
 public:
  static constexpr bool kFolded = kWidth == 8;
  static constexpr int kEntries = kFolded ? 8 : 16;

  static HWY_INLINE Words fold_codes(Words nibbles) {
    if constexpr (!kFolded) return nibbles;
    const Words signs = hn::And(nibbles, hn::Set(kWords, 0x88888888));
    return hn::Xor(nibbles, hn::Sub(signs, hn::ShiftRight<3>(signs)));
  }

  static HWY_INLINE Floats fold_entries(Floats entries) {
    return kFolded ? with_nibble(entries, hn::Iota(kWords, 0)) : entries;
  }

  HWY_INLINE explicit OddTable(const float* folded_entries) : codebook_(folded_entries) {}

  HWY_INLINE Floats operator()(Words folded_codes) const {
    return kFolded ? with_nibble(codebook_(folded_codes), folded_codes) : codebook_(folded_codes);
  }

 private:
  static HWY_INLINE Floats with_nibble(Floats values, Words nibbles) {
    return hn::Xor(values, hn::BitCast(kFloats, hn::ShiftLeft<28>(nibbles)));
  }

  Codebook<kEntries> codebook_;
};

/// The element of a row whose code is number `slot` in a tile's words.
constexpr int element_at(Format format, int slot) {
  if (format == Format::turbo3) return slot / 16 * 16 + slot % 8 * 2 + slot / 8 % 2;
  if (is_polar(format)) return (slot + kRowSize - 4) % kRowSize;
  if (format != Format::turbo4) return slot;
  const int nibble = (slot + (slot / 32 % 2 == 0 ? 28 : 0)) % 32;
  return slot / 32 * 32 + nibble / 2 + nibble % 2 * 16;
}

/// Rows that the loops may read a whole tile of, and a little more.
class PaddedRows {
 public:
  /// The rows from `token` on: in place if more follow the tile, and otherwise a copy and zeros.
  HWY_INLINE const uint8_t* at(const uint8_t* rows, int bytes, int64_t token, int64_t tokens) {
    if (HWY_LIKELY(token + kTile < tokens)) return rows + token * bytes;
    const int64_t used = (tokens - token) * bytes;
    std::memcpy(copy_, rows + token * bytes, used);
    std::memset(copy_ + used, 0, (kTile + 1) * bytes - used);
    return copy_;
  }

 private:
  uint8_t copy_[(kTile + 1) * row_bytes(Format::polar)];
};

/// Four consecutive words of each of kWidth rows: lane t of `words[w]` is word w of row t.
template <int kStride>
HWY_INLINE void load_words(const uint8_t* bytes, Words* words) {
  const auto block_at = [&](int row) KERNELS_LAMBDA {
    return hn::BitCast(hn::Full128<uint32_t>(),
                       hn::LoadU(hn::Full128<uint8_t>(), bytes + row * kStride));
  };
  Words rows[4];
  unroll<4>([&](auto row) KERNELS_LAMBDA {
    rows[row] = hn::ResizeBitCast(kWords, block_at(row));
    unroll<kWidth / 4 - 1>([&](auto block) KERNELS_LAMBDA {
      rows[row] = hn::InsertBlock<block + 1>(rows[row], block_at(4 * block + 4 + row));
    });
  });
  unroll<2>([&](auto /*round*/) KERNELS_LAMBDA {
    unroll<2>([&](auto pair) KERNELS_LAMBDA {
      words[2 * pair] = hn::InterleaveLower(kWords, rows[pair], rows[pair + 2]);
      words[2 * pair + 1] = hn::InterleaveUpper(kWords, rows[pair], rows[pair + 2]);
    });
    unroll<4>([&](auto row) KERNELS_LAMBDA { rows[row] = words[row]; });
  });
}

HWY_INLINE Floats low_half_as_float(Words words) {
  return widen<Float16>(kFloats, hn::TruncateTo(hn::Rebind<uint16_t, Tag<float>>(), words));
}

HWY_INLINE Words select_bits(uint32_t mask, Words where_set, Words elsewhere) {
  return hn::BitwiseIfThenElse(hn::Set(kWords, mask), where_set, elsewhere);
}

/// The 32 bits from byte kByte of the rows whose words these are.
template <int kByte>
HWY_INLINE Words window(const Words* words) {
  constexpr int kShift = kByte % 4 * 8;
  if constexpr (kShift == 0) {
    return words[kByte / 4];
  } else {
    return hn::Or(hn::ShiftRight<kShift>(words[kByte / 4]),
                  hn::ShiftLeft<32 - kShift>(words[kByte / 4 + 1]));
  }
}

/// Moves pair i of the low 16 bits to the bottom of nibble i.
HWY_INLINE Words spread_pairs(Words bits) {
  bits = hn::And(bits, hn::Set(kWords, 0xFFFF));
  bits = hn::And(hn::Or(bits, hn::ShiftLeft<8>(bits)), hn::Set(kWords, 0x00FF00FF));
  bits = hn::And(hn::Or(bits, hn::ShiftLeft<4>(bits)), hn::Set(kWords, 0x0F0F0F0F));
  return hn::Or(bits, hn::ShiftLeft<2>(bits));
}

/// Fills the lanes of a tile from `lane` on with kWidth rows.
template <Format kFormat>
HWY_INLINE void unpack_lanes(const uint8_t* rows, int lane, Tile& tile) {
  constexpr int kBytes = row_bytes(kFormat);
  const auto put = [&](int index, Words codes) KERNELS_LAMBDA {
    constexpr bool kNibbles = kFormat != Format::turbo3 && kFormat != Format::turbo3_tcq;
    hn::Store(kNibbles ? OddTable::fold_codes(codes) : codes, kWords, &tile.words[index][lane]);
  };
  const auto put_scale = [&](int block, Floats scale) KERNELS_LAMBDA {
    hn::Store(scale, kFloats, &tile.scales[block][lane]);
  };
  constexpr int kLoads = std::min<int>(ceil_div(kBytes, 16), 5);
  constexpr int kStep = kFormat == Format::turbo3 ? 14 : 16;
  Words words[4 * kLoads];
  unroll<kLoads>([&](auto part)
                     KERNELS_LAMBDA { load_words<kBytes>(rows + part * kStep, words + 4 * part); });

  if constexpr (kFormat == Format::turbo3) {
    unroll<8>([&](auto half) KERNELS_LAMBDA {
      const Words* block = words + half / 2 * 4;
      const Words low = window<2 + half % 2 * 4>(block);
      const Words high = spread_pairs(half % 2 == 0 ? hn::ShiftRight<16>(block[2]) : block[3]);
      // The top bit of each nibble is left as it falls: an 8-entry lookup ignores it.
      put(2 * half, select_bits(0x33333333, low, hn::ShiftLeft<2>(high)));
      put(2 * half + 1, select_bits(0x33333333, hn::ShiftRight<2>(low), hn::ShiftLeft<1>(high)));
      if (half % 2 == 0) put_scale(half / 2, low_half_as_float(block[0]));
    });
  } else if constexpr (kFormat == Format::turbo4) {
    // Of each two blocks, the first has its last codes take the place of its scale.
    unroll<2>([&](auto pair) KERNELS_LAMBDA {
      const Words* blocks = words + 9 * pair;
      put(8 * pair, select_bits(0xFFFF, blocks[4], blocks[0]));
      unroll<7>([&](auto i) KERNELS_LAMBDA { put(8 * pair + 1 + i, blocks[i + (i < 3 ? 1 : 2)]); });
      put_scale(2 * pair, low_half_as_float(blocks[0]));
      put_scale(2 * pair + 1, low_half_as_float(hn::ShiftRight<16>(blocks[4])));
    });
  } else if constexpr (kFormat == Format::qjl) {
    unroll<8>([&](auto i) KERNELS_LAMBDA { put(i, words[i]); });
    put_scale(0, hn::BitCast(kFloats, hn::ShiftLeft<16>(words[8])));
  } else {
    const Floats scale = low_half_as_float(words[0]);
    unroll<4>([&](auto block) KERNELS_LAMBDA { put_scale(block, scale); });
    if constexpr (kFormat == Format::turbo3_tcq) {
      // Eight overlapping states span 30 bits.
      unroll<16>([&](auto i) KERNELS_LAMBDA { put(i, window<2 + 3 * i>(words)); });
    } else {
      put(0, select_bits(0xFFFF, words[16], words[0]));
      unroll<15>([&](auto i) KERNELS_LAMBDA { put(i + 1, words[i + 1]); });
      const Floats negative =
          hn::AndNot(hn::BitCast(kFloats, hn::ShiftLeft<15>(words[16])), hn::SignBit(kFloats));
      hn::Store(hn::Xor(scale, negative), kFloats, &tile.residual[lane]);
    }
  }
}

/// Reads kTile rows and up to 14 bytes more.
template <Format kFormat>
HWY_NOINLINE void unpack(const uint8_t* HWY_RESTRICT rows, Tile& HWY_RESTRICT tile) {
#pragma GCC unroll 1
  for (int lane = 0; lane < kTile; lane += kWidth) {
    unpack_lanes<kFormat>(rows + lane * row_bytes(kFormat), lane, tile);
  }
}

/// Asks for a tile's rows ahead of their use. The addresses need not be valid.
HWY_INLINE void prefetch_tile(const uint8_t* rows, int bytes, int64_t token) {
  const uintptr_t first = reinterpret_cast<uintptr_t>(rows) + token * bytes;
  for (int offset = 0; offset < kTile * bytes; offset += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array.
    __builtin_prefetch(reinterpret_cast<const void*>(first + offset));
  }
}

/// Two vectors of sums for each query. Few queries get several chains each, taken in turn.
template <int kQueries, int kChains>
class Sums {
 public:
  HWY_INLINE Sums() {
    unroll<2 * kQueries * kChains>([&](auto i)
                                       KERNELS_LAMBDA { sums_[i / 2][i % 2] = hn::Zero(kFloats); });
  }

  HWY_INLINE Floats* chain(int query, int turn) { return sums_[query * kChains + turn % kChains]; }

  /// Calls `body(query, lane of the tile, sum)` for each vector.
  template <class Body>
  HWY_INLINE void for_each_total(const Body& body) {
    unroll<2 * kQueries>([&](auto i) KERNELS_LAMBDA {
      Floats total = chain(i / 2, 0)[i % 2];
      unroll<kChains - 1>(
          [&](auto turn) KERNELS_LAMBDA { total = hn::Add(total, chain(i / 2, turn + 1)[i % 2]); });
      body(i / 2, i % 2 * kWidth, total);
    });
  }

 private:
  Floats sums_[kQueries * kChains][2];
};

/// Calls `body(count, first)` to cover [0, total) in parts of up to four, each count a constant.
/// Four queries by two vectors are the eight chains that hide the latency of two FMA units.
template <class Body>
HWY_INLINE void for_each_part(int total, const Body& body) {
  for (int first = 0; first < total;) {
    const int left = total - first;
    const int count = left == 5 || left == 6 ? 3 : std::min(left, 4);
    unroll<4>([&](auto less) KERNELS_LAMBDA {
      if (count == less + 1) body(std::integral_constant<int, less + 1>(), first);
    });
    first += count;
  }
}

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
