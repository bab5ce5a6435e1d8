#include "kernels/conv/direct.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/direct_kernels.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

struct Gathered {
  template <int kRows, int kVectors, class EachStep>
  static HWY_INLINE void accumulate(Tile<float, kRows, kVectors>& tile, const gemm::Product& base,
                                    const std::byte* a, int64_t row, const std::byte* b,
                                    int64_t /*last_lanes*/, const EachStep& each_step) {
    const auto& product = static_cast<const conv::GatheredProduct&>(base);
    RowOffsets<kRows> rows;
    unroll<kRows>([&](auto index) KERNELS_LAMBDA { rows[index] = product.pixels[row + index]; });
    const int64_t b_step = product.b_step;
    const int64_t* tap = product.taps;
    const int64_t* const end = tap + product.depth;
    do {
      each_step();
      const std::byte* first = a + *tap;
      // Hides the sum from the optimiser, which would otherwise add the three parts for each row.
      asm("" : "+r"(first));
      tile.step(first, rows, b);
      b += b_step;
    } while (++tap != end);
  }
};

}  // namespace

const gemm::TileFamily& gathering_family() {
  static const gemm::TileFamily kFamily = make_tile_family<ProductTiles<float, Gathered>>();
  return kFamily;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const kernels::gemm::TileFamily& kernels::conv::gathering_tiles(Isa isa) {
  return KERNELS_FOR_ISA(isa, gathering_family());
}
#endif
