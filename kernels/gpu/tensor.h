// Tensor operations on a GPU, with the meanings of kernels/tensor/tensor.h.
#pragma once

#include "kernels/core/activation.h"
#include "kernels/gpu/plan.h"
#include "kernels/tensor/tensor.h"

namespace kernels::gpu {

/// Of a row-major array. The arguments are x and the output. Tuning: `workgroup`.
Recipe activate(Activation activation, DType dtype, int64_t count);

}  // namespace kernels::gpu
