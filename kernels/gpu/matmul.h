// Matrix multiplication on a GPU: c = activation(alpha · a·b + beta · c + bias), batched.
#pragma once

#include "kernels/gpu/plan.h"
#include "kernels/matmul/matmul.h"

namespace kernels::gpu {

/// Further arrays for the epilogue, each with the shape and the strides of c.
struct MatmulFusions {
  /// beta multiplies this array, and c is only written.
  bool addend = false;
  /// The result is 0 wherever this array is not positive, as in the gradient of a ReLU.
  bool gate = false;
};

/// Arguments: a, b, those of the bias, the addend and the gate that there are, and c. Tuning:
/// `tile`, a block's rows of c (16, 64 or 128, or 1 where a or b is a vector), and `splits` of k.
Recipe matmul(const MatmulSpec& spec, const MatmulFusions& fusions = {});

}  // namespace kernels::gpu
