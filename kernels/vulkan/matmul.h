// Matrix multiplication on a Vulkan device: c = activation(a·b + bias), batched, summed in f32.
#pragma once

#include "kernels/matmul/matmul.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Arguments: a, b, the bias if there is one, and c; dense, in f32, f16 or bf16, with `alpha` 1 and
/// `beta` 0. Tuning: `tile`, the side of a workgroup's part of c (32, 64 or 128), and `splits` of
/// k.
Recipe matmul(const MatmulSpec& spec);

}  // namespace kernels::vulkan
