// Convolution on a GPU: activation(cross-correlation + bias), in f32 or, if allowed, TF32.
#pragma once

#include "kernels/conv/conv.h"
#include "kernels/gpu/plan.h"

namespace kernels::gpu {

/// Arguments: x, the weights as [out_channels, height.kernel, width.kernel, in_channels / groups],
/// the bias if there is one, and y. Tuning: `tile`, a block's output channels in the implicit
/// product (16, 64 or 128), with `splits` of its depth; or a tile of 1 for the direct kernel, or
/// of 4 for Winograd's method.
Recipe conv(const ConvSpec& spec, bool bias);

}  // namespace kernels::gpu
