// Softmax attention on a Vulkan device: softmax(scale · q kᵀ) v, computed in f32.
#pragma once

#include "kernels/attention/attention.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Arguments: q, k, v, output. `head_size` is at most 512. Tuning: `tile`, the queries that a
/// workgroup takes (4 to 64, a power of two), and `splits` of the keys.
Recipe attention(AttentionSpec spec);

}  // namespace kernels::vulkan
