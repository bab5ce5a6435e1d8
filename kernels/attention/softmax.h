// The online softmax: a block of scores becomes weights relative to the greatest score so far, and
// what earlier blocks summed is scaled down to match.
#pragma once

#include <cstdint>

#include "kernels/core/dtype.h"
#include "kernels/core/execution.h"

namespace kernels::attention {

/// Strides count floats. Scores are overwritten by their weights.
struct SoftmaxBlock {
  float* scores;
  int64_t scores_row;
  int64_t keys;
  int64_t queries;
  /// For each query, how many of this block's keys it sees, in ascending order.
  const int32_t* visible;
  /// The logits' scale times log₂e.
  float scale;
  /// For each query, the greatest score so far and the sum of the weights.
  float* greatest;
  float* total;
  /// The weighted values so far, laid out as the scores are, with `head_size` in place of `keys`.
  /// It is 0 for the first block.
  float* sums;
  int64_t sums_row;
  int64_t head_size;
};

/// Rows of weighted values, to be divided by their totals and rounded. A total of 0 gives zeros.
struct Normalisation {
  const float* sums;
  int64_t sums_row;
  const float* total;
  int64_t total_step;
  void* out;
  int64_t out_row;
  int64_t rows;
  int64_t head_size;
};

struct SoftmaxKernels {
  /// A row is a key, and holds a tile's width of queries or fewer, in whole vectors.
  void (*by_key)(const SoftmaxBlock&);
  /// The same, but leaves row i holding the weights of keys 2i and 2i + 1 as bf16 pairs.
  void (*by_key_pairs)(const SoftmaxBlock&);
  /// A row is a query, padded to whole vectors.
  void (*by_query)(const SoftmaxBlock&);
  /// Returns whether any sum was a NaN or infinite. Its rows are padded to whole vectors.
  bool (*normalise)(const Normalisation&);
};

SoftmaxKernels softmax_kernels(Isa isa, DType out);

}  // namespace kernels::attention
