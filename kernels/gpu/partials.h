// Softmax-weighted means whose keys are split over blocks, in attention and in the KV cache.
#pragma once

#include "kernels/core/dtype.h"
#include "kernels/gpu/plan.h"
#include "kernels/gpu/tile_grid.h"

namespace kernels::gpu {

/// Where the means go: straight to the output if there is one split, and else to be merged.
struct Means {
  void* output = nullptr;
  int64_t rows = 0;
  int width = 0;
  /// A weight is 2^(scale · (score − the greatest score)).
  float scale = 0;
  /// Whether a row without a finite score is zeros, even if a score is NaN.
  bool needs_finite_score = false;
  /// Whether fours of the output can be written at once.
  bool aligned = false;
  int splits = 1;
  /// [rows][splits][pitch()]: the weighted sums, then the greatest score and the weights' total.
  float* partials = nullptr;

  constexpr int pitch() const { return (width + 3) / 4 * 4 + 4; }

  void reserve(Plan& plan, int count) {
    splits = count;
    if (splits == 1) return;
    require_31_bits(rows * pitch(), "the size of an output whose keys are split");
    partials = plan.scratch<float>(rows * splits * pitch());
  }

  Means bound(void* address) const {
    Means means = *this;
    means.output = address;
    means.aligned = width % 4 == 0 && is_aligned(address);
    return means;
  }
};

/// The splits of `steps` steps with the least estimated time, in a block's steps. A block spends
/// about two steps on starting and ending, and merging takes about three.
inline int64_t best_splits(int64_t blocks, int64_t steps, int64_t resident) {
  const auto cost = [&](int64_t splits) {
    return ceil_div(blocks * splits, resident) * (ceil_div(steps, splits) + 2) +
           (splits > 1 ? 3 : 0);
  };
  int64_t best = 1;
  for (int64_t splits = 2; splits <= std::min(steps, resident) && blocks < 2 * resident; ++splits) {
    if (cost(splits) < cost(best)) best = splits;
  }
  return best;
}

/// Does nothing if there is one split.
void merge_means(DType dtype, const Means& means, Stream stream);

}  // namespace kernels::gpu
