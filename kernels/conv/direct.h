// The tiles of direct convolution: a product whose left operand is gathered through two tables.
#pragma once

#include "kernels/matmul/tile.h"

namespace kernels::conv {

/// Word `step` of row `row` lies `pixels[row] + taps[step]` bytes past a. b is packed and padded.
struct GatheredProduct : gemm::Product {
  const int64_t* pixels = nullptr;
  const int64_t* taps = nullptr;
};

/// Its kernels must be given a GatheredProduct.
const gemm::TileFamily& gathering_tiles(Isa isa);

}  // namespace kernels::conv
