// Linear attention of a short sequence, as (φ(q)·φ(k)ᵀ)·v. That takes fewer multiplies than a state
// does while the sequence is shorter than the head, or than twice the head if causal.
#pragma once

#include "kernels/attention/attention.h"
#include "kernels/attention/linear_kernels.h"
#include "kernels/core/buffer.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/tile.h"

namespace kernels::attention {

/// One thread's scratch memory.
class Pairwise {
 public:
  Pairwise(const LinearAttentionSpec& spec, Isa isa);

  static bool is_faster(const LinearAttentionSpec& spec, Isa isa);

  /// Writes nothing and returns false if a value that some rows don't see is a NaN or infinite.
  bool attend(const Head& head) const;

  int64_t scratch_bytes() const;

 private:
  void multiply(const float* a, int64_t a_row, const float* b, int64_t b_row, void* c,
                int64_t c_row, int64_t rows, int64_t columns, int64_t depth) const;

  LinearAttentionSpec spec_;
  const gemm::TileFamily& family_;
  LinearKernels kernels_;
  gemm::Pack transpose_;
  gemm::Finish finish_;
  /// Floats from one row to the next: of a head's width, and of the sequence's.
  int64_t row_, scores_row_;
  Buffer<float> key_sum_, queries_, keys_, values_, transposed_, scores_;
};

}  // namespace kernels::attention
