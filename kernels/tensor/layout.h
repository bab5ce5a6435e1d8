// Shapes, strides and axes, classified once into the few cases that every device's loops serve.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "kernels/core/view.h"

namespace kernels::tensor {

/// How an operand moves along the innermost loop.
enum class Access {
  contiguous,
  broadcast,
  /// Contiguous along `Loops::row_loop` instead.
  transposed,
  strided,
};

/// The loops of an elementwise operation, outermost first, with axes of size 1 dropped and
/// neighbours merged. There are at least two, and the output is contiguous along the last.
struct Loops {
  static constexpr int kMostLoops = kMaxRank + 1;
  static constexpr int kMostInputs = 2;

  struct Loop {
    int64_t size;
    int64_t out_stride;
    std::array<int64_t, kMostInputs> strides;
  };

  std::array<Loop, kMostLoops> loops;
  int count = 0;
  /// The loop that forms a two-dimensional block with the last.
  int row_loop = 0;
  std::array<Access, kMostInputs> access{};
  int64_t elements = 1;

  const Loop& rows() const { return loops[row_loop]; }
  const Loop& columns() const { return loops[count - 1]; }
};

/// `y` may be null. Refuses, in the name of `op`, inputs that don't broadcast to the output.
Loops classify(std::string_view op, const ConstView& x, const ConstView* y, const View& out);

/// A row-major array as [outer, length, inner]: lines of `length` elements, `inner` apart.
struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;

  int64_t count() const { return outer * inner; }
  int64_t elements() const { return count() * length; }
};

Lines lines_along(const Shape& shape, int axis);

/// The permutation of its axes that makes a view row-major, if it covers its memory without gaps.
std::optional<Shape> memory_order(const ConstView& view);

void require_axis(std::string_view op, const Shape& shape, int64_t axis);

/// Refuses an output that is not row-major, of this type and, axes of size 1 aside, of this shape.
void require_output(std::string_view op, const View& out, const Shape& shape, DType dtype);

void require_floating(std::string_view op, DType dtype);

}  // namespace kernels::tensor
