// Cascades of biquads on a Vulkan device, in f32, with the meaning of kernels/dsp/dsp.h.
#pragma once

#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Arguments: x and y, both [channels][samples], which may be the same. Each call starts from rest,
/// unless it `streams`: then a third argument, of two floats a section and channel, carries the
/// state from call to call, and zeros are rest. `sos` is not needed afterwards. Tuning: `workgroup`
/// (32 to 256) and `splits` of a channel (up to 256).
Recipe biquads(std::span<const float> sos, int64_t channels, int64_t samples, bool streams = false);

}  // namespace kernels::vulkan
