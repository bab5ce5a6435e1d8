// A row in registers, its Hadamard transforms, and codebook lookup.

#include <array>
#include <cstring>

#include "kernels/kv/loops.h"

#if defined(KERNELS_KV_ROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_KV_ROW_INL_H
#undef KERNELS_KV_ROW_INL_H
#else
#define KERNELS_KV_ROW_INL_H
#endif

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {

using namespace kernels::kv;

using Floats = Vector<float>;
using Words = Vector<uint32_t>;
inline constexpr Tag<float> kFloats;
inline constexpr Tag<uint32_t> kWords;
inline constexpr int kWidth = kLanes<float>;

template <class T>
HWY_INLINE T read(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

/// A table of 8 or 16 floats, looked up by the low bits of each lane; higher bits are ignored.
template <int kEntries, class D = Tag<float>>
class Codebook {
 public:
  HWY_INLINE explicit Codebook(const float* entries) : entries_(entries) {
    if constexpr (kCount > kEntries) {
      const auto half = hn::LoadU(hn::Half<D>(), entries);
      low_ = high_ = hn::Combine(D(), half, half);
    } else {
      low_ = hn::LoadU(D(), entries);
      high_ = hn::LoadU(D(), entries + kEntries - kCount);
    }
  }

  HWY_INLINE hn::Vec<D> operator()(hn::Vec<hn::RebindToUnsigned<D>> codes) const {
    if constexpr (kCount >= 8) {
      // Only x86 has such vectors, and its permutes ignore the high bits by themselves.
      const decltype(hn::IndicesFromVec(D(), codes)) indices{codes.raw};
      const auto low = hn::TableLookupLanes(low_, indices);
      if constexpr (kCount >= kEntries) return low;
      return hn::IfNegativeThenElse(hn::BitCast(D(), hn::ShiftLeft<28>(codes)),
                                    hn::TableLookupLanes(high_, indices), low);
    } else {
      const hn::RebindToSigned<D> integers;
      return hn::GatherIndex(
          D(), entries_, hn::And(hn::BitCast(integers, codes), hn::Set(integers, kEntries - 1)));
    }
  }

 private:
  static constexpr int kCount = hn::MaxLanes(D());
  const float* entries_;
  hn::Vec<D> low_;
  hn::Vec<D> high_;
};

/// The vector with lanes i and i XOR kDistance exchanged.
template <int kDistance, class D>
HWY_INLINE hn::Vec<D> exchange(D d, hn::Vec<D> values) {
  if constexpr (kDistance == 1) {
    return hn::Reverse2(d, values);
  } else if constexpr (kDistance == 2) {
    return hn::Shuffle1032(values);
  } else if constexpr (kDistance == 4) {
    return hn::SwapAdjacentBlocks(values);
  } else {
    return hn::ConcatLowerUpper(d, values, values);
  }
}

/// kSize consecutive floats.
template <int kSize>
struct Run {
  static constexpr int kVectors = kSize / kWidth;
  Floats vectors[kVectors];

  static HWY_INLINE Run from(const float* values) {
    Run run;
    run.each([&](Floats& vector, int at) KERNELS_LAMBDA { vector = load(kFloats, values + at); });
    return run;
  }

  /// Calls `body(vector, position of its first value)`.
  template <class Body>
  HWY_INLINE void each(const Body& body) {
#pragma GCC unroll 16
    for (int index = 0; index < kVectors; ++index) body(vectors[index], index * kWidth);
  }

  HWY_INLINE void store_to(float* values) {
    each([&](Floats& vector, int at) KERNELS_LAMBDA { store(vector, kFloats, values + at); });
  }

  HWY_INLINE void multiply(float factor) {
    each([&](Floats& vector, int /*at*/)
             KERNELS_LAMBDA { vector = hn::Mul(vector, hn::Set(kFloats, factor)); });
  }

  /// By a table of signs, repeated as needed.
  template <size_t kPeriod>
  HWY_INLINE void multiply(const std::array<float, kPeriod>& signs) {
    each([&](Floats& vector, int at)
             KERNELS_LAMBDA { vector = hn::Mul(vector, load(kFloats, &signs[at % kPeriod])); });
  }

  HWY_INLINE float dot(const Run& other) {
    Floats sums[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};
    each([&](Floats& vector, int at) KERNELS_LAMBDA {
      Floats& sum = sums[at / kWidth % 2];
      sum = hn::MulAdd(vector, other.vectors[at / kWidth], sum);
    });
    return hn::ReduceSum(kFloats, hn::Add(sums[0], sums[1]));
  }

  /// Multiplies each kOrder consecutive values by the unnormalised Hadamard matrix.
  template <int kOrder>
  HWY_INLINE void hadamard() {
    unroll<std::countr_zero<unsigned>(kOrder)>([&](auto stage) KERNELS_LAMBDA {
      constexpr int kDistance = 1 << stage;
      if constexpr (kDistance < kWidth) {
        const auto upper = hn::TestBit(hn::Iota(kWords, 0), hn::Set(kWords, kDistance));
        const Floats sign = hn::IfThenElse(hn::RebindMask(kFloats, upper), hn::Set(kFloats, -1),
                                           hn::Set(kFloats, 1));
        each([&](Floats& vector, int /*at*/) KERNELS_LAMBDA {
          vector = hn::MulAdd(vector, sign, exchange<kDistance>(kFloats, vector));
        });
      } else {
        each([&](Floats& vector, int at) KERNELS_LAMBDA {
          if ((at & kDistance) != 0) return;
          Floats& partner = vectors[(at | kDistance) / kWidth];
          const Floats sum = hn::Add(vector, partner);
          partner = hn::Sub(vector, partner);
          vector = sum;
        });
      }
    });
  }
};

using Row = Run<kRowSize>;

inline constexpr float kInverseRoot32 = 0.17677669529663688F;
inline constexpr float kInverseRoot128 = 0.088388347648318447F;

/// R with the signs in the format's order, and its inverse with them exchanged.
HWY_INLINE void rotate(Row& row, const std::array<float, kRowSize>& first,
                       const std::array<float, kRowSize>& last) {
  row.multiply(first);
  row.hadamard<kRowSize>();
  row.multiply(kInverseRoot128);
  row.multiply(last);
}

/// B.
template <int kSize>
HWY_INLINE void rotate_blocks(Run<kSize>& run) {
  run.multiply(kSigns32);
  run.template hadamard<kBlockSize>();
  run.multiply(kInverseRoot32);
}

/// From the scaled centroids of a row, of any format but qjl, to the row itself.
HWY_INLINE void unrotate(Format format, Row& row) {
  if (format == Format::turbo4 || format == Format::tbq3) {
    row.hadamard<kBlockSize>();
    row.multiply(kInverseRoot32);
    row.multiply(kSigns32);
  } else if (is_polar(format)) {
    row.hadamard<kRowSize>();
    row.multiply(1.F / kRowSize);
  } else {
    rotate(row, kSignsAfter, kSignsBefore);
  }
}

}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#endif
