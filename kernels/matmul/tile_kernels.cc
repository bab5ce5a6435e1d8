// Matmul's tiles of every shape and format.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/tile_kernels.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

/// a and b are strided matrices.
struct Strided {
  template <class Stored, int kRows, int kVectors, class EachStep>
  static HWY_INLINE void accumulate(Tile<Stored, kRows, kVectors>& tile,
                                    const gemm::Product& product, const std::byte* a, int64_t row,
                                    const std::byte* b, int64_t last_lanes,
                                    const EachStep& each_step) {
    // Pairs are always packed, and so padded.
    constexpr bool kRagged = kAvx512 && !std::is_same_v<Stored, Pair>;
    tile.template accumulate<kRagged>(a + row * product.a_row, evenly_spaced<kRows>(product.a_row),
                                      product.a_step, b, product.b_step, product.depth, last_lanes,
                                      each_step);
  }
};

template <class Stored, int kRowLimit = gemm::kMaxTileRows>
gemm::TileFamily family_of() {
  if constexpr (std::is_same_v<Stored, Pair> && !kHasPairs) {
    return {};
  } else {
    return make_tile_family<ProductTiles<Stored, Strided>, kRowLimit>();
  }
}

}  // namespace

const gemm::TileFamily& matmul_tile_family(gemm::Format format) {
  // Widening b in the tile pays only while few rows share it; with more, b is packed.
  constexpr int kWideningRows = 4;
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
