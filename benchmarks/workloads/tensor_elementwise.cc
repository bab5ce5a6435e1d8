// The tensor operations whose every output element comes from one element of each input.

#include <cmath>
#include <format>
#include <list>
#include <numbers>

#include "benchmarks/workloads/tensor_keys.h"
#include "benchmarks/workloads/tensor_unary.h"

namespace bench {
namespace {

/// Builds the reference from `element(position)`, which gives a value and its error before
/// rounding.
template <class Element>
Expected each_element(const Shape& shape, DType dtype, Random& random, const Element& element) {
  // An element costs about as much as a hundred multiply-adds, in divisions and long double.
  Expected expected{.positions = positions_to_check(shape, 100, random)};
  for (const int64_t position : expected.positions) {
    const auto [value, error] = element(position);
    expected.values.push_back(value);
    expected.bounds.push_back(error < 0 ? 0 : bound_after_rounding(value, error, dtype));
  }
  return expected;
}

/// The error of a value that is only moved or selected.
constexpr double kExact = -1;

double read(const Tensor& tensor, const Operand& view, int64_t position) {
  return tensor[offset_of(position, view.shape, view.strides)];
}

Signature unary_signature(const Case& keys) {
  const TensorCase c(keys);
  kernels::require(keys.op != "celu" || c.alpha != 0, "alpha must not be 0");
  return {{{"x", c.dtype, c.x.stored}},
          {"out", c.dtype, c.x.shape},
          keys.op == "transpose" ? 0.0 : c.x.shape.elements()};
}

/// Libraries differ by a few ULP, and several form e^x − 1 or log(1 + e^x) directly, which is off
/// by a few ULP of 1 however small the result.
double unary_error(const TensorCase& c, double x, double value) {
  const double u = accumulator_roundoff(c.dtype);
  switch (c.function) {
    case UnaryOp::relu:
    case UnaryOp::relu6:
    case UnaryOp::step:
      return kExact;
    case UnaryOp::relu_squared:
    case UnaryOp::leaky_relu:
    case UnaryOp::prelu:
    case UnaryOp::scalar_mul:
      return 2 * u * std::abs(value);
    case UnaryOp::sqrt:
      return 6 * u * std::abs(value);
    case UnaryOp::exp:
      return (12 + std::abs(x)) * u * std::abs(value);
    case UnaryOp::log:
      // Table-driven logarithms, oneDNN's among them, are off by up to 60 u whatever the result.
      return 12 * u * (std::abs(value) + 6);
    default:
      return 12 * u * (std::abs(value) + std::max({1.0, std::abs(x), std::abs(c.alpha)}));
  }
}

Expected unary_reference(const Case& keys, const Tensors& inputs, Random& random) {
  const TensorCase c(keys);
  return each_element(c.x.shape, c.dtype, random, [&](int64_t position) -> Bounded {
    const double x = read(inputs[0], c.x, position);
    const auto value = static_cast<double>(unary_value<long double>(c.function, x, c.alpha));
    return {value, unary_error(c, x, value)};
  });
}

Workload unary_workload(UnaryOp function) {
  const bool positive = function == UnaryOp::log || function == UnaryOp::sqrt;
  const char* alpha = function == UnaryOp::leaky_relu                         ? "0.01"
                      : function == UnaryOp::prelu                            ? "0.25"
                      : function == UnaryOp::scalar_mul                       ? "0.5"
                      : function == UnaryOp::elu || function == UnaryOp::celu ? "1"
                                                                              : nullptr;
  return {.op = std::string(kUnaryNames[static_cast<size_t>(function)]),
          .family = "tensor",
          .summary =
              function == UnaryOp::step ? "1 where x >= 0, else 0" : "elementwise, as in PyTorch",
          .keys = tensor_keys(alpha != nullptr ? std::vector{Key::real("alpha").otherwise(alpha)}
                                               : std::vector<Key>()),
          .signature = unary_signature,
          .fill = [=](const Case& /*keys*/, Tensors& inputs,
                      Random& random) { inputs[0].fill_uniform(random, positive ? 1e-3 : -8, 8); },
          .reference = unary_reference,
          .draw =
              [=](Random& random) {
                std::string text = draw_operand(random, draw_shape(random));
                if (alpha != nullptr && random.chance(0.5))
                  text += std::format("alpha:{:.2f}/", random.uniform(0.1, 2));
                return text + draw_dtype(random);
              }};
}

const std::list<Registration> kUnary = [] {
  std::list<Registration> all;
  for (size_t function = 0; function < kUnaryNames.size(); ++function)
    all.emplace_back(unary_workload(static_cast<UnaryOp>(function)));
  return all;
}();

const Registration kTranspose({
    .op = "transpose",
    .family = "tensor",
    .summary = "the last two axes exchanged, materialised",
    .keys = tensor_keys(),
    .signature = unary_signature,
    .reference =
        [](const Case& keys, const Tensors& inputs, Random& random) {
          const TensorCase c(keys);
          return each_element(c.x.shape, c.dtype, random, [&](int64_t position) {
            return Bounded{read(inputs[0], c.x, position), kExact};
          });
        },
    .draw =
        [](Random& random) {
          const std::string operand = draw_operand(random, draw_shape(random, 2));
          return operand + draw_dtype(random);
        },
});

Shape broadcast(const TensorCase& c) {
  const int rank = std::max(c.x.shape.rank(), c.y.shape.rank());
  Shape result;
  for (int back = rank; back > 0; --back) {
    const auto size = [&](const Shape& shape) {
      return back > shape.rank() ? 1 : shape[shape.rank() - back];
    };
    const auto [small, large] = std::minmax({size(c.x.shape), size(c.y.shape)});
    kernels::require(small == large || small == 1, "shapes ", c.x.shape, " and ", c.y.shape,
                     " don't broadcast");
    product({result.elements(), large});
    result.push_back(large);
  }
  return result;
}

Workload binary_workload(const std::string& op) {
  return {.op = op,
          .family = "tensor",
          .summary = "elementwise, with NumPy's broadcasting",
          .keys = tensor_keys(second_operand_keys()),
          .signature = [](const Case& keys) -> Signature {
            const TensorCase c(keys);
            const Shape shape = broadcast(c);
            return {{{"x", c.dtype, c.x.stored}, {"y", c.dtype, c.y.stored}},
                    {"out", c.dtype, shape},
                    1.0 * shape.elements()};
          },
          .reference =
              [adds = op == "add"](const Case& keys, const Tensors& inputs, Random& random) {
                const TensorCase c(keys);
                const Shape shape = broadcast(c);
                const Shape x_strides = c.x.strides_within(shape);
                const Shape y_strides = c.y.strides_within(shape);
                return each_element(shape, c.dtype, random, [&](int64_t position) {
                  const double x = inputs[0][offset_of(position, shape, x_strides)];
                  const double y = inputs[1][offset_of(position, shape, y_strides)];
                  const double value = adds ? x + y : x * y;
                  return Bounded{value, accumulator_roundoff(c.dtype) * std::abs(value)};
                });
              },
          .draw =
              [](Random& random) {
                std::array shapes = {draw_shape(random), Shape()};
                shapes[1] = shapes[0];
                for (int axis = 0, broadcasts = random.chance(0.5) ? shapes[0].rank() : 0;
                     axis < broadcasts; ++axis) {
                  if (random.chance(0.5)) shapes[random.chance(0.85) ? 1 : 0][axis] = 1;
                }
                std::string text = draw_operand(random, shapes[0]);
                text += draw_operand(random, shapes[1], "_b");
                return text + draw_dtype(random);
              }};
}

const Registration kAdd(binary_workload("add"));
const Registration kMul(binary_workload("mul"));

Shape joined(const TensorCase& c) {
  require_axes(c);
  Shape shape = c.x.shape;
  if (shape.rank() == c.y.shape.rank()) shape[c.axis()] = c.y.shape[c.axis()];
  kernels::require(shape == c.y.shape, "shapes ", c.x.shape, " and ", c.y.shape,
                   " differ outside axis ", c.axis());
  shape[c.axis()] += c.length();
  return shape;
}

const Registration kConcat({
    .op = "concat",
    .family = "tensor",
    .summary = "x, then y, along an axis",
    .keys = tensor_keys({second_operand_keys()[0], second_operand_keys()[1], axis_key()}),
    .signature = [](const Case& keys) -> Signature {
      const TensorCase c(keys);
      return {{{"x", c.dtype, c.x.stored}, {"y", c.dtype, c.y.stored}},
              {"out", c.dtype, joined(c)}};
    },
    .reference =
        [](const Case& keys, const Tensors& inputs, Random& random) {
          const TensorCase c(keys);
          const int64_t x_run = c.length() * c.inner();
          const int64_t y_run = c.y.shape[c.axis()] * c.inner();
          return each_element(joined(c), c.dtype, random, [&](int64_t position) {
            const auto [run, at] = std::div(position, x_run + y_run);
            return Bounded{at < x_run ? read(inputs[0], c.x, run * x_run + at)
                                      : read(inputs[1], c.y, run * y_run + at - x_run),
                           kExact};
          });
        },
    .draw =
        [](Random& random) {
          Shape shape = draw_shape(random);
          const auto axis = static_cast<int>(random.between(0, shape.rank() - 1));
          std::string text = draw_operand(random, shape);
          shape[axis] = random.size(1, 2 * shape[axis]);
          text += draw_operand(random, shape, "_b");
          return std::format("{}axis:{}/{}", text, axis, draw_dtype(random));
        },
});

}  // namespace
}  // namespace bench
