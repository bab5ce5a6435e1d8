// The loop over a Sweep's tiles, with the epilogue that is done in registers.

#include "kernels/matmul/tile.h"

#if defined(KERNELS_MATMUL_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_MATMUL_PRODUCT_INL_H
#undef KERNELS_MATMUL_PRODUCT_INL_H
#else
#define KERNELS_MATMUL_PRODUCT_INL_H
#endif

#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// `Walk::accumulate(tile, product, a, row, b, last_lanes, each_step)` says where a's words are.
template <class Stored, class Walk>
struct ProductTiles {
  using T = Compute<Stored>;
  using Product = gemm::Product;

  template <int kRows, int kVectors>
  static void run(const Product& product, const gemm::Sweep& sweep, const std::byte* a,
                  const std::byte* b, std::byte* c, const std::byte* bias) {
    using Sums = Tile<Stored, kRows, kVectors>;
    constexpr int64_t kSumBytes = kVectors * kLanes<T> * sizeof(T);
    const int64_t last_lanes = sweep.last_lanes;
    const int64_t end_row = sweep.first_row + sweep.row_tiles * kRows;
    const bool narrow = std::is_same_v<Stored, Pair> && (product.flags & Product::kNarrow);
    for (int64_t row = sweep.first_row; row < end_row; row += kRows) {
      for (int64_t panel = 0; panel < sweep.panels; ++panel) {
        const int64_t column = sweep.first_column * sizeof(T) + panel * kSumBytes;
        const std::byte* right = b + (sweep.first_panel + panel) * product.b_panel;
        std::byte* out = c + row * product.c_row + (narrow ? column / 2 : column);
        if (product.flags & Product::kPrefetchC) {
#pragma GCC unroll 1
          for (int line = 0; line < kRows; ++line)
            prefetch_run<kSumBytes>(out + line * product.c_row);
        }
        Sums tile;
        if (product.lookahead != nullptr) {
          gemm::Lookahead cursor = *product.lookahead;
          Walk::accumulate(tile, product, a, row, right, last_lanes, [&]() KERNELS_LAMBDA {
            prefetch_run<kVectors * Sums::kVectorBytes>(cursor.next);
            cursor.advance();
          });
          *product.lookahead = cursor;
        } else {
          Walk::accumulate(tile, product, a, row, right, last_lanes, []() KERNELS_LAMBDA {});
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
};

/// The family whose tile of each shape is `Tiles::run<rows, vectors>`, up to kRowLimit rows.
template <class Tiles, int kRowLimit = gemm::kMaxTileRows>
gemm::TileFamily make_tile_family() {
  gemm::TileFamily family{kLanes<typename Tiles::T>, kTileVectors, kAvx512, {}, {}};
  unroll<kTileVectors>([&](auto index) {
    constexpr int kVectors = index + 1;
    constexpr int kRows = std::min(kRowLimit, tile_rows(kVectors));
    family.max_rows[index] = kRows;
    unroll<kRows>([&](auto row) {
      family.kernels[kVectors - 1][row] = &Tiles::template run<row + 1, kVectors>;
    });
  });
  return family;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
