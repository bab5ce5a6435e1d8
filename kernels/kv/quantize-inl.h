// The encoders that quantize each value by itself: turbo3, turbo4, tbq3 and polar.

#include <bit>
#include <cmath>

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_QUANTIZE_INL_H
#undef KERNELS_KV_QUANTIZE_INL_H
#else
#define KERNELS_KV_QUANTIZE_INL_H
#endif

#include "kernels/kv/row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

/// Rows of no more than this length are encoded as zeros.
inline constexpr float kLeastLength = 1e-10F;

/// Stores a scale as fp16 with ties away from zero. A tie has an even float, so setting the
/// float's last bit moves it off the tie, and moves no other value across one.
HWY_INLINE void write_scale(float scale, uint8_t* bytes) {
  const float nudged = std::bit_cast<float>(std::bit_cast<uint32_t>(scale) | 1U);
  const Float16 half(std::isinf(scale) ? scale : nudged);
  std::memcpy(bytes, &half, sizeof(half));
}

/// The length of a row, summed in double precision.
HWY_INLINE float precise_length(const float* row) {
  const Tag<double> doubles;
  Vector<double> sums[4];
  for (auto& sum : sums) sum = hn::Zero(doubles);
  for (int at = 0; at < kRowSize; at += 4 * kLanes<double>) {
    unroll<4>([&](auto i) KERNELS_LAMBDA {
      const auto wide = hn::PromoteTo(
          doubles, hn::LoadU(hn::Rebind<float, Tag<double>>(), row + at + i * kLanes<double>));
      sums[i] = hn::MulAdd(wide, wide, sums[i]);
    });
  }
  return static_cast<float>(std::sqrt(
      hn::ReduceSum(doubles, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])))));
}

HWY_INLINE void normalise(Row& row, float length) {
  row.each([&](Floats& values, int /*at*/) KERNELS_LAMBDA {
    values =
        length > kLeastLength ? hn::Mul(values, hn::Set(kFloats, 1 / length)) : hn::Zero(kFloats);
  });
}

/// Replaces x with R (x / |x|), and returns |x|.
HWY_INLINE float rotate_unit(Row& row) {
  const float length = std::sqrt(row.dot(row));
  normalise(row, length);
  rotate(row, kSignsBefore, kSignsAfter);
  return length;
}

/// Counts the thresholds at or below each value, by bisection.
template <int kBits>
class Quantizer {
 public:
  constexpr explicit Quantizer(const std::array<float, (1 << kBits) - 1>& thresholds) {
    for (int step = 0; step < kBits; ++step) {
      for (int code = 0; code < 1 << step; ++code) {
        by_step_[step][code] = thresholds[((2 * code + 1) << (kBits - 1 - step)) - 1];
      }
    }
  }

  HWY_INLINE Words operator()(Floats values) const {
    Words codes = hn::Zero(kWords);
    unroll<kBits>([&](auto step) KERNELS_LAMBDA {
      const Floats threshold =
          step == 0 ? hn::Set(kFloats, by_step_[0][0]) : Codebook<8>(by_step_[step])(codes);
      codes = hn::Add(codes, codes);
      codes = hn::MaskedAddOr(codes, hn::RebindMask(kWords, hn::Ge(values, threshold)), codes,
                              hn::Set(kWords, 1));
    });
    return codes;
  }

 private:
  float by_step_[kBits][8] = {};
};

/// Writes the codes of the values, a byte each, and returns their centroids.
template <int kBits, int kSize>
HWY_INLINE Run<kSize> quantize(Run<kSize>& run, const Quantizer<kBits>& quantizer, Format format,
                               uint8_t* codes) {
  const hn::Rebind<uint8_t, Tag<float>> bytes;
  const Codebook<1 << kBits> codebook(codebook_of(format).data());
  Run<kSize> centroids;
  run.each([&](Floats& values, int at) KERNELS_LAMBDA {
    const Words chosen = quantizer(values);
    hn::StoreU(hn::TruncateTo(bytes, chosen), bytes, codes + at);
    centroids.vectors[at / kWidth] = codebook(chosen);
  });
  return centroids;
}

/// Writes a bit string of kBits from each of `count` codes (a multiple of 8), from bit kFrom up.
template <int kBits, int kFrom = 0>
HWY_INLINE void pack(const uint8_t* codes, int count, uint8_t* packed) {
  constexpr uint64_t kMask = (1U << kBits) - 1;
  for (int at = 0; at < count; at += 8, packed += kBits) {
    uint64_t bits = (read<uint64_t>(codes + at) >> kFrom) & (kMask * 0x0101010101010101U);
    bits = (bits | bits >> (8 - kBits)) & ((kMask << kBits | kMask) * 0x0001000100010001U);
    bits = (bits | bits >> (16 - 2 * kBits)) & (((uint64_t{1} << 4 * kBits) - 1) * 0x100000001U);
    bits |= bits >> (32 - 4 * kBits);
    std::memcpy(packed, &bits, kBits);
  }
}

/// A row between quantizing and packing.
struct alignas(64) Coded {
  uint8_t codes[kRowSize];
  float scales[4];
  bool residual;
};

inline void quantize_turbo3(const float* x, Coded& coded) {
  static constexpr Quantizer<3> kQuantizer(kTurbo3Thresholds);
  Row row = Row::from(x);
  const float length = rotate_unit(row);
  Row centroids = quantize(row, kQuantizer, Format::turbo3, coded.codes);
  coded.scales[0] = length / std::sqrt(centroids.dot(centroids));
}

inline void pack_turbo3(const Coded& coded, uint8_t* bytes) {
  for (int first = 0; first < kRowSize; first += kBlockSize, bytes += 14) {
    write_scale(coded.scales[0], bytes);
    pack<2>(coded.codes + first, kBlockSize, bytes + 2);
    pack<1, 2>(coded.codes + first, kBlockSize, bytes + 10);
  }
}

/// The nearest centroid with ties going down: the thresholds are just above the midpoints.
inline constexpr auto kTbq3Thresholds = [] {
  std::array<float, 7> thresholds{};
  for (int i = 0; i < 7; ++i) {
    const float middle = (kTbq3Centroids[i] + kTbq3Centroids[i + 1]) / 2;
    thresholds[i] = middle + std::max(middle, -middle) * 0x1p-23F + 0x1p-126F;
  }
  return thresholds;
}();

/// turbo4 and tbq3.
template <Format kFormat>
void quantize_blocks(const float* x, Coded& coded) {
  static constexpr auto kQuantizer = [] {
    if constexpr (kFormat == Format::tbq3) {
      return Quantizer<3>(kTbq3Thresholds);
    } else {
      return Quantizer<4>(kTurbo4Thresholds);
    }
  }();
  // Two passes, so that the four blocks' square roots and divisions overlap.
  Run<kBlockSize> blocks[4];
  for (int block = 0; block < 4; ++block) {
    blocks[block] = Run<kBlockSize>::from(x + block * kBlockSize);
    rotate_blocks(blocks[block]);
    coded.scales[block] = std::sqrt(blocks[block].dot(blocks[block]) / kBlockSize);
  }
  for (int block = 0; block < 4; ++block) {
    const float scale = coded.scales[block];
    uint8_t* codes = coded.codes + block * kBlockSize;
    blocks[block].multiply(scale == 0 ? 0 : 1 / scale);
    quantize(blocks[block], kQuantizer, kFormat, codes);
    if (scale == 0) std::memset(codes, 0, kBlockSize);
  }
}

template <Format kFormat>
void pack_blocks(const Coded& coded, uint8_t* bytes) {
  for (int block = 0; block < 4; ++block, bytes += row_bytes(kFormat) / 4) {
    const uint8_t* codes = coded.codes + block * kBlockSize;
    write_scale(coded.scales[block], bytes);
    if constexpr (kFormat == Format::tbq3) {
      pack<3>(codes, kBlockSize, bytes + 2);
    } else {
      const hn::Full128<uint8_t> d;
      hn::StoreU(hn::Or(hn::LoadU(d, codes), hn::ShiftLeft<4>(hn::LoadU(d, codes + 16))), d,
                 bytes + 2);
    }
  }
}

template <bool kResidual>
void quantize_polar(const float* x, Coded& coded) {
  static constexpr Quantizer<4> kQuantizer(kPolarThresholds);
  coded.scales[0] = precise_length(x);
  Row row = Row::from(x);
  row.hadamard<kRowSize>();
  normalise(row, coded.scales[0]);
  const Row centroids = quantize(row, kQuantizer, Format::polar, coded.codes);
  coded.residual = false;
  if constexpr (kResidual) {
    row.each([&](Floats& values, int at)
                 KERNELS_LAMBDA { values = hn::Sub(values, centroids.vectors[at / kWidth]); });
    coded.residual = row.dot(Row::from(kResidualSigns.data())) > 0;
  }
}

inline void pack_polar(const Coded& coded, uint8_t* bytes) {
  write_scale(coded.scales[0], bytes);
  const Tag<uint16_t> pairs;
  const hn::Rebind<uint8_t, Tag<uint16_t>> packed;
  for (int at = 0; at < kRowSize; at += kLanes<uint8_t>) {
    const auto both = hn::BitCast(pairs, hn::Load(Tag<uint8_t>(), coded.codes + at));
    hn::StoreU(hn::TruncateTo(packed, hn::Or(both, hn::ShiftRight<4>(both))), packed,
               bytes + 2 + at / 2);
  }
  std::memset(bytes + 66, 0, 16);
  bytes[66] = coded.residual ? 1 : 0;
}

/// Quantizes a few rows and then packs them: rows overlap better within each step, and no load
/// waits for the narrower stores before it.
inline void encode_in_steps(void (*quantize_row)(const float*, Coded&),
                            void (*pack_row)(const Coded&, uint8_t*), int bytes, const float* rows,
                            int64_t count, uint8_t* encoded) {
  constexpr int kBatch = 16;
  Coded coded[kBatch];
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t batch = std::min<int64_t>(kBatch, count - first);
    for (int i = 0; i < batch; ++i) quantize_row(rows + (first + i) * kRowSize, coded[i]);
    for (int i = 0; i < batch; ++i) pack_row(coded[i], encoded + (first + i) * bytes);
  }
}

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
