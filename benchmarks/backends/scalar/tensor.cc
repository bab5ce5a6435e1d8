#include <cmath>
#include <vector>

#include "benchmarks/backends/shared/tensor_loops.h"
#include "benchmarks/workloads/tensor_unary.h"

namespace bench {
namespace {

using kernels::Compute;
using kernels::Range;

/// Registers `make(T{}, case, request)`, which returns the run function for storage type T.
template <class Make>
Operation operation(std::string_view op, const Make& make) {
  return {std::string(op), [make](const Request& request) {
            return kernels::visit_floating(request.dtype(), [&](auto zero) {
              return Prepared{make(zero, TensorCase(request), request)};
            });
          }};
}

/// out = function(x, y), with the loops for unit and zero strides written apart so that the
/// compiler can vectorise them.
template <class T, int kInputs, class Function>
auto elementwise(const TensorCase& c, const Shape& shape, const Function& function) {
  const Runs runs(shape, c.x.strides_within(shape),
                  (kInputs == 2 ? c.y : c.x).strides_within(shape));
  return [runs, function, elements = shape.elements()](const Buffers& buffers) {
    const int64_t x_step = runs.x_strides.back();
    const int64_t y_step = runs.y_strides.back();
    in_parts(elements, elements, [&](Range part) {
      runs.for_each(part, [&](int64_t position, int64_t x_offset, int64_t y_offset, int64_t count) {
        const auto loop = [count, function, x = buffers.in<T>(0) + x_offset,
                           y = buffers.in<T>(kInputs - 1) + y_offset,
                           out = buffers.out<T>() + position](int64_t x_by, int64_t y_by)
                              __attribute__((always_inline)) {
#pragma omp simd
                                for (int64_t at = 0; at < count; ++at)
                                  out[at] = static_cast<T>(function(x[at * x_by], y[at * y_by]));
                              };
        if (x_step == 1 && y_step == 1) return loop(1, 1);
        if (kInputs == 2 && x_step == 1 && y_step == 0) return loop(1, 0);
        for (int64_t at = 0; at < count; ++at) {
          buffers.out<T>()[position + at] =
              static_cast<T>(function(buffers.in<T>(0)[x_offset + at * x_step],
                                      buffers.in<T>(kInputs - 1)[y_offset + at * y_step]));
        }
      });
    });
  };
}

/// A strided line of an array.
template <class T>
struct Line {
  T* first;
  int64_t stride;

  T& operator[](int64_t at) const { return first[at * stride]; }
};

/// Calls `make_body()` on each thread, and its result on each line of x and of the output.
template <class T, class Out, class MakeBody>
auto by_line(const TensorCase& c, int64_t kept, const MakeBody& make_body) {
  Shape out_shape = c.x.shape;
  out_shape[c.axis()] = kept;
  const Shape out_strides = out_shape.row_major_strides();
  return [=, runs = Runs(c.kept_shape(), c.x.strides, out_strides)](const Buffers& buffers) {
    in_parts(runs.shape.elements(), c.x.shape.elements(), [&](Range part) {
      auto body = make_body();
      runs.for_each(part, [&](int64_t /*position*/, int64_t x, int64_t out, int64_t count) {
        for (int64_t at = 0; at < count; ++at) {
          body(Line<const T>{buffers.in<T>(0) + x + at * runs.x_strides.back(),
                             c.x.strides[c.axis()]},
               Line<Out>{buffers.out<Out>() + out + at * runs.y_strides.back(),
                         out_strides[c.axis()]});
        }
      });
    });
  };
}

template <class T>
Compute<T> greatest_of(Line<const T> x, int64_t length) {
  Compute<T> greatest = -INFINITY;
  for (int64_t at = 0; at < length; ++at) greatest = std::max<Compute<T>>(greatest, x[at]);
  return greatest;
}

template <class T>
Compute<T> log_sum(Line<const T> x, int64_t length) {
  const Compute<T> greatest = greatest_of(x, length);
  const Compute<T> shift = std::isfinite(greatest) ? greatest : 0;
  double total = 0;
  for (int64_t at = 0; at < length; ++at) total += std::exp(x[at] - shift);
  return shift + std::log(total);
}

/// Walks x in memory order, adding each element to its total.
template <class T>
auto sum(const TensorCase& c) {
  Shape out_strides = c.x.stored;
  const Shape kept_strides = c.kept_shape().row_major_strides();
  for (int axis = 0; axis < c.x.shape.rank(); ++axis)
    out_strides[static_cast<int>(c.x.perm[axis])] = c.reduces(axis) ? 0 : kept_strides[axis];
  return [runs = Runs(c.x.stored, c.x.stored.row_major_strides(), out_strides),
          totals = std::vector<double>(c.kept_shape().elements())](const Buffers& buffers) mutable {
    std::ranges::fill(totals, 0);
    const int64_t step = runs.y_strides.back();
    // Threads can share the outermost axis only if it is kept.
    const int64_t parts = runs.y_strides[0] != 0 ? runs.shape[0] : 1;
    const int64_t each = runs.shape.elements() / parts;
    in_parts(parts, parts * each, [&](Range part) {
      runs.for_each({part.begin * each, part.end * each},
                    [&](int64_t position, int64_t /*x*/, int64_t out, int64_t count) {
                      const T* x = buffers.in<T>(0) + position;
                      double total = 0;
                      for (int64_t at = 0; at < count; ++at)
                        (step == 0 ? total : totals[out + at * step]) += x[at];
                      totals[out] += total;
                    });
    });
    std::ranges::transform(totals, buffers.out<T>(),
                           [](double total) { return static_cast<T>(total); });
  };
}

template <class T>
auto concat(const TensorCase& c, const Shape& joined) {
  const Shape strides = joined.row_major_strides();
  return [parts = std::array{Runs(c.x.shape, c.x.strides, strides),
                             Runs(c.y.shape, c.y.strides, strides)},
          y_start = c.length() * c.inner()](const Buffers& buffers) {
    for (int input = 0; input < 2; ++input) {
      const Runs& runs = parts[input];
      in_parts(runs.shape.elements(), runs.shape.elements(), [&](Range part) {
        runs.for_each(part, [&](int64_t /*position*/, int64_t from, int64_t to, int64_t count) {
          const Line<const T> source{buffers.in<T>(input) + from, runs.x_strides.back()};
          const Line<T> target{buffers.out<T>() + to + input * y_start, runs.y_strides.back()};
          if (source.stride == 1 && target.stride == 1)
            return void(std::copy_n(source.first, count, target.first));
          for (int64_t at = 0; at < count; ++at) target[at] = source[at];
        });
      });
    }
  };
}

/// NaNs are set aside first, so that the sort compares with a plain `<`.
template <class T>
auto sort(const TensorCase& c, bool top) {
  const int64_t length = c.length();
  return by_line<T, T>(c, top ? c.k : length, [=] {
    return [=, line = std::vector<Compute<T>>(length)](Line<const T> x, Line<T> out) mutable {
      for (int64_t at = 0; at < length; ++at) line[at] = x[at];
      const auto border = std::partition(line.begin(), line.end(),
                                         [=](auto value) { return std::isnan(value) == top; });
      if (!top) std::sort(line.begin(), border);
      if (top && border < line.begin() + c.k)
        std::partial_sort(border, line.begin() + c.k, line.end(), std::greater());
      for (int64_t at = 0; at < (top ? c.k : length); ++at) out[at] = static_cast<T>(line[at]);
    };
  });
}

template <size_t... kFunction>
void add_unary(std::index_sequence<kFunction...> /*all*/) {
  (operation(kUnaryNames[kFunction],
             []<class T>(T, const TensorCase& c, const Request&) {
               return elementwise<T, 1>(
                   c, c.x.shape, [alpha = static_cast<Compute<T>>(c.alpha)](Compute<T> x, T) {
                     return unary_value(static_cast<UnaryOp>(kFunction), x, alpha);
                   });
             }),
   ...);
}

const bool kRegistered = [] {
  add_unary(std::make_index_sequence<kUnaryNames.size()>());
  operation("add", []<class T>(T, const TensorCase& c, const Request& request) {
    return elementwise<T, 2>(c, request.output.shape, std::plus<Compute<T>>());
  });
  operation("mul", []<class T>(T, const TensorCase& c, const Request& request) {
    return elementwise<T, 2>(c, request.output.shape, std::multiplies<Compute<T>>());
  });
  operation("transpose", []<class T>(T, const TensorCase& c, const Request&) {
    return elementwise<T, 1>(c, c.x.shape, [](T x, T) { return x; });
  });
  operation("concat", []<class T>(T, const TensorCase& c, const Request& request) {
    return concat<T>(c, request.output.shape);
  });
  operation("sum", []<class T>(T, const TensorCase& c, const Request&) { return sum<T>(c); });
  operation("sort",
            []<class T>(T, const TensorCase& c, const Request&) { return sort<T>(c, false); });
  operation("topk",
            []<class T>(T, const TensorCase& c, const Request&) { return sort<T>(c, true); });
  operation("argmax", []<class T>(T, const TensorCase& c, const Request&) {
    return by_line<T, int64_t>(c, 1, [length = c.length()] {
      return [=](Line<const T> x, Line<int64_t> out) {
        int64_t best = 0;
        Compute<T> greatest = x[0];
        for (int64_t at = 1; at < length && !std::isnan(greatest); ++at) {
          if (!(x[at] <= greatest)) greatest = x[best = at];
        }
        out[0] = best;
      };
    });
  });
  operation("cumsum", []<class T>(T, const TensorCase& c, const Request&) {
    return by_line<T, T>(c, c.length(), [length = c.length()] {
      return [=](Line<const T> x, Line<T> out) {
        double total = 0;
        for (int64_t at = 0; at < length; ++at) out[at] = static_cast<T>(total += x[at]);
      };
    });
  });
  operation("softmax", []<class T>(T, const TensorCase& c, const Request&) {
    return by_line<T, T>(c, c.length(), [length = c.length()] {
      return [=, weights = std::vector<Compute<T>>(length)](Line<const T> x, Line<T> out) mutable {
        const Compute<T> greatest = greatest_of(x, length);
        double total = 0;
        for (int64_t at = 0; at < length; ++at) total += weights[at] = std::exp(x[at] - greatest);
        const auto scale = static_cast<Compute<T>>(1 / total);
        for (int64_t at = 0; at < length; ++at) out[at] = static_cast<T>(weights[at] * scale);
      };
    });
  });
  operation("logsumexp", []<class T>(T, const TensorCase& c, const Request&) {
    return by_line<T, T>(c, 1, [length = c.length()] {
      return [=](Line<const T> x, Line<T> out) { out[0] = static_cast<T>(log_sum(x, length)); };
    });
  });
  operation("cross_entropy", []<class T>(T, const TensorCase& c, const Request&) {
    return [c, rows = c.outer()](const Buffers& buffers) {
      double total = 0;
#pragma omp parallel for reduction(+ : total) if (rows * c.length() >= 32768)
      for (int64_t row = 0; row < rows; ++row) {
        const Line<const T> x{buffers.in<T>(0) + row * c.x.strides[0], c.x.strides[1]};
        total += log_sum(x, c.length()) - x[buffers.in<int64_t>(1)[row]];
      }
      *buffers.out<T>() = static_cast<T>(total / rows);
    };
  });
  return true;
}();

}  // namespace
}  // namespace bench
