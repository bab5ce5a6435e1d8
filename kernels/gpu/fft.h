// Discrete Fourier transforms on a GPU, with the meanings of kernels/fft/fft.h.
#pragma once

#include "kernels/fft/fft.h"
#include "kernels/gpu/plan.h"

namespace kernels::gpu {

/// `batch` transforms of any lengths, in f32 or f64. The arguments are the input, which is left as
/// it was, and the output. They don't overlap, and are aligned to a complex number.
/// Tuning: `tile`, the points that a block takes if lines are shorter than that.
Recipe fft(const Shape& shape, FftKind kind = FftKind::forward, int64_t batch = 1,
           DType dtype = DType::f32);

}  // namespace kernels::gpu
