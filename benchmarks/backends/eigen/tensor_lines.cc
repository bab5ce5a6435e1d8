// Operations along an axis: array reductions on contiguous lines, and whole rows at a time on
// lines that lie side by side, which is far faster than Eigen's strided partial reductions.
#include <numeric>

#include "benchmarks/backends/eigen/tensor_input.h"

namespace bench {
namespace {

using kernels::Range;

template <class T>
using Array = Eigen::Array<T, Eigen::Dynamic, 1>;

/// `width` lines side by side, in a [length, inner] slab.
template <class T>
struct Strip {
  const T* x;
  int64_t length, inner, width;

  auto row(int64_t at) const { return array_at(x + at * inner, width); }

  Array<T> greatest() const {
    Array<T> result = row(0);
    for (int64_t at = 1; at < length; ++at) result = result.max(row(at));
    return result;
  }
};

/// Calls `on_line(array, out)` for contiguous lines and `on_strip(strip, out)` for the others.
template <class T, class Out, class OnLine, class OnStrip>
void for_lines(const T* x, int64_t outer, int64_t length, int64_t inner, int64_t kept, Out* out,
               const OnLine& on_line, const OnStrip& on_strip) {
  const bool by_columns = inner >= 64 && outer < 8 && outer % omp_get_max_threads() != 0;
  in_parts(by_columns ? inner : outer, outer * length * inner, [&](Range part) {
    const Range slabs = by_columns ? Range{0, outer} : part;
    const Range columns = by_columns ? part : Range{0, inner};
    for (int64_t slab = slabs.begin; slab < slabs.end; ++slab) {
      if (inner == 1) {
        on_line(array_at(x + slab * length, length), out + slab * kept);
      } else {
        on_strip(Strip<T>{x + slab * length * inner + columns.begin, length, inner, columns.size()},
                 out + slab * kept * inner + columns.begin);
      }
    }
  });
}

template <class T, class Out = T, class OnLine, class OnStrip>
auto along(const TensorCase& c, const Request& request, int64_t kept, OnLine on_line,
           OnStrip on_strip) {
  return [=, ordered = in_order(c.x, c.dtype, request.settings().threads), outer = c.outer(),
          inner = c.inner()](const Buffers& buffers) {
    for_lines(static_cast<const T*>(ordered(buffers.in(0), nullptr)), outer, c.length(), inner,
              kept, buffers.out<Out>(), on_line, on_strip);
  };
}

template <class T>
void sum_axis(const T* x, int64_t outer, int64_t length, int64_t inner, T* out) {
  for_lines(
      x, outer, length, inner, 1, out, [](const auto& line, T* to) { *to = line.sum(); },
      [](const Strip<T>& strip, T* to) {
        auto totals = array_at(to, strip.width) = strip.row(0);
        for (int64_t at = 1; at < strip.length; ++at) totals += strip.row(at);
      });
}

/// Sums the stored array, a run of neighbouring axes at a time, and then puts the result in order.
template <class T>
auto sum(const TensorCase& c, int threads) {
  Shape shape = c.x.stored;
  std::vector<std::array<int64_t, 3>> passes;
  const auto reduced = [&](int axis) {
    return c.reduces(std::ranges::find(c.x.perm, axis) - c.x.perm.begin());
  };
  for (int last = shape.rank(), first = last; last > 0; last = first - 1) {
    for (first = last; first > 0 && reduced(first - 1);) --first;
    if (first == last) continue;
    passes.push_back({product_of(shape, 0, first), product_of(shape, first, last),
                      product_of(shape, last, shape.rank())});
    for (int axis = first; axis < last; ++axis) shape[axis] = 1;
  }
  const Operand result(shape, c.x.perm);
  std::vector<Array<T>> partial;
  partial.reserve(passes.size());
  for (const auto& [outer, length, inner] : passes) partial.emplace_back(outer * inner);
  return [passes, partial, ordered = in_order(result, c.dtype, threads),
          permuted = result.is_permuted()](const Buffers& buffers) mutable {
    const T* x = buffers.in<T>(0);
    for (size_t pass = 0; pass < passes.size(); ++pass) {
      T* to = pass + 1 == passes.size() && !permuted ? buffers.out<T>() : partial[pass].data();
      sum_axis(std::exchange(x, to), passes[pass][0], passes[pass][1], passes[pass][2], to);
    }
    ordered(x, buffers.output);
  };
}

/// In pieces, because a sum of millions of positive terms in f32 drifts.
template <class Terms>
double total_of(const Terms& terms) {
  constexpr int64_t kPiece = 1 << 16;
  double total = 0;
  for (int64_t at = 0; at < terms.size(); at += kPiece)
    total += terms.segment(at, std::min<int64_t>(kPiece, terms.size() - at)).sum();
  return total;
}

template <class T>
void log_sums(const T* x, int64_t outer, int64_t length, int64_t inner, T* out) {
  for_lines(
      x, outer, length, inner, 1, out,
      [](const auto& line, T* to) {
        const T greatest = line.maxCoeff();
        *to = greatest + std::log(static_cast<T>(total_of((line - greatest).exp())));
      },
      [](const Strip<T>& strip, T* to) {
        const Array<T> greatest = strip.greatest();
        auto totals = array_at(to, strip.width).setZero();
        for (int64_t at = 0; at < strip.length; ++at) totals += (strip.row(at) - greatest).exp();
        totals = greatest + totals.log();
      });
}

template <class T>
auto softmax(const TensorCase& c, const Request& request) {
  return along<T>(
      c, request, c.length(),
      [](const auto& line, T* to) {
        auto weights = array_at(to, line.size()) = (line - line.maxCoeff()).exp();
        weights *= 1 / static_cast<T>(total_of(weights));
      },
      [](const Strip<T>& strip, T* to) {
        const Array<T> greatest = strip.greatest();
        Array<T> totals = Array<T>::Zero(strip.width);
        for (int64_t at = 0; at < strip.length; ++at)
          totals += array_at(to + at * strip.inner, strip.width) = (strip.row(at) - greatest).exp();
        totals = totals.inverse();
        for (int64_t at = 0; at < strip.length; ++at)
          array_at(to + at * strip.inner, strip.width) *= totals;
      });
}

template <class T>
auto argmax(const TensorCase& c, const Request& request) {
  return along<T, int64_t>(
      c, request, 1,
      [](const auto& line, int64_t* to) { line.template maxCoeff<Eigen::PropagateNaN>(to); },
      [](const Strip<T>& strip, int64_t* to) {
        using Index = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
        Array<T> greatest = strip.row(0);
        Array<Index> places = Array<Index>::Zero(strip.width);
        for (Index at = 1; at < strip.length; ++at) {
          places = (strip.row(at) > greatest).select(at, places);
          greatest = greatest.max(strip.row(at));
        }
        array_at(to, strip.width) = places.template cast<int64_t>();
      });
}

template <class T>
auto cumsum(const TensorCase& c, const Request& request) {
  // The Tensor module's scan along a contiguous line is this very loop.
  return along<T>(
      c, request, c.length(),
      [](const auto& line, T* to) { std::partial_sum(line.data(), line.data() + line.size(), to); },
      [](const Strip<T>& strip, T* to) {
        array_at(to, strip.width) = strip.row(0);
        for (int64_t at = 1; at < strip.length; ++at, to += strip.inner)
          array_at(to + strip.inner, strip.width) = array_at(to, strip.width) + strip.row(at);
      });
}

template <class T>
auto cross_entropy(const TensorCase& c) {
  return [c, rows = c.outer(), by_columns = c.x.is_permuted(),
          losses = Array<T>(c.outer())](const Buffers& buffers) mutable {
    const T* x = buffers.in<T>(0);
    log_sums(x, by_columns ? 1 : rows, c.length(), by_columns ? rows : 1, losses.data());
    for (int64_t row = 0; row < rows; ++row)
      losses[row] -= x[row * c.x.strides[0] + buffers.in<int64_t>(1)[row] * c.x.strides[1]];
    *buffers.out<T>() = losses.mean();
  };
}

const bool kRegistered = [] {
  wide_operation("sum", []<class T>(T, const TensorCase& c, const Request& request) {
    return sum<T>(c, request.settings().threads);
  });
  wide_operation("argmax", []<class T>(T, const TensorCase& c, const Request& request) {
    return argmax<T>(c, request);
  });
  wide_operation("softmax", []<class T>(T, const TensorCase& c, const Request& request) {
    return softmax<T>(c, request);
  });
  wide_operation("cumsum", []<class T>(T, const TensorCase& c, const Request& request) {
    return cumsum<T>(c, request);
  });
  wide_operation("cross_entropy", []<class T>(T, const TensorCase& c, const Request&) {
    return cross_entropy<T>(c);
  });
  wide_operation("logsumexp", []<class T>(T, const TensorCase& c, const Request& request) {
    return
        [c, ordered = in_order(c.x, c.dtype, request.settings().threads)](const Buffers& buffers) {
          log_sums(static_cast<const T*>(ordered(buffers.in(0), nullptr)), c.outer(), c.length(),
                   c.inner(), buffers.out<T>());
        };
  });
  return true;
}();

}  // namespace
}  // namespace bench
