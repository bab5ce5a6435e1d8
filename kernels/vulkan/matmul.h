// Matrix multiplication on a Vulkan device: c = activation(a·b + bias), batched, summed in f32.
#pragma once

#include "kernels/core/activation.h"
#include "kernels/core/dtype.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Dense row-major arrays: a [batch,m,k], b [batch,k,n], bias [n], c [batch,m,n].
struct MatmulShape {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  /// Of every array: f32, f16 or bf16.
  DType dtype = DType::f32;
  /// a is stored as [k,m].
  bool transpose_a = false;
  /// b is stored as [n,k].
  bool transpose_b = false;
  bool bias = false;
  Activation activation = Activation::none;
};

/// Arguments: a, b, the bias if there is one, and c. Tuning: `tile`, the side of a workgroup's
/// part of c (32, 64 or 128), and `splits` of k.
Recipe matmul(const MatmulShape& shape);

}  // namespace kernels::vulkan
