// The arithmetic of those means.
#pragma once

#include "kernels/gpu/math.cuh"
#include "kernels/gpu/partials.h"
#include "kernels/gpu/tile_copy.cuh"

namespace kernels::gpu {

/// The greatest of no scores. It is finite, so that −∞ less it gives a weight of 0 and not NaN.
inline constexpr float kNoScore = -0x1.FFFFFEp127F;

/// Four columns of a row, over some of its keys.
struct Partial {
  Pack<float, 4> sums = {};
  float greatest = kNoScore;
  float total = 0;

  KERNELS_DEVICE void merge(const Partial& other, float scale) {
    const float both = fmaxf(greatest, other.greatest);
    const float own_share = fast_exp2((greatest - both) * scale);
    const float other_share = fast_exp2((other.greatest - both) * scale);
    greatest = both;
    total = total * own_share + other.total * other_share;
#pragma unroll
    for (int index = 0; index < 4; ++index)
      sums[index] = sums[index] * own_share + other.sums[index] * other_share;
  }

  /// Once it covers all the keys.
  template <class T>
  KERNELS_DEVICE void finish(const Means& means, int64_t row, int column) const {
    const bool empty = total == 0 || (means.needs_finite_score && greatest == kNoScore);
    const float inverse = fast_divide(1.0F, total);
    Pack<float, 4> results;
#pragma unroll
    for (int index = 0; index < 4; ++index) results[index] = empty ? 0 : sums[index] * inverse;
    store_some(static_cast<T*>(means.output) + row * means.width + column, results,
               means.width - column, means.aligned);
  }

  /// Once it covers a split's.
  template <class T>
  KERNELS_DEVICE void write(const Means& means, int64_t row, int split, int column) const {
    if (means.splits == 1) return finish<T>(means, row, column);
    float* const partial = means.partials + (row * means.splits + split) * means.pitch();
    store(partial + column, sums);
    if (column == 0) store(partial + means.pitch() - 4, Pack<float, 2>{greatest, total});
  }
};

}  // namespace kernels::gpu
