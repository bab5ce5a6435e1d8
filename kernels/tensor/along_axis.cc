// The public operations along an axis: their checks, and what they do about strided inputs.

#include "kernels/core/buffer.h"
#include "kernels/tensor/blocks.h"
#include "kernels/tensor/lines.h"

namespace kernels {
namespace {

using tensor::LineOperation;
using tensor::Lines;

DType compute_type(DType dtype) { return dtype == DType::f64 ? DType::f64 : DType::f32; }

/// A view as a row-major array: its own memory with the axes reordered, or else a copy.
struct Dense {
  Dense(const ConstView& x, const Execution& execution) : data(x.data), shape(x.shape) {
    for (int axis = 0; axis < x.shape.rank(); ++axis) order.push_back(axis);
    if (x.is_row_major()) return;
    if (const std::optional<Shape> found = tensor::memory_order(x)) {
      order = *found;
      shape = x.shape.permuted(order);
      return;
    }
    owned = Buffer<>(shape.elements() * size_of(x.dtype));
    copy(x, {owned.data(), x.dtype, shape}, execution);
    data = owned.data();
  }

  int position_of(int64_t axis) const {
    return static_cast<int>(std::ranges::find(order, axis) - order.begin());
  }

  const void* data;
  Shape shape;
  /// The view's axis at each of the array's.
  Shape order;
  Buffer<> owned;
};

/// Has `produce(to)` write results of `produced` type, in the dense array's order of axes, and
/// brings them to the type and order of `out`, whose shape with every axis kept is `shape`.
template <class Produce>
void deliver(const Dense& dense, const Shape& shape, DType produced, const View& out,
             const Execution& execution, const Produce& produce) {
  const View ordered = View(out.data, out.dtype, shape).permuted(dense.order);
  const bool in_order = ordered.is_row_major();
  if (in_order && produced == out.dtype) return produce(out.data);

  const int64_t count = shape.elements();
  const Buffer<> results(count * size_of(produced));
  produce(results.data());
  if (produced != out.dtype) {
    tensor::narrow_floats(execution.isa, reinterpret_cast<float*>(results.data()), count, out.dtype,
                          in_order ? out.data : results.data());
  }
  if (in_order) return;
  Shape inverse = dense.order;
  for (int axis = 0; axis < inverse.rank(); ++axis) inverse[axis] = dense.position_of(axis);
  copy(ConstView(results.data(), out.dtype, ordered.shape).permuted(inverse),
       {out.data, out.dtype, shape}, execution);
}

/// An operation that turns each line into `kept` results of type `produced`, stored as `stored`.
template <class Choose>
void along(std::string_view op, const ConstView& x, int axis, std::optional<int64_t> kept,
           DType produced, DType stored, const View& out, Execution execution,
           const Choose& choose) {
  tensor::require_floating(op, x.dtype);
  tensor::require_axis(op, x.shape, axis);
  Shape shape = x.shape;
  shape[axis] = kept.value_or(shape[axis]);
  require(shape[axis] <= x.shape[axis], op, ": axis ", axis, " of shape ", x.shape,
          " has fewer than ", shape[axis], " elements");
  tensor::require_output(op, out, shape, stored);
  execution = execution.resolved();
  const auto run = [&](const Lines& lines, const void* from, void* to) {
    tensor::for_each_line(choose(execution.isa, lines), lines, shape[axis], from, to, execution);
  };

  if (!kept && !x.is_row_major()) {
    // The output has room to put the input in order.
    copy(x, {out.data, out.dtype, shape}, execution);
    return run(tensor::lines_along(shape, axis), out.data, out.data);
  }
  if (x.is_row_major() && produced == stored)
    return run(tensor::lines_along(x.shape, axis), x.data, out.data);
  const Dense dense(x, execution);
  deliver(dense, shape, produced, out, execution, [&](void* to) {
    run(tensor::lines_along(dense.shape, dense.position_of(axis)), dense.data, to);
  });
}

/// Sums one axis, split over the threads if there are too few lines to share.
void sum_axis(const void* x, DType dtype, const Lines& lines, void* out,
              const Execution& execution) {
  const LineOperation operation = tensor::sum_lines(execution.isa, dtype);
  const int threads =
      tensor::threads_for_elements(lines.elements(), operation.nanoseconds, execution);
  if (threads == 1 || lines.outer > 1 || lines.length < 32 * threads)
    return tensor::for_each_line(operation, lines, 1, x, out, execution);

  const Execution alone{1, execution.isa};
  const int64_t row_bytes = lines.inner * operation.output_size;
  const Buffer<> partial(threads * row_bytes);
  parallel_for(threads, threads, [&](int64_t part, int /*thread*/) {
    const Range rows = share_of(lines.length, threads, part, 16);
    tensor::for_each_line(operation, {1, rows.size(), lines.inner}, 1,
                          tensor::advance(x, rows.begin * lines.inner * operation.input_size),
                          partial.data() + part * row_bytes, alone);
  });
  tensor::for_each_line(tensor::sum_lines(execution.isa, compute_type(dtype)),
                        {1, threads, lines.inner}, 1, partial.data(), out, alone);
}

/// Sums the marked axes of a row-major array, the run of neighbours with the most terms first.
void sum_marked(const void* x, DType dtype, Shape shape, unsigned marked, void* out,
                const Execution& execution) {
  Buffer<> held;
  while (true) {
    Range best{0, 0};
    Lines lines{shape.elements(), 1, 1};
    for (int first = 0, last = 0; first < shape.rank(); first = last + 1) {
      int64_t terms = 1;
      for (last = first; last < shape.rank() && ((marked >> last & 1U) != 0 || shape[last] == 1);
           ++last)
        terms *= shape[last];
      if (terms <= lines.length) continue;
      best = {first, last};
      lines = {tensor::lines_along(shape, first).outer, terms,
               tensor::lines_along(shape, last - 1).inner};
    }
    bool done = true;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axis >= best.begin && axis < best.end) shape[axis] = 1;
      done = done && ((marked >> axis & 1U) == 0 || shape[axis] == 1);
    }
    if (done) return sum_axis(x, dtype, lines, out, execution);
    Buffer<> sums(lines.count() * size_of(compute_type(dtype)));
    sum_axis(x, dtype, lines, sums.data(), execution);
    held = std::move(sums);
    x = held.data();
    dtype = compute_type(dtype);
  }
}

void sort_along(std::string_view op, const ConstView& x, int axis, std::optional<int64_t> kept,
                const View& out, Execution execution) {
  require(x.dtype == DType::f32 || x.dtype == DType::f64, op, ": x is ", name_of(x.dtype),
          " and must be f32 or f64");
  along(op, x, axis, kept, x.dtype, x.dtype, out, execution, [&](Isa isa, const Lines& lines) {
    return tensor::sort_lines(isa, x.dtype, lines, kept.value_or(lines.length), kept.has_value());
  });
}

}  // namespace

void sum(const ConstView& x, const Shape& axes, const View& out, Execution execution) {
  tensor::require_floating("sum", x.dtype);
  unsigned marked = axes.rank() == 0 ? ~0U : 0;
  for (const int64_t axis : axes) {
    tensor::require_axis("sum", x.shape, axis);
    require((marked >> axis & 1U) == 0, "sum: axis ", axis, " of shape ", x.shape,
            " is given twice");
    marked |= 1U << axis;
  }
  Shape shape = x.shape;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if ((marked >> axis & 1U) != 0) shape[axis] = 1;
  }
  tensor::require_output("sum", out, shape, x.dtype);
  if (x.shape.elements() == 0)
    return void(std::fill_n(static_cast<char*>(out.data), shape.elements() * size_of(x.dtype), 0));

  if (shape == x.shape) return copy(x, {out.data, out.dtype, shape}, execution);

  execution = execution.resolved();
  const bool all = axes.rank() == 0 || axes.rank() == x.shape.rank();
  if ((all || axes.rank() == 1) && x.dtype == compute_type(x.dtype) && x.is_row_major()) {
    return sum_axis(x.data, x.dtype,
                    all ? Lines{1, x.shape.elements(), 1}
                        : tensor::lines_along(x.shape, static_cast<int>(axes[0])),
                    out.data, execution);
  }
  const Dense dense(x, execution);
  unsigned marked_in_memory = 0;
  for (int position = 0; position < shape.rank(); ++position)
    marked_in_memory |= (marked >> dense.order[position] & 1U) << position;
  deliver(dense, shape, compute_type(x.dtype), out, execution, [&](void* to) {
    sum_marked(dense.data, x.dtype, dense.shape, marked_in_memory, to, execution);
  });
}

void argmax(const ConstView& x, int axis, const View& out, Execution execution) {
  along("argmax", x, axis, 1, DType::i64, DType::i64, out, execution,
        [&](Isa isa, const Lines& lines) {
          LineOperation operation = tensor::argmax_lines(isa, x.dtype);
          // Lanes side by side count rows in 32 bits.
          if (lines.length > INT32_MAX) operation.few_columns = INT64_MAX;
          return operation;
        });
}

void softmax(const ConstView& x, int axis, const View& out, Execution execution) {
  along("softmax", x, axis, {}, x.dtype, x.dtype, out, execution,
        [&](Isa isa, const Lines& /*lines*/) { return tensor::softmax_lines(isa, x.dtype); });
}

void logsumexp(const ConstView& x, int axis, const View& out, Execution execution) {
  along("logsumexp", x, axis, 1, compute_type(x.dtype), x.dtype, out, execution,
        [&](Isa isa, const Lines& /*lines*/) { return tensor::logsumexp_lines(isa, x.dtype); });
}

void cross_entropy(const ConstView& logits, std::span<const int64_t> targets, const View& out,
                   Execution execution) {
  require(logits.shape.rank() == 2 && logits.shape[0] == std::ssize(targets),
          "cross_entropy: logits of shape ", logits.shape, " are not [rows, classes] for ",
          targets.size(), " targets");
  tensor::require_output("cross_entropy", out, {}, logits.dtype);
  const DType wide = compute_type(logits.dtype);
  const Buffer<> log_sums(logits.shape[0] * size_of(wide));
  along("cross_entropy", logits, 1, 1, wide, wide, {log_sums.data(), wide, {logits.shape[0]}},
        execution, [&](Isa isa, const Lines& /*lines*/) {
          return tensor::logsumexp_lines(isa, logits.dtype);
        });
  visit_floating(logits.dtype, [&]<class T>(T /*zero*/) {
    double total = 0;
    for (int64_t row = 0; row < logits.shape[0]; ++row) {
      const int64_t target = targets[row];
      if (target < 0 || target >= logits.shape[1])
        refuse("cross_entropy: target ", target, " of row ", row, " is out of range for shape ",
               logits.shape);
      total +=
          reinterpret_cast<const Compute<T>*>(log_sums.data())[row] -
          static_cast<const T*>(logits.data)[row * logits.strides[0] + target * logits.strides[1]];
    }
    *static_cast<T*>(out.data) = static_cast<T>(total / logits.shape[0]);
  });
}

void cumsum(const ConstView& x, int axis, const View& out, Execution execution) {
  along("cumsum", x, axis, {}, x.dtype, x.dtype, out, execution,
        [&](Isa isa, const Lines& lines) { return tensor::cumsum_lines(isa, x.dtype, lines); });
}

void sort(const ConstView& x, int axis, const View& out, Execution execution) {
  sort_along("sort", x, axis, {}, out, execution);
}

void topk(const ConstView& x, int axis, int64_t k, const View& out, Execution execution) {
  require(k >= 0, "topk: k is ", k, " and must be 0 or more");
  sort_along("topk", x, axis, k, out, execution);
}

}  // namespace kernels
