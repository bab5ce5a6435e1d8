// Matmul's tiles of every shape and format.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/tile_kernels.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using gemm::Product;

template <class Stored>
struct MatmulTiles {
  using T = Compute<Stored>;
  /// Pairs are always packed, and so padded.
  static constexpr bool kRagged = kAvx512 && !std::is_same_v<Stored, Pair>;

  template <int kRows, int kVectors>
  static void run(const Product& product, const gemm::Sweep& sweep, const std::byte* a,
                  const std::byte* b, std::byte* c, const std::byte* bias) {
    using Sums = Tile<Stored, kRows, kVectors>;
    constexpr int64_t kSumBytes = kVectors * kLanes<T> * sizeof(T);
    const int64_t last_lanes = sweep.last_lanes;
    const auto rows = evenly_spaced<kRows>(product.a_row);
    const int64_t end_row = sweep.first_row + sweep.row_tiles * kRows;
    for (int64_t row = sweep.first_row; row < end_row; row += kRows) {
      for (int64_t panel = 0; panel < sweep.panels; ++panel) {
        const int64_t column = sweep.first_column * sizeof(T) + panel * kSumBytes;
        const std::byte* left = a + row * product.a_row;
        const std::byte* right = b + (sweep.first_panel + panel) * product.b_panel;
        const bool narrow = std::is_same_v<Stored, Pair> && (product.flags & Product::kNarrow);
        std::byte* out = c + row * product.c_row + (narrow ? column / 2 : column);
        if (product.flags & Product::kPrefetchC) {
#pragma GCC unroll 1
          for (int line = 0; line < kRows; ++line)
            prefetch_run<kSumBytes>(out + line * product.c_row);
        }
        Sums tile;
        if (product.lookahead != nullptr) {
          gemm::Lookahead cursor = *product.lookahead;
          tile.template accumulate<kRagged>(
              left, rows, product.a_step, right, product.b_step, product.depth, last_lanes,
              [&]() KERNELS_LAMBDA {
                prefetch_run<kVectors * Sums::kVectorBytes>(cursor.next);
                cursor.advance();
              });
          *product.lookahead = cursor;
        } else {
          tile.template accumulate<kRagged>(left, rows, product.a_step, right, product.b_step,
                                            product.depth, last_lanes, []() KERNELS_LAMBDA {});
        }
        if (const uint32_t flags = product.flags; flags != 0) {
          if (flags & Product::kScale) {
            const auto alpha = hn::Set(Tag<T>(), static_cast<T>(product.alpha));
            tile.each([&](auto& sum, int, int) KERNELS_LAMBDA { sum = hn::Mul(sum, alpha); });
          }
          if (flags & Product::kAccumulate) tile.add(out, product.c_row, last_lanes);
          if (flags & Product::kBias) tile.add(bias + column, 0, last_lanes);
          if (flags & Product::kRelu) tile.rectify();
        }
        if constexpr (std::is_same_v<Stored, Pair>) {
          if (narrow) {
            tile.template write<BFloat16>(out, product.c_row, last_lanes);
            continue;
          }
        }
        tile.write(out, product.c_row, last_lanes);
      }
    }
  }

  template <int64_t kBytes>
  static HWY_INLINE void prefetch_run(const std::byte* first) {
#pragma GCC unroll 4
    for (int64_t offset = 0; offset < kBytes; offset += gemm::kCacheLine) prefetch(first + offset);
  }
};

template <class Stored, int kRowLimit = gemm::kMaxTileRows>
gemm::TileFamily family_of() {
  if constexpr (std::is_same_v<Stored, Pair> && !kHasPairs) {
    return {};
  } else {
    return make_tile_family<MatmulTiles<Stored>, Compute<Stored>, kRowLimit>();
  }
}

}  // namespace

const gemm::TileFamily& matmul_tile_family(gemm::Format format) {
  // Widening b in the tile pays only while few rows share it; with more, b is packed.
  constexpr int kWideningRows = 3;
  static const std::array kFamilies = {family_of<float>(), family_of<double>(),
                                       family_of<Float16, kWideningRows>(),
                                       family_of<BFloat16, kWideningRows>(), family_of<Pair>()};
  return kFamilies[static_cast<size_t>(format)];
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const kernels::gemm::TileFamily& kernels::gemm::tile_family(Isa isa, Format format) {
  return KERNELS_FOR_ISA(isa, matmul_tile_family(format));
}
#endif
