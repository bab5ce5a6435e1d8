// Scores of 16 keys for 4 queries, by one warp.
//
// Four lanes share a key, and each turns 8 codes of every quarter of the row into words. On tensor
// cores a word is two f16 values that add up to the centroid, or two of qjl's signs, and a query is
// two columns that add up to it. That keeps 22 bits of each, and takes the multiplications off the
// cores that do the decoding.
#pragma once

#include "kernels/gpu/kv_rows.cuh"
#include "kernels/gpu/mma.cuh"

namespace kernels::gpu::cache {

template <Format kFormat, bool kTensor>
class Scorer {
  static constexpr bool kSigns = kFormat == Format::qjl;
  static constexpr int kSize = kv::query_size(kFormat);
  static constexpr int kCodes = kv::codebook_of(kFormat).size();
  /// A table of up to 32 words has each in its own bank. The trellis's has a copy for every lane,
  /// or as many as shared memory allows.
  static constexpr int kCopyBits = kCodes <= kWarp ? 0 : kTensor ? 5 : 3;
  /// Keeps the small half of a centroid clear of f16's subnormals.
  static constexpr float kCentroidScale = kSigns ? 1 : 256;

 public:
  struct alignas(16) Shared {
    uint32_t table[kSigns ? 4 : kCodes << kCopyBits];
    float queries[kSize][kQueries];
    /// What undoes the scaling, and the query's product with polar's residual.
    float units[kQueries];
    float residuals[kQueries];
  };

  /// Each warp brings one query, or null for none. Has a barrier.
  KERNELS_DEVICE Scorer(Shared& shared, const Work& work, const float* query) : shared_(shared) {
    if constexpr (!kSigns) fill_table(shared, work.codebook);
    if (kSigns && threadIdx.x == 0) shared.table[0] = 0xBC00BC00;
    fill_query(shared, work, query);
    __syncthreads();
    minus_ones_ = shared.table[0];
    unit_ = shared.units[quarter()];
    residual_ = shared.residuals[quarter()];
    if constexpr (kTensor) {
      // Column 2i is the large half of query i, and column 2i + 1 the rest.
      const int column = lane_index() / 4;
#pragma unroll
      for (int word = 0; word < 32; ++word) {
        const int element = element_of(word / 8, word % 8);
        const Pack<uint32_t, 2> halves =
            split(shared.queries[element][column / 2],
                  shared.queries[element + (kSigns ? 8 : 0)][column / 2]);
        columns_[word] = column % 2 == 0 ? halves[0] : halves[1];
      }
    }
  }

  /// Lane l brings the rows l / 4 and l / 4 + 8, and gets their scores for query l % 4.
  KERNELS_DEVICE Pack<float, 2> score(const uint8_t* upper, const uint8_t* lower) const {
    // Without tensor cores, a lane has a part of each query's sum until the end.
    constexpr int kHeld = kTensor ? 1 : kQueries;
    float totals[2][kHeld] = {};
    [[maybe_unused]] constexpr int kUnrolled = kTensor ? 4 : 1;
#pragma unroll kUnrolled
    for (int block = 0; block < 4; ++block) {
      const Pack<uint32_t, 8> words[2] = {words_of(upper, block), words_of(lower, block)};
      float sums[2][kHeld] = {};
      add_products(sums, words, block);
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const float scale =
            kHasBlockScales<kFormat> ? scale_of<kFormat>(row == 0 ? upper : lower, block) : 1;
#pragma unroll
        for (int held = 0; held < kHeld; ++held) totals[row][held] += scale * sums[row][held];
      }
    }
    Pack<float, 2> scores = {};
#pragma unroll
    for (int row = 0; row < 2; ++row) {
#pragma unroll
      for (int held = 0; held < kHeld; ++held) {
        const float total = warp_reduce(totals[row][held], Plus(), kHeld);
        if (kTensor || held == quarter()) scores[row] = total * unit_;
      }
      const uint8_t* const key = row == 0 ? upper : lower;
      if (kFormat == Format::polar) scores[row] += residual_of(key) * residual_;
      if (!kHasBlockScales<kFormat>) scores[row] *= scale_of<kFormat>(key, 0);
    }
    return scores;
  }

 private:
  static KERNELS_DEVICE int quarter() { return lane_index() % 4; }

  /// Two values as pairs of f16: rounded, and what that leaves.
  static KERNELS_DEVICE Pack<uint32_t, 2> split(float low, float high) {
    const uint32_t rounded = narrow_pair<Float16>(low, high);
    const Pack<float, 2> taken = widen(__builtin_bit_cast(Pack<Float16, 2>, rounded));
    return {rounded, narrow_pair<Float16>(low - taken[0], high - taken[1])};
  }

  static KERNELS_DEVICE void fill_table(Shared& shared, const float* codebook) {
    constexpr int kPack = kCopyBits > 0 ? 4 : 1;
#pragma unroll 8
    for (int index = threadIdx.x * kPack; index < kCodes << kCopyBits;
         index += kTileThreads * kPack) {
      const float centroid = codebook[index >> kCopyBits] * kCentroidScale;
      const Pack<uint32_t, 2> halves = split(centroid, 0);
      Pack<uint32_t, kPack> copies;
#pragma unroll
      for (uint32_t& copy : copies.values)
        copy = kTensor ? halves[0] | halves[1] << 16 : __float_as_uint(centroid);
      store(shared.table + index, copies);
    }
  }

  /// Scales the query by a power of two, so that its largest element is near the top of f16.
  static KERNELS_DEVICE void fill_query(Shared& shared, const Work& work, const float* query) {
    constexpr int kPacks = kSize / (4 * kWarp);
    constexpr float kFactor = kSigns                     ? kv::kSketchScale
                              : kFormat == Format::polar ? 1.0 / kv::kRowSize
                                                         : 1;
    const int first = 4 * lane_index();
    Pack<float, 4> packs[kPacks];
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack)
      packs[pack] = load_some(query + pack * 4 * kWarp + first, query != nullptr ? 4 : 0, false);
    float residual = 0;
    if constexpr (kFormat == Format::polar) {
      if (work.transforms_queries) packs[0] = hadamard<kv::kRowSize>(packs[0]);
#pragma unroll
      for (int index = 0; index < 4; ++index)
        residual += packs[0][index] * work.signs[first + index];
      residual = warp_reduce(residual) * work.residual_step * kFactor;
    }
    float largest = 0;
#pragma unroll
    for (int index = 0; index < 4 * kPacks; ++index)
      largest = fmaxf(largest, fabsf(packs[index / 4][index % 4]));
    const int exponent =
        max(static_cast<int>(__float_as_uint(warp_reduce(largest, Greatest())) >> 23), 30);
    const float up = __uint_as_float((127 + 140 - exponent) << 23);
#pragma unroll
    for (int index = 0; index < 4 * kPacks; ++index) {
      shared.queries[index / 4 * 4 * kWarp + first + index % 4][warp_index()] =
          packs[index / 4][index % 4] * up;
    }
    if (first > 0) return;
    shared.units[warp_index()] =
        __uint_as_float((127 - 140 + exponent) << 23) * (kFactor / kCentroidScale);
    shared.residuals[warp_index()] = residual;
  }

  /// The element of the row that this lane's word stands for; for qjl, also the one 8 further on.
  static KERNELS_DEVICE int element_of(int block, int word) {
    const int low = word % 4;
    const int high = word / 4;
    if (kSigns) return 64 * block + 16 * quarter() + word;
    if (kFormat == Format::turbo4) return 32 * block + 4 * quarter() + low + 16 * high;
    return 32 * block + 8 * quarter() +
           (kFormat == Format::turbo3  ? low % 2 * 4 + low / 2 * 2 + high
            : kFormat == Format::polar ? 2 * low + high
                                       : word);
  }

  static KERNELS_DEVICE Codes codes_of(const uint8_t* row, int block) {
    if (kFormat == Format::polar)
      return Codes::of_nibbles(halves_at(row + 2 + 16 * block + 4 * quarter()));
    if (kFormat == Format::turbo4) {
      const uint8_t* const codes = row + 18 * block + 2 + 4 * quarter();
      return Codes::of_nibbles(kTensor && block % 2 == 1 ? word_at(codes) : halves_at(codes));
    }
    // The products spread the fields of elements 0, 4, 2 and 6, or those after them, to a byte
    // each. Where two copies of a field meet, the carry lands on a bit that the mask drops.
    const uint32_t low = half_at(row + 14 * block + 2 + 2 * quarter());
    const uint32_t high = row[14 * block + 10 + quarter()];
    return {((low & 0x3333) * 0x4004 & 0x0C0C0C0C) | ((high & 0x55) * 0x440110 & 0x10101010),
            ((low & 0xCCCC) * 0x1001 & 0x0C0C0C0C) | ((high & 0xAA) * 0x220088 & 0x10101010)};
  }

  KERNELS_DEVICE Pack<uint32_t, 8> words_of(const uint8_t* row, int block) const {
    Pack<uint32_t, 8> words;
    if constexpr (kSigns) {
      const uint32_t bits = __byte_perm(half_at(row + 8 * block + 2 * quarter()), 0, 0x4140);
      // A set bit turns −1 into 1.
#pragma unroll
      for (int word = 0; word < 8; ++word)
        words[word] = (bits << (15 - word) & 0x80008000) ^ minus_ones_;
    } else if constexpr (kFormat == Format::turbo3_tcq) {
      const int first = 2 + 3 * quarter();
      const uint8_t* const around = row + 12 * block + first / 4 * 4;
      const uint32_t bits = __funnelshift_r(word_at(around), word_at(around + 4), first % 4 * 8);
      constexpr int kShift = kCopyBits + 2;
      const uint32_t copy = lane_index() % (1 << kCopyBits) * 4;
#pragma unroll
      for (int word = 0; word < 8; ++word) {
        const uint32_t moved =
            3 * word < kShift ? bits << (kShift - 3 * word) : bits >> (3 * word - kShift);
        words[word] = look_up(shared_.table, (moved & 511 << kShift) | copy);
      }
    } else {
      const Codes codes = codes_of(row, block);
#pragma unroll
      for (int word = 0; word < 8; ++word) words[word] = look_up(shared_.table, codes.offset(word));
    }
    return words;
  }

  KERNELS_DEVICE void add_products(float (&sums)[2][1], const Pack<uint32_t, 8> (&words)[2],
                                   int block) const {
    float halves[4] = {};
#pragma unroll
    for (int word = 0; word < 8; word += 2) {
      const uint32_t rows[4] = {words[0][word], words[1][word], words[0][word + 1],
                                words[1][word + 1]};
      platform::mma<Float16>(halves, rows, columns_[8 * block + word],
                             columns_[8 * block + word + 1]);
    }
    sums[0][0] = halves[0] + halves[1];
    sums[1][0] = halves[2] + halves[3];
  }

  KERNELS_DEVICE void add_products(float (&sums)[2][kQueries], const Pack<uint32_t, 8> (&words)[2],
                                   int block) const {
#pragma unroll
    for (int index = 0; index < (kSigns ? 16 : 8); ++index) {
      const Pack<float, kQueries> queries =
          load<kQueries>(shared_.queries[element_of(block, index % 8) + index / 8 * 8]);
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const uint32_t word = words[row][index % 8];
        const float factor = __uint_as_float(
            kSigns ? (word << (index < 8 ? 16 : 0) & 0x80000000) | 0x3F800000 : word);
#pragma unroll
        for (int query = 0; query < kQueries; ++query) sums[row][query] += factor * queries[query];
      }
    }
  }

  const Shared& shared_;
  /// qjl's pair of f16. It comes from memory since an instruction has room for only one constant.
  uint32_t minus_ones_;
  float unit_;
  float residual_;
  uint32_t columns_[kTensor ? 32 : 1];
};

}  // namespace kernels::gpu::cache
