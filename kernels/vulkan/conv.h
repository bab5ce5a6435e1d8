// Convolution on a Vulkan device, in f32, with the meaning of kernels/conv/conv.h. It never uses
// Winograd's method.
#pragma once

#include "kernels/conv/conv.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Arguments: x, the weights, the bias if there is one, and y. Tuning: `tile` and `splits` as for
/// matmul, or `workgroup` where the groups are depthwise or nearly so.
Recipe conv(const ConvSpec& spec, bool bias);

}  // namespace kernels::vulkan
