// The errors that tensor.h states, across the whole range of each type.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "benchmarks/api/random.h"
#include "benchmarks/backends/shared/tensor_functions.h"
#include "benchmarks/workloads/tensor_unary.h"

namespace bench {
namespace {

const std::map<std::string_view, double> kStatedUlp = {
    {"exp", 2},          {"log", 3},          {"sqrt", 0.5},
    {"relu", 0},         {"relu6", 0},        {"relu_squared", 0.5},
    {"silu", 4},         {"softplus", 4},     {"log_sigmoid", 4},
    {"mish", 6},         {"selu", 4},         {"gelu", 3},
    {"leaky_relu", 0.5}, {"prelu", 0.5},      {"elu", 4},
    {"celu", 5},         {"scalar_mul", 0.5}, {"step", 0}};

/// Every exponent, the range where the functions bend, and the special values.
template <class T>
std::vector<T> arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T value : {T{0}, Limits::infinity(), Limits::quiet_NaN(), Limits::max(), Limits::min(),
                        Limits::denorm_min(), T{1}, T{6}, T{20}}) {
    values.insert(values.end(), {value, -value});
  }
  Random random(1);
  for (int draw = 0; draw < 20000; ++draw) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    values.push_back(std::bit_cast<T>(static_cast<Bits>(random.bits())));
    for (const double reach : {2.0, 24.0, Limits::max_exponent * 0.8})
      values.push_back(static_cast<T>(random.uniform(-reach, reach)));
  }
  return values;
}

template <class T>
long double ulp_at(long double value) {
  using Limits = std::numeric_limits<T>;
  return std::ldexp(1.0L,
                    std::clamp(std::ilogb(value), Limits::min_exponent - 1, Limits::max_exponent) -
                        Limits::digits + 1);
}

template <class T>
void expect_stated_error(UnaryOp op, T alpha) {
  const std::string_view name = kUnaryNames[static_cast<size_t>(op)];
  const std::vector<T> x = arguments<T>();
  std::vector<long double> exact(x.size());
  std::ranges::transform(x, exact.begin(),
                         [&](T value) { return unary_value<long double>(op, value, alpha); });
  const long double negligible = sizeof(T) == 4 ? 0x1p-119L : 0x1p-1010L;
  for (const kernels::Isa isa : kernels::available_isas()) {
    std::vector<T> y(x.size());
    kernels::apply({library_function(op), alpha}, {x.data(), {std::ssize(x)}},
                   {y.data(), {std::ssize(x)}}, {1, isa});
    long double worst = 0;
    T worst_x = 0;
    for (size_t at = 0; at < x.size(); ++at) {
      const auto rounded = static_cast<T>(exact[at]);
      long double error =
          std::abs(y[at] - exact[at]) / ulp_at<T>(op == UnaryOp::gelu ? x[at] : exact[at]);
      if (!std::isfinite(rounded) || !std::isfinite(y[at]))
        error = y[at] == rounded || (std::isnan(rounded) && std::isnan(y[at])) ? 0 : INFINITY;
      if (y[at] == rounded || (std::abs(y[at]) < negligible && std::abs(exact[at]) < negligible))
        error = 0;
      if (x[at] == 0 && rounded == 0 && std::signbit(y[at]) != std::signbit(rounded))
        error = INFINITY;
      if (!(error <= worst)) std::tie(worst, worst_x) = std::pair(error, x[at]);
    }
    // The reference's own 11 extra bits can leave a correctly rounded result a hair over ½.
    EXPECT_LE(worst, kStatedUlp.at(name) * 1.001)
        << name << " of " << worst_x << " in " << sizeof(T) << " bytes on " << name_of(isa);
  }
}

TEST(TensorAccuracy, EveryFunctionKeepsItsStatedError) {
  for (size_t op = 0; op < kUnaryNames.size(); ++op) {
    expect_stated_error<float>(static_cast<UnaryOp>(op), 0.7F);
    expect_stated_error<double>(static_cast<UnaryOp>(op), 0.7);
  }
}

}  // namespace
}  // namespace bench
