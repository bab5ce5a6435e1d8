// Array expressions, each thread on its own part.
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "benchmarks/backends/eigen/tensor_input.h"
#include "benchmarks/backends/shared/passes.h"

namespace bench {
namespace {

using kernels::Range;

template <class T>
void evaluate(UnaryOp function, T alpha, const T* from, int64_t count, T* to) {
  const auto x = array_at(from, count);
  auto out = array_at(to, count);
  // Minima and maxima in place of selects, which older releases don't vectorise.
  const auto above = x.max(T{0});
  const auto below = x.min(T{0});
  const auto exponential_unit = [&](T outer, T scale, T inner) {
    out = outer * above + scale * ((below * inner).exp() - T{1});
  };
  switch (function) {
    case UnaryOp::exp:
      out = x.exp();
      break;
    case UnaryOp::log:
      out = x.log();
      break;
    case UnaryOp::sqrt:
      out = x.sqrt();
      break;
    case UnaryOp::relu:
      out = above;
      break;
    case UnaryOp::relu6:
      out = above.min(T{6});
      break;
    case UnaryOp::relu_squared:
      out = above.square();
      break;
    case UnaryOp::silu:
      out = x / (T{1} + (-x).exp());
      break;
    case UnaryOp::softplus:
      out = above + (T{1} + (-x.abs()).exp()).log();
      break;
    case UnaryOp::log_sigmoid:
      out = below - (T{1} + (-x.abs()).exp()).log();
      break;
    case UnaryOp::mish:
      out = x * (T{1} - T{2} / ((T{1} + x.exp()).square() + T{1}));
      break;
    case UnaryOp::selu:
      exponential_unit(kSeluScale, kSeluScale * kSeluAlpha, 1);
      break;
    case UnaryOp::elu:
      exponential_unit(1, alpha, 1);
      break;
    case UnaryOp::celu:
      exponential_unit(1, alpha, 1 / alpha);
      break;
    case UnaryOp::gelu:
      out = x * T{0.5} * (T{1} + (x * (1 / std::numbers::sqrt2_v<T>)).erf());
      break;
    case UnaryOp::leaky_relu:
    case UnaryOp::prelu:
      out = above + alpha * below;
      break;
    case UnaryOp::scalar_mul:
      out = alpha * x;
      break;
    case UnaryOp::step:
      out = (x >= T{0}).template cast<T>();
      break;
  }
}

/// 16-bit values are widened and rounded again a cache-sized piece at a time.
template <class T>
void evaluate_stored(const TensorCase& c, const T* x, int64_t count, T* out) {
  if constexpr (sizeof(T) > 2) {
    evaluate<T>(c.function, c.alpha, x, count, out);
  } else {
    constexpr int64_t kPiece = 4096;
    alignas(64) std::array<float, kPiece> wide;
    for (int64_t at = 0; at < count; at += kPiece) {
      const int64_t here = std::min(kPiece, count - at);
      widen(x + at, here, wide.data());
      evaluate<float>(c.function, c.alpha, wide.data(), here, wide.data());
      finish_rows<T>(wide.data(), nullptr, Activation::none, 1, here, out + at);
    }
  }
}

Prepared prepare_unary(const Request& request) {
  const TensorCase c(request);
  return kernels::visit_floating(c.dtype, [&]<class T>(T /*zero*/) -> Prepared {
    return {[c, ordered = in_order(c.x, c.dtype, request.settings().threads),
             count = c.x.shape.elements()](const Buffers& buffers) {
      const auto* x = static_cast<const T*>(ordered(buffers.in(0), buffers.output));
      in_parts(count, count, [&](Range part) {
        evaluate_stored(c, x + part.begin, part.size(), buffers.out<T>() + part.begin);
      });
    }};
  });
}

template <class T, class Combine>
auto binary(const TensorCase& c, const Request& request, Combine combine) {
  const Shape& shape = request.output.shape;
  const auto strides = [&](Operand operand) {
    operand.strides = operand.shape.row_major_strides();
    return operand.strides_within(shape);
  };
  const int threads = request.settings().threads;
  return [=, runs = Runs(shape, strides(c.x), strides(c.y)),
          x_in_order = in_order(c.x, c.dtype, threads),
          y_in_order = in_order(c.y, c.dtype, threads), x_fills_out = c.x.shape == shape,
          elements = shape.elements()](const Buffers& buffers) {
    const auto* x =
        static_cast<const T*>(x_in_order(buffers.in(0), x_fills_out ? buffers.output : nullptr));
    const auto* y = static_cast<const T*>(y_in_order(buffers.in(1), nullptr));
    in_parts(elements, elements, [&](Range part) {
      runs.for_each(part, [&](int64_t position, int64_t x_at, int64_t y_at, int64_t count) {
        auto out = array_at(buffers.out<T>() + position, count);
        if (runs.y_strides.back() == 0)
          return void(out = combine(array_at(x + x_at, count), y[y_at]));
        if (runs.x_strides.back() == 0)
          return void(out = combine(array_at(y + y_at, count), x[x_at]));
        out = combine(array_at(x + x_at, count), array_at(y + y_at, count));
      });
    });
  };
}

Prepared prepare_transpose(const Request& request) {
  const TensorCase c(request);
  return {[ordered = in_order(c.x, c.dtype, request.settings().threads),
           bytes = request.output.bytes()](const Buffers& buffers) {
    if (ordered(buffers.in(0), buffers.output) != buffers.output)
      std::copy_n(buffers.in<char>(0), bytes, buffers.out<char>());
  }};
}

template <class T>
auto concat(const TensorCase& c, int threads) {
  return [x_in_order = in_order(c.x, c.dtype, threads),
          y_in_order = in_order(c.y, c.dtype, threads), rows = c.outer(),
          left = c.length() * c.inner(),
          right = c.y.shape[c.axis()] * c.inner()](const Buffers& buffers) {
    const auto* x = static_cast<const T*>(x_in_order(buffers.in(0), nullptr));
    const auto* y = static_cast<const T*>(y_in_order(buffers.in(1), nullptr));
    in_parts(rows, rows * (left + right), [&](Range part) {
      for (int64_t row = part.begin; row < part.end; ++row) {
        array_at(buffers.out<T>() + row * (left + right), left) = array_at(x + row * left, left);
        array_at(buffers.out<T>() + row * (left + right) + left, right) =
            array_at(y + row * right, right);
      }
    });
  };
}

const bool kRegistered = [] {
  for (const std::string_view name : kUnaryNames)
    const Operation unary(std::string(name), why_not_tensor, prepare_unary);
  const Operation transpose("transpose", why_not_tensor, prepare_transpose);
  wide_operation("add", []<class T>(T, const TensorCase& c, const Request& request) {
    return binary<T>(c, request, std::plus());
  });
  wide_operation("mul", []<class T>(T, const TensorCase& c, const Request& request) {
    return binary<T>(c, request, std::multiplies());
  });
  wide_operation("concat", []<class T>(T, const TensorCase& c, const Request& request) {
    return concat<T>(c, request.settings().threads);
  });
  return true;
}();

}  // namespace
}  // namespace bench
