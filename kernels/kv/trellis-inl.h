// `decode_trellis` looks up the 128 states of each token of a tile in the 512-entry codebook.

#include <bit>

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_TRELLIS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_TRELLIS_INL_H
#undef KERNELS_KV_TRELLIS_INL_H
#else
#define KERNELS_KV_TRELLIS_INL_H
#endif

#include "kernels/kv/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL

/// Each byte of the trellis codebook, as a table of its own.
alignas(64) inline constexpr auto kPlanes = [] {
  std::array<std::array<uint8_t, 512>, 4> planes{};
  for (int i = 0; i < 2048; ++i) {
    planes[i % 4][i / 4] = std::bit_cast<uint32_t>(kTrellisCodebook[i / 4]) >> (i % 4 * 8);
  }
  return planes;
}();

/// Byte permutes index 128 entries for 64 lanes at once, so each byte of the 512 floats takes
/// four of them: a quarter of a permute for each value, where a gather takes over a cycle.
inline HWY_NOINLINE void decode_trellis(const Tile& tile, float (*values)[kTile]) {
  // Orders a block's bytes by state, then token, so that interleaving the planes gives each state
  // a vector of its own.
  const __m512i by_state = _mm512_set4_epi32(0x0F0B0703, 0x0E0A0602, 0x0D090501, 0x0C080400);
  for (int word = 0; word < 16; ++word) {
    for (int first = 0; first < 8; first += 4) {
      const __m512i offsets = _mm512_set1_epi64(0x2926232009060300 + first * 0x0303030303030303);
      const __m512i top_offsets = _mm512_add_epi8(offsets, _mm512_set1_epi8(1));
      __m512i index[2];
      __m512i bytes[2][4];
      __mmask64 bit7[2];
      __mmask64 bit8[2];
      unroll<2>([&](auto half) KERNELS_LAMBDA {
        const __m512i bits = _mm512_load_si512(&tile.words[word][half * kWidth]);
        const auto fields = [&](__m512i at) KERNELS_LAMBDA {
          return _mm512_shuffle_epi8(_mm512_maskz_multishift_epi64_epi8(~0ULL, at, bits), by_state);
        };
        index[half] = fields(offsets);
        bit7[half] = _mm512_movepi8_mask(index[half]);
        bit8[half] = _mm512_movepi8_mask(fields(top_offsets));
      });
      unroll<8>([&](auto step) KERNELS_LAMBDA {
        constexpr int kHalf = step % 2;
        const auto* table = reinterpret_cast<const __m512i*>(kPlanes[step / 2].data());
        // Lanes outside a permute's mask keep their index for the next one.
        const auto of_256 = [&](const __m512i* part) KERNELS_LAMBDA {
          const __m512i upper =
              _mm512_mask2_permutex2var_epi8(part[2], index[kHalf], bit7[kHalf], part[3]);
          return _mm512_mask2_permutex2var_epi8(part[0], upper, _knot_mask64(bit7[kHalf]), part[1]);
        };
        bytes[kHalf][step / 2] =
            _mm512_mask_blend_epi8(bit8[kHalf], of_256(table), of_256(table + 4));
      });
      unroll<2>([&](auto half) KERNELS_LAMBDA {
        const __m512i* planes = bytes[half];
        const __m512i low[2] = {_mm512_unpacklo_epi8(planes[0], planes[1]),
                                _mm512_unpackhi_epi8(planes[0], planes[1])};
        const __m512i high[2] = {_mm512_unpacklo_epi8(planes[2], planes[3]),
                                 _mm512_unpackhi_epi8(planes[2], planes[3])};
        unroll<4>([&](auto state) KERNELS_LAMBDA {
          _mm512_store_si512(&values[8 * word + first + state][half * kWidth],
                             state % 2 == 0
                                 ? _mm512_unpacklo_epi16(low[state / 2], high[state / 2])
                                 : _mm512_unpackhi_epi16(low[state / 2], high[state / 2]));
        });
      });
    }
  }
}

#else

/// Two neighbouring states span 12 bits, so one load from this table decodes both.
alignas(64) inline constexpr auto kTrellisPairs = [] {
  std::array<float, 2 << 12> pairs{};
  for (int i = 0; i < 2 << 12; ++i) pairs[i] = kTrellisCodebook[(i / 2 >> i % 2 * 3) % 512];
  return pairs;
}();

/// By plain loads, which on most CPUs are faster than a gather.
inline HWY_NOINLINE void decode_trellis(const Tile& tile, float (*values)[kTile]) {
  const hn::Full128<float> four;
  const hn::Full64<float> two;
  for (int word = 0; word < 16; ++word) {
#pragma GCC unroll 1
    for (int lane = 0; lane < kTile; lane += 4) {
      const std::array<uint64_t, 4> bits = {tile.words[word][lane], tile.words[word][lane + 1],
                                            tile.words[word][lane + 2], tile.words[word][lane + 3]};
      unroll<4>([&](auto pair) KERNELS_LAMBDA {
        const auto of_token = [&](int token) KERNELS_LAMBDA {
          return hn::LoadU(two, &kTrellisPairs[2 * (bits[token] >> 6 * pair & 4095)]);
        };
        const auto low = hn::Combine(four, of_token(1), of_token(0));
        const auto high = hn::Combine(four, of_token(3), of_token(2));
        hn::Store(hn::ConcatEven(four, high, low), four, &values[8 * word + 2 * pair][lane]);
        hn::Store(hn::ConcatOdd(four, high, low), four, &values[8 * word + 2 * pair + 1][lane]);
      });
    }
  }
}

#endif

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
