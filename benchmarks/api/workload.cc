#include "benchmarks/api/workload.h"

#include <bit>
#include <cmath>
#include <list>
#include <numbers>
#include <numeric>
#include <tuple>

namespace bench {

Key Key::size(std::string name, int64_t least) { return {std::move(name), Kind::integer, least}; }

Key Key::flag(std::string name) { return choice(std::move(name), {"0", "1"}).otherwise("0"); }

Key Key::bits(std::string name) { return {std::move(name), Kind::bits}; }

Key Key::real(std::string name) { return {std::move(name), Kind::real}; }

Key Key::choice(std::string name, std::vector<std::string> words) {
  return {std::move(name), Kind::choice, 0, std::move(words)};
}

Key Key::shape(std::string name) { return {std::move(name), Kind::shape, 1}; }

Key Key::axes(std::string name, std::vector<std::string> words) {
  return {std::move(name), Kind::axes, 0, std::move(words)};
}

Key Key::activation() {
  return choice("act", {kActivationNames.begin(), kActivationNames.end()}).otherwise("none");
}

Key Key::dtype(const std::vector<DType>& dtypes) {
  Key key = choice("dtype", {}).otherwise("f32");
  for (const DType dtype : dtypes) key.words.emplace_back(name_of(dtype));
  return key;
}

Key Key::or_tf32() && {
  words.emplace_back("tf32");
  return std::move(*this);
}

Key Key::otherwise(const std::string& value) && {
  return std::move(*this).otherwise(value, [value](const Case& /*earlier*/) { return value; });
}

Key Key::otherwise(std::string shown, std::function<std::string(const Case&)> derive) && {
  shown_default = std::move(shown);
  fallback = std::move(derive);
  return std::move(*this);
}

namespace {

std::vector<const Workload*>& registry() {
  static std::vector<const Workload*> ordered;
  return ordered;
}

}  // namespace

Registration::Registration(Workload workload) {
  static std::list<Workload> owned;
  const Workload* added = &owned.emplace_back(std::move(workload));
  const auto before = [](const Workload* left, const Workload* right) {
    return std::tie(left->family, left->op) < std::tie(right->family, right->op);
  };
  registry().insert(std::ranges::upper_bound(registry(), added, before), added);
}

const std::vector<const Workload*>& workloads() { return registry(); }

int64_t product(std::initializer_list<int64_t> sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) {
    kernels::require(!__builtin_mul_overflow(result, size, &result), "its sizes overflow 64 bits");
  }
  return result;
}

double unit_roundoff(DType dtype) {
  if (dtype == DType::f64) return 0x1p-53;
  if (dtype == DType::f16) return 0x1p-11;
  return dtype == DType::bf16 ? 0x1p-8 : 0x1p-24;
}

double accumulator_roundoff(DType dtype) {
  return unit_roundoff(dtype == DType::f64 ? DType::f64 : DType::f32);
}

double bound_after_rounding(double value, double error, DType dtype) {
  // Below these, f16 has a fixed spacing and the other types may be flushed to zero.
  const double floor = dtype == DType::f16 ? 0x1p-25 : dtype == DType::f64 ? 0x1p-1022 : 0x1p-126;
  return error + std::max(unit_roundoff(dtype) * (std::abs(value) + error), floor);
}

double sum_bound(int64_t terms, double magnitude, DType dtype) {
  return (std::sqrt(terms) + 2) * accumulator_roundoff(dtype) * magnitude;
}

double tf32_bound(double sum, double magnitude, double squares) {
  // Truncation takes up to 2^-10 off each factor. What it takes on average follows the sum, and the
  // rest is independent, with a deviation of a sixth of 2^-9.
  return 0x1p-9 * std::min(magnitude, std::abs(sum) + 2 * std::sqrt(squares));
}

std::vector<int64_t> positions_to_check(const Shape& shape, double cost, Random& random) {
  // Plain reference code does this many multiply-adds in some 50 ms.
  constexpr double kBudget = 2e7;
  constexpr int64_t kLeastSample = 256;
  const int64_t count = shape.elements();
  const int64_t affordable = std::max(kLeastSample, static_cast<int64_t>(kBudget / (cost + 16)));
  std::vector<int64_t> positions;
  if (count <= affordable) {
    positions.resize(count);
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  std::vector<uint64_t> marks(count / 64 + 1);
  const auto mark = [&](int64_t position) { marks[position / 64] |= uint64_t{1} << position % 64; };
  mark(0);
  mark(count - 1);
  // Half of the sample leans to the ends of each axis, where tiles are cut short.
  for (int64_t draw = 0; draw < affordable; ++draw) {
    int64_t position = 0;
    for (const int64_t size : shape) {
      int64_t index = random.between(0, size - 1);
      if (draw % 2 == 0 && random.chance(0.6)) {
        const int64_t inset =
            random.chance(0.5) ? 0 : random.size(1, std::min<int64_t>(size, 64)) - 1;
        index = random.chance(0.5) ? inset : size - 1 - inset;
      }
      position = position * size + index;
    }
    mark(position);
  }
  for (int64_t word = 0; word < std::ssize(marks); ++word) {
    for (uint64_t rest = marks[word]; rest != 0; rest &= rest - 1)
      positions.push_back(64 * word + std::countr_zero(rest));
  }
  return positions;
}

Bounded activate(Activation activation, Bounded input, DType dtype) {
  const double x = input.value;
  // Neither smooth activation is steeper than 1.13, and each may be off by a few ULP of x.
  const double smooth_error = 1.13 * input.error + 8 * accumulator_roundoff(dtype) * std::abs(x);
  switch (activation) {
    case Activation::relu:
      return {x < 0 ? 0 : x, input.error};
    case Activation::gelu:
      return {x * std::erfc(-x / std::numbers::sqrt2) / 2, smooth_error};
    case Activation::silu:
      return {x / (1 + std::exp(-x)), smooth_error};
    case Activation::none:
      break;
  }
  return input;
}

}  // namespace bench
