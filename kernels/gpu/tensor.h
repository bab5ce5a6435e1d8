// Tensor operations on a GPU, with the meanings and types of kernels/tensor/tensor.h. A view gives
// an input's type, shape and strides; its `data` is not used. A plan's arguments are the inputs,
// then the output, which is row-major. It may be x itself where x is row-major and of its shape.
// Sums are taken in the same order in every run.
#pragma once

#include "kernels/gpu/plan.h"
#include "kernels/tensor/tensor.h"

namespace kernels::gpu {

// Tuning: `workgroup`.

Recipe apply(UnaryFunction function, const ConstView& x);
Recipe apply(Binary function, const ConstView& x, const ConstView& y);

/// Of a permuted view, a transpose. Also for i64.
Recipe copy(const ConstView& x);
Recipe concat(const ConstView& x, const ConstView& y, int axis);

// Tuning: `workgroup`, and but for cumsum `splits`, the blocks that share a line.

/// Over all axes if `axes` is empty.
Recipe sum(const ConstView& x, const Shape& axes);
Recipe argmax(const ConstView& x, int axis);
Recipe softmax(const ConstView& x, int axis);
Recipe logsumexp(const ConstView& x, int axis);
/// The second input is an int64 target for each row. One that is out of range makes the loss NaN.
Recipe cross_entropy(const ConstView& logits);
Recipe cumsum(const ConstView& x, int axis);

// Tuning: `tile`, the values that a block sorts or merges. A NaN loses its sign.

Recipe sort(const ConstView& x, int axis);
Recipe topk(const ConstView& x, int axis, int64_t k);

}  // namespace kernels::gpu
