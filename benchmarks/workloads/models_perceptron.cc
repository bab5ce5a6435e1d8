
#include <cmath>
#include <format>

#include "benchmarks/api/workload.h"
#include "benchmarks/workloads/models.h"

namespace bench {
namespace {

template <class Real>
struct Matrix {
  int64_t rows, columns;
  std::vector<Real> values;

  Matrix(int64_t height, int64_t width) : rows(height), columns(width), values(height * width) {}
  explicit Matrix(const Tensor& tensor)
      : rows(tensor.shape()[0]),
        columns(tensor.shape()[1]),
        values(tensor.data<float>(), tensor.data<float>() + tensor.size()) {}

  Real* operator[](int64_t row) { return &values[row * columns]; }
  const Real* operator[](int64_t row) const { return &values[row * columns]; }

  Matrix transposed() const {
    Matrix result(columns, rows);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        result[column][row] = (*this)[row][column];
    }
    return result;
  }

  template <class Function>
  Matrix mapped(const Function& function) const {
    Matrix result = *this;
    for (Real& value : result.values) value = function(value);
    return result;
  }

  Matrix operator*(const Matrix& right) const {
    Matrix result(rows, right.columns);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t p = 0; p < columns; ++p) {
        const Real factor = (*this)[row][p];
        if (factor == 0) continue;
        std::transform(right[p], right[p] + right.columns, result[row], result[row],
                       [factor](Real term, Real sum) { return sum + factor * term; });
      }
    }
    return result;
  }

  void add(Real factor, const Matrix& other) {
    for (size_t index = 0; index < values.size(); ++index)
      values[index] += factor * other.values[index];
  }
};

constexpr auto kRectify = [](auto value) { return value < 0 ? 0 : value; };

Signature signature(const Case& keys) {
  const PerceptronCase c(keys);
  const bool infers = c.steps == 0;
  const double first = 2.0 * c.batch * c.inputs * c.hidden;
  const double second = 2.0 * c.batch * c.hidden * c.outputs;
  Signature result{{{"x", DType::f32, {c.batch, c.inputs}},
                    {"w1", DType::f32, {c.inputs, c.hidden}, infers},
                    {"w2", DType::f32, {c.hidden, c.outputs}, infers}},
                   {"out", DType::f32, infers ? Shape{c.batch, c.outputs} : Shape{c.steps}},
                   infers ? first + second : c.steps * (2 * first + 3 * second)};
  if (!infers) result.inputs.push_back({"target", DType::f32, {c.batch, c.outputs}});
  kernels::require(product({c.batch, c.hidden}) < int64_t{1} << 31,
                   "batch x hidden is limited to 2^31");
  return result;
}

void fill(const Case& /*keys*/, Tensors& inputs, Random& random) {
  for (Tensor& input : inputs) {
    const double limit = input.spec().name.starts_with('w') ? 0.05 : 0.5;
    input.fill_uniform(random, -limit, limit);
  }
}

Expected infer(const Case& keys, const Tensors& inputs, Random& /*random*/) {
  const PerceptronCase c(keys);
  const Matrix<double> x(inputs[0]);
  const Matrix<double> w1(inputs[1]);
  const Matrix<double> w2(inputs[2]);
  const auto magnitude = [](double value) { return std::abs(value); };
  const auto square = [](double value) { return value * value; };
  const Matrix<double> hidden = (x * w1).mapped(kRectify);
  // The hidden units' errors are independent, so they add as squares.
  const Matrix<double> inherited =
      (x.mapped(magnitude) * w1.mapped(magnitude)).mapped([&](double sum) {
        return square(sum_bound(c.inputs, sum, DType::f32));
      }) *
      w2.mapped(square);
  const Matrix<double> magnitudes = hidden * w2.mapped(magnitude);
  Expected expected{.values = (hidden * w2).values};
  for (size_t index = 0; index < expected.values.size(); ++index) {
    const double error = std::sqrt(inherited.values[index]) +
                         sum_bound(c.hidden, magnitudes.values[index], DType::f32);
    expected.bounds.push_back(bound_after_rounding(expected.values[index], error, DType::f32));
  }
  return expected;
}

template <class Real>
std::vector<double> losses(const PerceptronCase& c, const Tensors& inputs) {
  const Matrix<Real> x(inputs[0]);
  const Matrix<Real> target(inputs[3]);
  Matrix<Real> w1(inputs[1]);
  Matrix<Real> w2(inputs[2]);
  std::vector<double> result(c.steps);
  for (double& loss : result) {
    const Matrix<Real> hidden = (x * w1).mapped(kRectify);
    Matrix<Real> error = hidden * w2;
    error.add(-1, target);
    for (const double value : error.values) loss += value * value;
    Matrix<Real> back = error * w2.transposed();
    for (size_t index = 0; index < back.values.size(); ++index)
      back.values[index] *= hidden.values[index] > 0 ? 1 : 0;
    w2.add(-2 * PerceptronCase::kLearningRate, hidden.transposed() * error);
    w1.add(-2 * PerceptronCase::kLearningRate, (back.transposed() * x).transposed());
  }
  return result;
}

/// How fast rounding errors grow depends on how near training is to instability, so the same steps
/// are also taken in f32, and a back end may drift a multiple of what they have by then.
Expected train(const Case& keys, const Tensors& inputs, Random& /*random*/) {
  const PerceptronCase c(keys);
  Expected expected{.values = losses<double>(c, inputs)};
  const std::vector<double> rounded = losses<float>(c, inputs);
  const double first_step = 4 * sum_bound(c.batch * c.outputs + c.inputs + c.hidden, 1, DType::f32);
  double drift = 0;
  for (int64_t step = 0; step < c.steps; ++step) {
    const double loss = expected.values[step];
    kernels::require(std::isfinite(rounded[step]), "training diverges at step ", step,
                     "; use a smaller batch or model");
    drift = std::max(drift, std::abs(rounded[step] - loss) / loss);
    // A unit within rounding of 0 may be on for one back end and off for another, which changes
    // one sample's gradient for one unit. The chance of it grows with every step.
    const double flips = step * std::min(1e-5, 4.0 / (c.batch * c.hidden));
    expected.bounds.push_back(loss * (first_step + flips + 30 * drift));
  }
  return expected;
}

std::string draw(Random& random, int64_t widest, int64_t largest_batch) {
  const std::array sizes = {random.size(4, widest / 2), random.size(4, widest),
                            random.size(1, widest / 2), random.size(1, largest_batch)};
  return std::format("dims:{}x{}x{}/batch:{}", sizes[0], sizes[1], sizes[2], sizes[3]);
}

const Registration kInfer({
    .op = "mlp_infer",
    .family = "models",
    .summary = "relu(x w1) w2",
    .keys = {Key::shape("dims"), Key::size("batch"), Key::dtype({DType::f32})},
    .signature = signature,
    .fill = fill,
    .reference = infer,
    .draw = [](Random& random) { return draw(random, 4096, 512); },
});

const Registration kTrain({
    .op = "mlp_train",
    .family = "models",
    .summary = "SGD on one batch of that perceptron; the loss of each step",
    .keys = {Key::shape("dims"), Key::size("batch"), Key::size("steps"), Key::dtype({DType::f32})},
    .signature = signature,
    .fill = fill,
    .reference = train,
    // Beyond these sizes the learning rate is too high.
    .draw =
        [](Random& random) {
          const std::string sizes = draw(random, 1024, 128);
          return std::format("{}/steps:{}", sizes, random.size(1, 100));
        },
});

}  // namespace
}  // namespace bench
