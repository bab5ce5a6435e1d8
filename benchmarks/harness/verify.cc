#include "benchmarks/harness/verify.h"

#include <cmath>
#include <cstring>
#include <format>
#include <limits>

#include "benchmarks/harness/text.h"

namespace bench {
namespace {

constexpr double kSpikeFactor = 16;  // see Expected::norm_bound

std::string coordinates(const Shape& shape, int64_t position) {
  std::vector<std::string> indexes(shape.rank());
  for (int axis = shape.rank(); axis-- > 0; position /= shape[axis]) {
    indexes[axis] = std::to_string(position % shape[axis]);
  }
  return "[" + join(indexes, ", ") + "]";
}

template <class T>
bool is_poison(const T& element) {
  constexpr uint64_t kOnes = ~uint64_t{0};
  return !std::is_same_v<T, uint8_t> &&
         std::memcmp(reinterpret_cast<const char*>(&element), &kOnes, sizeof(T)) == 0;
}

double largest_finite(DType dtype) {
  if (dtype == DType::f64) return std::numeric_limits<double>::max();
  return dtype == DType::f16    ? 65504
         : dtype == DType::bf16 ? 0x1.FEp127
                                : std::numeric_limits<float>::max();
}

/// Infinite where one is special and the other is not; a value beyond `largest` may overflow.
double distance(double actual, double wanted, double bound, double largest) {
  if (std::isfinite(actual) && std::isfinite(wanted)) return std::abs(actual - wanted);
  if (std::isnan(actual) || std::isnan(wanted))
    return std::isnan(actual) && std::isnan(wanted) ? 0 : INFINITY;
  const bool overflowed = std::isinf(actual) && std::signbit(actual) == std::signbit(wanted) &&
                          std::abs(wanted) + bound > largest;
  return actual == wanted || overflowed ? 0 : INFINITY;
}

template <class T>
Verdict compare(const Tensor& output, const Expected& expected) {
  const std::vector<double>& values = expected.values;
  // Squares are summed relative to the largest value, so that they neither overflow nor vanish.
  double scale = std::numeric_limits<double>::min();
  for (const double value : values)
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  const double inverse_scale = 1 / scale;
  const auto square = [&](double value) {
    return std::isfinite(value) ? value * inverse_scale * (value * inverse_scale) : 0;
  };
  double value_squares = 0;
  for (const double value : values) value_squares += square(value);
  const double root_mean_square = scale * std::sqrt(value_squares / values.size());

  const auto position_of = [&](size_t index) -> int64_t {
    return expected.positions.empty() ? index : expected.positions[index];
  };
  const auto bound_of = [&](size_t index) {
    if (!expected.bounds.empty()) return expected.bounds[index];
    return kSpikeFactor * expected.norm_bound * std::max(root_mean_square, std::abs(values[index]));
  };
  const double largest = largest_finite(output.spec().dtype);
  double error_squares = 0;
  double worst_excess = 0;
  size_t worst = 0;
  int64_t wrong = 0;
  for (size_t index = 0; index < values.size(); ++index) {
    const double bound = bound_of(index);
    const T& actual = output.data<T>()[position_of(index)];
    const double error = is_poison(actual) && !std::isnan(values[index])
                             ? INFINITY
                             : distance(actual, values[index], bound, largest);
    error_squares += square(error);
    if (error == 0 || (error <= bound && std::isfinite(error))) continue;
    const double excess = bound > 0 && std::isfinite(bound) ? error / bound : error;
    if (wrong++ == 0 || excess > worst_excess) {
      worst_excess = excess;
      worst = index;
    }
  }

  Verdict verdict{"", value_squares > 0 ? std::sqrt(error_squares / value_squares) : 0};
  if (wrong > 0) {
    const T& actual = output.data<T>()[position_of(worst)];
    verdict.failure = std::format(
        "wrong result in {} of {} elements checked; the worst, {}, {} where {:.9g} +/- {:.2g} is "
        "expected",
        wrong, values.size(), coordinates(output.shape(), position_of(worst)),
        is_poison(actual) ? "was not written"
                          : std::format("is {:.9g}", static_cast<double>(actual)),
        values[worst], bound_of(worst));
  } else if (expected.norm_bound > 0 && verdict.relative_error > expected.norm_bound) {
    verdict.failure =
        std::format("wrong result: the error is {:.2g} of the result's norm, and may be {:.2g}",
                    verdict.relative_error, expected.norm_bound);
  }
  return verdict;
}

template <class T>
std::string scan_unsampled(const Tensor& output, bool finite) {
  const T* const elements = output.data<T>();
  // Poison, NaN and infinity all have every exponent bit set, and this loop vectorises.
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>>;
  if constexpr (is_floating(kernels::dtype_of<T>())) {
    const auto exponent = std::bit_cast<Bits>(static_cast<T>(INFINITY));
    Bits carries = 0;
    for (int64_t position = 0; position < output.size(); ++position) {
      carries |= (std::bit_cast<Bits>(elements[position]) & exponent) + (exponent & -exponent);
    }
    if (carries >> (8 * sizeof(T) - 1) == 0) return "";
  }
  for (int64_t position = 0; position < output.size(); ++position) {
    const bool unwritten = is_poison(elements[position]);
    if (unwritten || (finite && !std::isfinite(static_cast<double>(elements[position])))) {
      return std::format("wrong result: element {} {}", coordinates(output.shape(), position),
                         unwritten ? "was not written" : "is not finite");
    }
  }
  return "";
}

}  // namespace

Verdict verify(const Tensor& output, const Expected& expected, bool finite_elsewhere) {
  const size_t count = expected.positions.empty() ? output.size() : expected.positions.size();
  const bool judged_only = expected.judge && expected.values.empty();
  if (!judged_only && (expected.values.size() != count ||
                       (!expected.bounds.empty() && expected.bounds.size() != count))) {
    throw std::logic_error("the reference has the wrong number of values or bounds");
  }
  Verdict verdict = kernels::visit(output.spec().dtype, [&](auto zero) {
    using T = decltype(zero);
    Verdict result = judged_only ? Verdict() : compare<T>(output, expected);
    if (result.failure.empty() && !judged_only && static_cast<int64_t>(count) < output.size()) {
      const auto finite = [](double value) { return std::isfinite(value); };
      result.failure = scan_unsampled<T>(
          output, finite_elsewhere && std::ranges::all_of(expected.values, finite));
    }
    return result;
  });
  if (verdict.failure.empty() && expected.judge) verdict.failure = expected.judge(output);
  return verdict;
}

}  // namespace bench
