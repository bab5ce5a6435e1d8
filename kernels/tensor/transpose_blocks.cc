#include "kernels/core/integers.h"
#include "kernels/tensor/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/transpose_blocks.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/bits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

template <class Bits>
HWY_NOINLINE void transpose_band(const tensor::Band& shared_band) {
  using Other = tensor::Band::Other;
  constexpr int64_t kSide = kLanes<Carrier<Bits>>;
  // Narrow vectors take several squares to use up a cache line.
  constexpr int64_t kLine = tensor::Band::kRows;
  const tensor::Band band = shared_band;
  const Tag<Carrier<Bits>> d;
  const hn::Rebind<Bits, decltype(d)> stored;
  const auto square_at = [&](int64_t row, int64_t column) KERNELS_LAMBDA {
    Vector<Carrier<Bits>> square[kSide];
    const auto combine = [&](int64_t first, int64_t along) KERNELS_LAMBDA {
      const Bits* other =
          static_cast<const Bits*>(band.other.data) + first * band.other.stride + along;
      if (band.multiply) {
        unroll<kSide>([&](auto i) KERNELS_LAMBDA {
          square[i] =
              hn::Mul(square[i], load_bits(std::exchange(other, other + band.other.stride)));
        });
      } else {
        unroll<kSide>([&](auto i) KERNELS_LAMBDA {
          square[i] =
              hn::Add(square[i], load_bits(std::exchange(other, other + band.other.stride)));
        });
      }
    };
    const Bits* from =
        static_cast<const Bits*>(band.source.data) + column * band.source.stride + row;
    unroll<kSide>([&](auto i) KERNELS_LAMBDA {
      square[i] = load_bits(std::exchange(from, from + band.source.stride));
    });
    if (sizeof(Bits) > 2 && band.other_layout == Other::like_source) combine(column, row);
    transpose(d, square);
    if (sizeof(Bits) > 2 && band.other_layout == Other::like_output) combine(row, column);
    Bits* to = static_cast<Bits*>(band.out) + row * band.out_stride + column;
    if (sizeof(Bits) * kSide == 64 && band.stream) {
      unroll<kSide>([&](auto i) KERNELS_LAMBDA {
        hn::Stream(to_bits<Bits>(square[i]), stored, std::exchange(to, to + band.out_stride));
      });
    } else {
      unroll<kSide>([&](auto i) KERNELS_LAMBDA {
        store(to_bits<Bits>(square[i]), stored, std::exchange(to, to + band.out_stride));
      });
    }
  };
  // Each step down also moves a step right. At power-of-two strides, squares above one another
  // would otherwise write the same cache sets. A last square overlaps the one before it.
  const int64_t width = round_up(band.columns, kSide);
  const int64_t skew = band.stream && width >= 4 * kLine ? kLine : 0;
  for (int64_t first = 0; first < width; first += kSide) {
    for (int64_t row = 0, column = first; row < band.rows; row += kSide) {
      square_at(std::min(row, band.rows - kSide), std::min(column, band.columns - kSide));
      if ((row + kSide) % kLine == 0) column += column + skew < width ? skew : skew - width;
    }
  }
}

/// Splits `count` packed groups of kWays elements into kWays runs, or with kJoin the reverse: a
/// square would be mostly empty. Returns how many groups it did.
template <int kWays, bool kJoin, class Bits>
int64_t interleave(const Bits* from, int64_t count, Bits* to, int64_t stride) {
  const Tag<Bits> d;
  int64_t at = 0;
  for (; at + kLanes<Bits> <= count; at += kLanes<Bits>) {
    Vector<Bits> v[kWays];
    if constexpr (kJoin) {
      unroll<kWays>([&](auto way)
                        KERNELS_LAMBDA { v[way] = hn::LoadU(d, from + way * stride + at); });
      if constexpr (kWays == 2) hn::StoreInterleaved2(v[0], v[1], d, to + at * 2);
      if constexpr (kWays == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to + at * 3);
      if constexpr (kWays == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to + at * 4);
    } else {
      if constexpr (kWays == 2) hn::LoadInterleaved2(d, from + at * 2, v[0], v[1]);
      if constexpr (kWays == 3) hn::LoadInterleaved3(d, from + at * 3, v[0], v[1], v[2]);
      if constexpr (kWays == 4) hn::LoadInterleaved4(d, from + at * 4, v[0], v[1], v[2], v[3]);
      unroll<kWays>([&](auto way)
                        KERNELS_LAMBDA { hn::StoreU(v[way], d, to + way * stride + at); });
    }
  }
  return at;
}

template <bool kJoin, class Bits>
int64_t interleave_ways(int64_t ways, const Bits* from, int64_t count, Bits* to, int64_t stride) {
  if (ways == 2) return interleave<2, kJoin>(from, count, to, stride);
  if (ways == 3) return interleave<3, kJoin>(from, count, to, stride);
  return ways == 4 ? interleave<4, kJoin>(from, count, to, stride) : 0;
}

template <class Bits>
void transpose_block(const void* source, int64_t from_stride, int64_t rows, int64_t columns,
                     void* target, int64_t to_stride) {
  constexpr int64_t kSide = kLanes<Carrier<Bits>>;
  const auto* from = static_cast<const Bits*>(source);
  auto* to = static_cast<Bits*>(target);
  const int64_t first_row =
      from_stride == columns ? interleave_ways<false>(columns, from, rows, to, to_stride) : 0;
  const int64_t first_column = to_stride == rows && first_row == 0
                                   ? interleave_ways<true>(rows, from, columns, to, from_stride)
                                   : 0;
  if (rows >= kSide && columns >= kSide && first_row + first_column == 0) {
    return transpose_band<Bits>({columns, rows, {from, from_stride, false}, to, to_stride, false});
  }
  // Along a side that has a square's length, the last square overlaps the one before.
  const int64_t height = std::min(kSide, rows);
  const int64_t width = std::min(kSide, columns);
  int64_t offsets[kSide];
  unroll<kSide>([&](auto row)
                    KERNELS_LAMBDA { offsets[row] = row < height ? row * from_stride : 0; });
  for (int64_t next_row = first_row; next_row < rows; next_row += kSide) {
    const int64_t row = std::min(next_row, rows - height);
    const bool reads_whole = width == kSide || (rows - row - height) * from_stride >= kSide;
    for (int64_t next = first_column; next < columns; next += kSide) {
      const int64_t column = std::min(next, columns - width);
      // Part of a vector is slow to store without masks. Packed rows mend each other's excess.
      const bool spills =
          !kAvx512 && to_stride == height && (columns - column - width) * height >= kSide;
      const int64_t written = !spills                            ? height
                              : height > kSide / 2 || kSide <= 4 ? kSide
                                                                 : kSide / 2;
      transpose_corner(from + row * from_stride + column, offsets, written, width, reads_whole,
                       to + column * to_stride + row, to_stride);
    }
  }
}

tensor::BandKernel transpose_band_for(int64_t size) {
  return size == 2   ? transpose_band<uint16_t>
         : size == 4 ? transpose_band<uint32_t>
                     : transpose_band<uint64_t>;
}

tensor::TransposeKernel transpose_block_for(int64_t size) {
  return size == 2   ? transpose_block<uint16_t>
         : size == 4 ? transpose_block<uint32_t>
                     : transpose_block<uint64_t>;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::tensor {

BandKernel band_kernel(Isa isa, int64_t element_size) {
  return KERNELS_FOR_ISA(isa, transpose_band_for(element_size));
}

TransposeKernel transpose_kernel(Isa isa, int64_t element_size) {
  return KERNELS_FOR_ISA(isa, transpose_block_for(element_size));
}

}  // namespace kernels::tensor
#endif
