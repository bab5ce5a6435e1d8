#include "benchmarks/workloads/matmul.h"

#include <cmath>
#include <format>

#include "benchmarks/api/workload.h"

namespace bench {
namespace {

Signature signature(const Case& keys) {
  const MatmulCase c(keys);
  Signature result{
      .inputs = {{"a", c.dtype,
                  c.transpose_a ? Shape{c.batch, c.k, c.m} : Shape{c.batch, c.m, c.k}},
                 {"b", c.dtype, c.transpose_b ? Shape{c.batch, c.n, c.k} : Shape{c.batch, c.k, c.n},
                  c.constant_b}},
      .output = {"out", c.dtype, {c.batch, c.m, c.n}},
      .flops = 2.0 * c.batch * c.m * c.n * c.k};
  if (c.bias) result.inputs.push_back({"bias", c.dtype, {c.n}});
  return result;
}

template <class T>
Bounded element(const MatmulCase& c, const Tensors& inputs, int64_t position) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, long double, double>;
  const int64_t column = position % c.n;
  const int64_t row = position / c.n % c.m;
  const int64_t matrix = position / c.n / c.m;
  const T* a = inputs[0].data<T>() + matrix * c.m * c.k;
  const T* b = inputs[1].data<T>() + matrix * c.k * c.n;
  const Wide bias = c.bias ? inputs[2][column] : 0;
  Wide sum = bias;
  Wide magnitude = std::abs(sum);
  double squares = 0;
  for (int64_t p = 0; p < c.k; ++p) {
    const Wide left = c.transpose_a ? a[p * c.m + row] : a[row * c.k + p];
    const Wide right = c.transpose_b ? b[column * c.k + p] : b[p * c.n + column];
    sum += left * right;
    magnitude += std::abs(left * right);
    if (c.tf32) squares += left * right * left * right;
  }
  const double error = sum_bound(c.k, magnitude, c.dtype) +
                       (c.tf32 ? tf32_bound(sum - bias, magnitude, squares) : 0);
  return activate(c.activation, {static_cast<double>(sum), error}, c.dtype);
}

Expected reference(const Case& keys, const Tensors& inputs, Random& random) {
  const MatmulCase c(keys);
  Expected expected{.positions = positions_to_check({c.batch, c.m, c.n}, c.k, random)};
  for (const int64_t position : expected.positions) {
    const auto [value, error] = kernels::visit_floating(
        c.dtype, [&](auto zero) { return element<decltype(zero)>(c, inputs, position); });
    expected.values.push_back(value);
    expected.bounds.push_back(bound_after_rounding(value, error, c.dtype));
  }
  return expected;
}

std::string draw(Random& random) {
  // A braced list, unlike a call's arguments, is evaluated in order with every compiler.
  const std::array sizes = {random.size(1, 4096), random.size(1, 4096), random.size(1, 4096),
                            random.chance(0.25) ? random.size(2, 64) : 1};
  const std::array flags = {random.chance(0.25), random.chance(0.5), random.chance(0.3),
                            random.chance(0.25)};
  const std::array words = {random.pick({"none", "none", "none", "none", "relu", "gelu", "silu"}),
                            random.pick({"f32", "f32", "f32", "f64", "f16", "bf16"})};
  return std::format(
      "m:{}/n:{}/k:{}/batch:{}/ta:{:d}/tb:{:d}/bias:{:d}/const_b:{:d}/act:{}/dtype:{}", sizes[0],
      sizes[1], sizes[2], sizes[3], flags[0], flags[1], flags[2], flags[3], words[0], words[1]);
}

const Registration kMatmul({
    .op = "matmul",
    .family = "matmul",
    .summary = "act(ab + bias), batched, with either operand transposed",
    .keys = {Key::size("m"), Key::size("n"), Key::size("k"), Key::size("batch").otherwise("1"),
             Key::flag("ta"), Key::flag("tb"), Key::flag("bias"), Key::activation(),
             Key::flag("const_b"),
             Key::dtype({DType::f32, DType::f64, DType::f16, DType::bf16}).or_tf32()},
    .signature = signature,
    .reference = reference,
    .draw = draw,
});

}  // namespace
}  // namespace bench
