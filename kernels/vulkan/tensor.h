// Tensor operations on a Vulkan device, with the meanings of kernels/tensor/tensor.h, in f32, f16
// or bf16. A view gives an input's type, shape and strides (none negative); its `data` is not used.
// The arguments are the inputs, then the output, which is row-major. Tuning: `workgroup`.
#pragma once

#include "kernels/tensor/tensor.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

Recipe apply(UnaryFunction function, const ConstView& x);
Recipe apply(Binary function, const ConstView& x, const ConstView& y);

/// Of a permuted view, a transpose.
Recipe copy(const ConstView& x);

Recipe sum(const ConstView& x, const Shape& axes);
Recipe logsumexp(const ConstView& x, int axis);
Recipe softmax(const ConstView& x, int axis);
/// Into i64.
Recipe argmax(const ConstView& x, int axis);
Recipe cumsum(const ConstView& x, int axis);

/// These two take f32 only. Every NaN comes out as the same one.
Recipe sort(const ConstView& x, int axis);
Recipe topk(const ConstView& x, int axis, int64_t k);

}  // namespace kernels::vulkan
