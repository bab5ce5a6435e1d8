// The tensor operations. Inputs: x, and y for add, mul and concat, or target for cross_entropy.
#pragma once

#include "benchmarks/api/case.h"

namespace bench {

/// In the order of kUnaryNames.
enum class UnaryOp {
  exp,
  log,
  sqrt,
  relu,
  relu6,
  relu_squared,
  silu,
  softplus,
  log_sigmoid,
  mish,
  selu,
  gelu,
  leaky_relu,
  prelu,
  elu,
  celu,
  scalar_mul,
  step,
};

inline constexpr std::array<std::string_view, 18> kUnaryNames = {
    "exp",        "log",      "sqrt",        "relu", "relu6",      "relu_squared",
    "silu",       "softplus", "log_sigmoid", "mish", "selu",       "gelu",
    "leaky_relu", "prelu",    "elu",         "celu", "scalar_mul", "step"};

inline constexpr double kSeluScale = 1.0507009873554804934193349852946;
inline constexpr double kSeluAlpha = 1.6732632423543772848170429916717;

/// A stored array seen through a permutation of its axes.
struct Operand {
  Shape stored;
  Shape perm;
  /// Of the view.
  Shape shape;
  Shape strides;

  Operand() = default;
  Operand(const Shape& array, const Shape& axes)
      : stored(array),
        perm(axes),
        shape(array.permuted(axes)),
        strides(array.row_major_strides().permuted(axes)) {}

  bool is_permuted() const {
    return !kernels::ConstView(nullptr, DType::u8, shape, strides).is_row_major();
  }

  /// The strides with which it is read along the axes of a shape that it broadcasts to.
  Shape strides_within(const Shape& whole) const {
    Shape result;
    for (int axis = shape.rank() - whole.rank(); axis < shape.rank(); ++axis) {
      result.push_back(axis < 0 || shape[axis] == 1 ? 0 : strides[axis]);
    }
    return result;
  }
};

/// The offset of the element at a row-major position.
inline int64_t offset_of(int64_t position, const Shape& shape, const Shape& strides) {
  int64_t offset = 0;
  for (int axis = shape.rank(); axis-- > 0; position /= shape[axis])
    offset += position % shape[axis] * strides[axis];
  return offset;
}

/// The product of the sizes of axes [first, last).
inline int64_t product_of(const Shape& shape, int first, int last) {
  return Shape(std::span(shape.begin() + first, shape.begin() + last)).elements();
}

struct TensorCase {
  DType dtype;
  /// For transpose, with its last two axes already exchanged.
  Operand x;
  Operand y;
  /// The axes summed, or the one axis of another operation.
  Shape axes;
  int64_t k;
  double alpha;
  UnaryOp function;

  explicit TensorCase(const Case& c)
      : dtype(c.dtype()),
        x(c.list("shape"), c.list("perm")),
        y(c.has("shape_b") ? Operand(c.list("shape_b"), c.list("perm_b")) : Operand()),
        axes(c.has("axis")             ? c.list("axis")
             : c.op == "cross_entropy" ? Shape{1}
                                       : Shape()),
        k(c.has("k") ? c.integer("k") : 0),
        alpha(c.has("alpha") ? c.real("alpha") : 1),
        function(static_cast<UnaryOp>(std::ranges::find(kUnaryNames, c.op) - kUnaryNames.begin())) {
    const int rank = x.shape.rank();
    if (c.op == "sum" && axes.rank() == 0) {
      while (axes.rank() < rank) axes.push_back(axes.rank());
    }
    if (c.op != "transpose") return;
    kernels::require(rank >= 2, "shape ", x.shape, " has fewer than two axes");
    std::swap(x.perm[rank - 1], x.perm[rank - 2]);
    x = Operand(x.stored, x.perm);
  }

  int axis() const { return static_cast<int>(axes[0]); }
  bool reduces(int64_t axis) const { return std::ranges::count(axes, axis) > 0; }

  // x's view as [outer, length, inner] around the axis.
  int64_t outer() const { return product_of(x.shape, 0, axis()); }
  int64_t length() const { return x.shape[axis()]; }
  int64_t inner() const { return product_of(x.shape, axis() + 1, x.shape.rank()); }

  /// x's shape with size 1 at the axes (`kept`), or at all the others.
  Shape kept_shape() const { return masked(true); }
  Shape reduced_shape() const { return masked(false); }

 private:
  Shape masked(bool kept) const {
    Shape shape = x.shape;
    for (int axis = 0; axis < shape.rank(); ++axis)
      shape[axis] = reduces(axis) == kept ? 1 : shape[axis];
    return shape;
  }
};

}  // namespace bench
