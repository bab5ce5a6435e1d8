// Elementwise operations, reductions, scans and sorts on strided views.
//
// Inputs may have any strides. `out` is row-major, but for the elementwise operations, where it
// may be a slice of a larger array. It must not overlap an input, unless it is that very view.
// All views of a call have one floating type; f16 and bf16 are computed in f32 and rounded once.
// A wrong call throws std::invalid_argument, showing the shapes.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/core/execution.h"
#include "kernels/core/view.h"

namespace kernels {

/// As in PyTorch, for ±∞, NaN and ±0 too. Beside each is its largest error in ULP, in f32 and
/// f64. Results below 2^−119 (2^−1010 in f64) may lose their precision.
enum class Unary : int32_t {
  exp,           ///< 2
  log,           ///< 3
  sqrt,          ///< ½
  relu,          ///< 0
  relu6,         ///< 0
  relu_squared,  ///< ½
  silu,          ///< 4
  softplus,      ///< 4; x itself above 20
  log_sigmoid,   ///< 4
  mish,          ///< 6
  selu,          ///< 4
  gelu,          ///< the erf form; 3 ULP of x
  leaky_relu,    ///< ½; alpha · x below 0. Also PReLU with one weight
  elu,           ///< 4; alpha · (e^x − 1) below 0
  celu,          ///< 5 for alpha > 0; alpha · (e^(x/alpha) − 1) below 0
  scalar_mul,    ///< ½; alpha · x
  step,          ///< 0; 1 where x ≥ 0
};

struct UnaryFunction {
  Unary kind;
  /// Rounded to the type that is computed in.
  double alpha = 1;
};

/// Correctly rounded.
enum class Binary : int32_t {
  add,
  subtract,
  mul,
  maximum,  ///< NaN if either is
  gate,     ///< y where x > 0, else 0: the gradient through a ReLU whose output is x
};

/// x is broadcast to out's shape.
void apply(UnaryFunction function, const ConstView& x, const View& out, Execution execution = {});

/// x and y are broadcast to out's shape, by NumPy's rules.
void apply(Binary function, const ConstView& x, const ConstView& y, const View& out,
           Execution execution = {});

/// The shape that two shapes broadcast to.
Shape broadcast_shape(const Shape& x, const Shape& y);

/// Copies bits, broadcasting x to out's shape. Also for i64.
void copy(const ConstView& x, const View& out, Execution execution = {});

/// Exchanges the last two axes.
void transpose(const ConstView& x, const View& out, Execution execution = {});

/// x, then y, along `axis`.
void concat(const ConstView& x, const ConstView& y, int axis, const View& out,
            Execution execution = {});

// A reduction's `out` has x's shape with the reduced axes left out, or kept with size 1.

/// Over a set of axes; over all of them if `axes` is empty. Partial sums move to f64 every few
/// hundred terms, so the error doesn't grow with the length.
void sum(const ConstView& x, const Shape& axes, const View& out, Execution execution = {});

/// Into i64: the first of equals, and NaN is greatest.
void argmax(const ConstView& x, int axis, const View& out, Execution execution = {});

/// Stable for any finite input and for −∞ entries. An element that is d below its line's greatest
/// is within 8 + 2d ULP, plus the sum's rounding; in f32 it is 0 for d > 86.
void softmax(const ConstView& x, int axis, const View& out, Execution execution = {});

void logsumexp(const ConstView& x, int axis, const View& out, Execution execution = {});

/// The mean over the rows of logsumexp(row) − row[target], into one element.
void cross_entropy(const ConstView& logits, std::span<const int64_t> targets, const View& out,
                   Execution execution = {});

/// Inclusive, and as accurate as `sum`.
void cumsum(const ConstView& x, int axis, const View& out, Execution execution = {});

/// Ascending, with −0 before +0 and NaN last. f32 and f64.
void sort(const ConstView& x, int axis, const View& out, Execution execution = {});

/// The k greatest, descending, NaN first. `out` has k in place of the axis's size. f32 and f64.
void topk(const ConstView& x, int axis, int64_t k, const View& out, Execution execution = {});

}  // namespace kernels
