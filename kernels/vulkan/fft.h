// Fourier transforms on a Vulkan device, in f32, with the meaning of kernels/fft/fft.h.
#pragma once

#include "kernels/fft/fft.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Arguments: the input, which is left as it was, and the output. Tuning: `tile`, the most points
/// that a workgroup holds (128 to 4096).
Recipe fft(const Shape& shape, FftKind kind = FftKind::forward, int64_t batch = 1);

}  // namespace kernels::vulkan
