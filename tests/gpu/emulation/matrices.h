// The tensor cores' instructions, element by element as the PTX manual lays them out.
#pragma once

#include "kernels/core/dtype.h"

namespace emulation {

/// ldmatrix.sync.aligned.m8n8.x4{.trans}.shared.b16
void load_matrices(uint32_t (&words)[4], const void* row, bool transposed);

/// mma.sync.aligned.row.col with f32 sums: m16n8k16 for f16 and bf16, and m16n8k8 for f32 as TF32.
/// The manual leaves the rounding open. This takes the worst that has been published of a recent
/// GPU, the A100's: a few terms at a time are aligned to the largest, and every cut truncates.
void mma(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1, kernels::DType dtype);

/// m16n8k8 in f64.
void mma(double (&sums)[4], const double (&a)[4], double b0, double b1, kernels::DType dtype);

}  // namespace emulation
