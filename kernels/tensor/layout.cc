#include "kernels/tensor/layout.h"

#include "kernels/tensor/tensor.h"

namespace kernels {

Shape broadcast_shape(const Shape& x, const Shape& y) {
  Shape result = x.rank() > y.rank() ? x : y;
  const Shape& shorter = x.rank() > y.rank() ? y : x;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[axis + result.rank() - shorter.rank()];
    require(size == shorter[axis] || size == 1 || shorter[axis] == 1, "shapes ", x, " and ", y,
            " don't broadcast");
    if (size == 1) size = shorter[axis];
  }
  return result;
}

}  // namespace kernels

namespace kernels::tensor {
namespace {

/// An input's stride along one of the output's axes.
int64_t broadcast_stride(std::string_view op, const ConstView& input, const Shape& out, int axis) {
  const int own = axis - (out.rank() - input.shape.rank());
  if (own < 0 || input.shape[own] == 1) return 0;
  require(input.shape[own] == out[axis], op, ": shape ", input.shape, " doesn't broadcast to ",
          out);
  return input.strides[own];
}

void append(Loops& result, const Loops::Loop& loop) {
  if (result.count > 0) {
    Loops::Loop& outer = result.loops[result.count - 1];
    if (outer.out_stride == loop.out_stride * loop.size &&
        outer.strides[0] == loop.strides[0] * loop.size &&
        outer.strides[1] == loop.strides[1] * loop.size) {
      outer = {outer.size * loop.size, loop.out_stride, loop.strides};
      return;
    }
  }
  result.loops[result.count++] = loop;
}

void choose_block(Loops& result) {
  const int last = result.count - 1;
  result.row_loop = last - 1;
  // A block of a few elements is all overhead: take a longer loop from further out.
  for (int loop = last - 2; loop >= 0 && result.rows().size * result.columns().size < 256; --loop) {
    if (result.loops[loop].size > result.rows().size) result.row_loop = loop;
  }
  for (int input = Loops::kMostInputs; input-- > 0;) {
    const int64_t stride = result.columns().strides[input];
    for (int loop = 0; loop < last && stride != 0 && stride != 1; ++loop) {
      if (result.loops[loop].strides[input] == 1) result.row_loop = loop;
    }
  }
  for (int input = 0; input < Loops::kMostInputs; ++input) {
    const int64_t stride = result.columns().strides[input];
    result.access[input] = stride == 1                         ? Access::contiguous
                           : stride == 0                       ? Access::broadcast
                           : result.rows().strides[input] == 1 ? Access::transposed
                                                               : Access::strided;
  }
}

bool equal_but_for_ones(const Shape& first, const Shape& second) {
  const int64_t* other = second.begin();
  const auto skip_ones = [&] {
    while (other != second.end() && *other == 1) ++other;
  };
  for (const int64_t size : first) {
    if (size == 1) continue;
    skip_ones();
    if (other == second.end() || *other != size) return false;
    ++other;
  }
  skip_ones();
  return other == second.end();
}

}  // namespace

Loops classify(std::string_view op, const ConstView& x, const ConstView* y, const View& out) {
  for (const ConstView* input : {&x, y}) {
    if (input == nullptr) continue;
    require(input->dtype == out.dtype, op, ": an input is ", name_of(input->dtype), " and out is ",
            name_of(out.dtype));
    require(input->shape.rank() <= out.shape.rank(), op, ": shape ", input->shape,
            " doesn't broadcast to ", out.shape);
  }
  Loops result;
  for (int axis = 0; axis < out.shape.rank(); ++axis) {
    const Loops::Loop loop{out.shape[axis],
                           out.strides[axis],
                           {broadcast_stride(op, x, out.shape, axis),
                            y != nullptr ? broadcast_stride(op, *y, out.shape, axis) : 0}};
    require(loop.size >= 0, op, ": shape ", out.shape, " has a negative size");
    result.elements *= loop.size;
    if (loop.size != 1) append(result, loop);
  }
  if (result.count == 0 || result.columns().out_stride != 1)
    result.loops[result.count++] = {1, 1, {1, 1}};
  if (result.count == 1) {
    result.loops[result.count++] = result.loops[0];
    result.loops[0] = {1, 0, {0, 0}};
  }
  choose_block(result);
  return result;
}

Lines lines_along(const Shape& shape, int axis) {
  Lines lines{1, shape[axis], 1};
  for (int other = 0; other < shape.rank(); ++other) {
    if (other != axis) (other < axis ? lines.outer : lines.inner) *= shape[other];
  }
  return lines;
}

std::optional<Shape> memory_order(const ConstView& view) {
  Shape order;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    order.push_back(axis);
    for (int place = axis; place > 0 && view.strides[order[place - 1]] < view.strides[axis];
         --place) {
      std::swap(order[place - 1], order[place]);
    }
  }
  return view.permuted(order).is_row_major() ? std::optional(order) : std::nullopt;
}

void require_axis(std::string_view op, const Shape& shape, int64_t axis) {
  require(axis >= 0 && axis < shape.rank(), op, ": axis ", axis, " is out of range for shape ",
          shape);
}

void require_output(std::string_view op, const View& out, const Shape& shape, DType dtype) {
  require(out.dtype == dtype, op, ": out is ", name_of(out.dtype), " and must be ", name_of(dtype));
  require(equal_but_for_ones(out.shape, shape), op, ": out has shape ", out.shape,
          " and must have ", shape);
  require(out.is_row_major(), op, ": out must be row-major");
}

void require_floating(std::string_view op, DType dtype) {
  require(is_floating(dtype), op, ": ", name_of(dtype), " is not a floating type");
}

}  // namespace kernels::tensor
