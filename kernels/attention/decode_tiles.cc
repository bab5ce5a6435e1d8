// Tiles for bf16 values as they lie: the pairs along the keys are made in registers.
#include "kernels/attention/engine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/decode_tiles.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

struct PairedRows {
  template <int kRows, int kVectors, class EachStep>
  static HWY_INLINE void accumulate(Tile<Pair, kRows, kVectors>& tile, const gemm::Product& product,
                                    const std::byte* a, int64_t row, const std::byte* b,
                                    int64_t last_lanes, const EachStep& each_step) {
    const Tag<uint16_t> halves;
    const hn::Half<Tag<uint16_t>> run;
    const auto rows = evenly_spaced<kRows>(product.a_row);
    const int64_t b_row = product.b_step / 2;
    a += row * product.a_row;
    for (int64_t left = product.depth; left > 0; --left, a += sizeof(Pair), b += 2 * b_row) {
      each_step();
      Vector<float> across[kVectors];
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectors; ++vector) {
        const auto read = [&](const std::byte* from) KERNELS_LAMBDA {
          const uint16_t* first = as<uint16_t>(from) + vector * kLanes<float>;
          return hn::ResizeBitCast(halves, vector == kVectors - 1
                                               ? hn::LoadN(run, first, last_lanes)
                                               : hn::LoadU(run, first));
        };
        across[vector] =
            hn::BitCast(Tag<float>(), hn::InterleaveWholeLower(halves, read(b), read(b + b_row)));
      }
      tile.step(a, rows, across);
    }
  }
};

template <bool kExists>
const gemm::TileFamily* family_if() {
  if constexpr (kExists) {
    static const auto kFamily =
        make_tile_family<ProductTiles<std::enable_if_t<kExists, Pair>, PairedRows>>();
    return &kFamily;
  }
  return nullptr;
}

}  // namespace

const gemm::TileFamily* paired_row_family() { return family_if<kHasPairs>(); }

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const kernels::gemm::TileFamily* kernels::attention::paired_row_tiles(Isa isa) {
  return KERNELS_FOR_ISA(isa, paired_row_family());
}
#endif
