#include "kernels/tensor/blocks.h"
#include "kernels/tensor/layout.h"

namespace kernels {
namespace {

/// Row-major inputs, as `rows` rows each. The output is written once, in order.
void concat_rows(const std::array<const void*, 2>& inputs, const std::array<int64_t, 2>& widths,
                 int64_t rows, const View& out, const Execution& execution) {
  // Runs this long repay a call each, which aligns their stores.
  constexpr int64_t kLongRunBytes = 8192;
  const int64_t size = size_of(out.dtype);
  const int64_t width = widths[0] + widths[1];
  if (rows * width <= tensor::kMostElementsAlone && width * size < kLongRunBytes) {
    return tensor::join_rows(execution.isa, inputs, {widths[0] * size, widths[1] * size}, rows,
                             out.data, false);
  }
  const bool stream = tensor::should_stream(2.0 * rows * width * size);
  const auto source = [&](int input, int64_t row, int64_t column) {
    return tensor::advance(inputs[input], (row * widths[input] + column) * size);
  };
  parallel(tensor::threads_for_elements(rows * width, 0.012 * size, execution), [&](Team team) {
    const bool short_runs = width * size < kLongRunBytes;
    const bool by_rows = short_runs || rows >= 8 * team.size || rows % team.size == 0;
    const Range share = by_rows ? team.share(rows) : Range{0, rows};
    if (short_runs) {
      tensor::join_rows(execution.isa, {source(0, share.begin, 0), source(1, share.begin, 0)},
                        {widths[0] * size, widths[1] * size}, share.size(),
                        tensor::advance(out.data, share.begin * width * size), stream);
    }
    for (int64_t row = share.begin; row < share.end && !short_runs; ++row) {
      for (int input = 0; input < 2; ++input) {
        const Range part = by_rows ? Range{0, widths[input]} : team.share(widths[input], 64);
        tensor::copy_kernel(execution.isa, size)(
            {1,
             part.size(),
             {{source(input, row, part.begin), 0, false}},
             tensor::advance(out.data, (row * width + input * widths[0] + part.begin) * size),
             0,
             0,
             stream});
      }
    }
    if (stream) tensor::finish_streaming();
  });
}

}  // namespace

void concat(const ConstView& x, const ConstView& y, int axis, const View& out,
            Execution execution) {
  tensor::require_axis("concat", x.shape, axis);
  Shape joined = x.shape;
  if (y.shape.rank() == joined.rank()) joined[axis] = y.shape[axis];
  require(joined == y.shape, "concat: shapes ", x.shape, " and ", y.shape, " differ outside axis ",
          axis);
  require(x.dtype == y.dtype && size_of(x.dtype) > 1, "concat: x is ", name_of(x.dtype),
          " and y is ", name_of(y.dtype));
  joined[axis] += x.shape[axis];
  tensor::require_output("concat", out, joined, x.dtype);
  if (joined.elements() == 0) return;

  const tensor::Lines lines = tensor::lines_along(x.shape, axis);
  if (x.is_row_major() && y.is_row_major()) {
    return concat_rows({x.data, y.data}, {x.shape[axis] * lines.inner, y.shape[axis] * lines.inner},
                       lines.outer, out, execution.resolved());
  }
  const Shape strides = joined.row_major_strides();
  copy(x, {out.data, out.dtype, x.shape, strides}, execution);
  copy(y,
       {tensor::advance(out.data, lines.length * lines.inner * size_of(out.dtype)), out.dtype,
        y.shape, strides},
       execution);
}

}  // namespace kernels
