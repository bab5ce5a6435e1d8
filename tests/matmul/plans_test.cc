// Runs every candidate plan, not just the one that would be chosen, against a plain loop.
#include <gtest/gtest.h>

#include <cmath>

#include "benchmarks/api/workload.h"
#include "kernels/matmul/driver.h"
#include "tests/support/cases.h"

namespace kernels::gemm {
namespace {

using bench::Random;
using bench::Tensor;

MatrixStrides draw_strides(Random& random, int64_t rows, int64_t columns, bool may_repeat) {
  MatrixStrides strides;
  if (random.chance(0.4)) strides.row = columns + random.between(0, 20);
  if (random.chance(0.3))
    strides.batch = rows * strides.row.value_or(columns) + random.between(0, 9);
  if (may_repeat && random.chance(0.2)) strides.batch = 0;
  return strides;
}

MatmulSpec draw_spec(Random& random, int64_t longest, double most_work) {
  MatmulSpec spec;
  do {
    for (int64_t* size : {&spec.m, &spec.n, &spec.k}) *size = random.size(1, longest);
    spec.batch = random.pick({1, 1, 2, 3});
  } while (1.0 * (spec.m + 4) * (spec.n + 4) * (spec.k + 4) * spec.batch > most_work);
  spec.dtype = random.pick({DType::f32, DType::f64, DType::f16, DType::bf16});
  spec.transpose_a = random.chance(0.5);
  spec.transpose_b = random.chance(0.5);
  spec.bias = random.chance(0.5);
  spec.activation = static_cast<Activation>(random.pick({0, 0, 0, 1, 1, 2, 3}));
  spec.alpha = random.pick({1.0, 1.0, -0.5});
  spec.beta = random.pick({0.0, 0.0, 1.0, -2.0});
  spec.a_strides = spec.transpose_a ? draw_strides(random, spec.k, spec.m, true)
                                    : draw_strides(random, spec.m, spec.k, true);
  spec.b_strides = spec.transpose_b ? draw_strides(random, spec.n, spec.k, true)
                                    : draw_strides(random, spec.k, spec.n, true);
  spec.c_strides = draw_strides(random, spec.m, spec.n, false);
  return spec;
}

/// A batch of strided matrices that ends at an unmapped page, with NaN between its rows.
struct Strided {
  Operand bytes;
  int64_t element;
  Tensor tensor;

  Strided(const Operand& operand, const MatmulSpec& spec, int64_t count, int64_t depth,
          Random& random)
      : bytes(operand),
        element(size_of(spec.dtype)),
        tensor({"", spec.dtype, {index(spec.batch - 1, count - 1, depth - 1) + 1}},
               bench::Placement::against_guard_page) {
    tensor.poison();
    for (int64_t matrix = 0; matrix < spec.batch; ++matrix) {
      for (int64_t outer = 0; outer < count; ++outer) {
        for (int64_t step = 0; step < depth; ++step) {
          tensor.set(index(matrix, outer, step), random.uniform(-1, 1));
        }
      }
    }
  }

  int64_t index(int64_t matrix, int64_t outer, int64_t step) const {
    return (matrix * bytes.batch + outer * bytes.outer + step * bytes.depth) / element;
  }
};

class Trial {
 public:
  Trial(const MatmulSpec& spec, Random& random)
      : problem_(spec),
        a_(problem_.a, spec, spec.m, spec.k, random),
        b_(problem_.b, spec, spec.n, spec.k, random),
        c_({problem_.c_row, size_of(spec.dtype), problem_.c_batch, false, true}, spec, spec.m,
           spec.n, random),
        bias_({"", spec.dtype, {spec.n}}, bench::Placement::against_guard_page),
        expected_(c_.tensor.size(), {NAN, 0}) {
    bias_.fill_uniform(random);
    const std::vector<double> a = a_.tensor.values();
    const std::vector<double> b = b_.tensor.values();
    for (int64_t position = 0; position < spec.batch * spec.m * spec.n; ++position) {
      const int64_t matrix = position / spec.n / spec.m;
      const int64_t row = position / spec.n % spec.m;
      const int64_t column = position % spec.n;
      const int64_t out = c_.index(matrix, row, column);
      const double* left = &a[a_.index(matrix, row, 0)];
      const double* right = &b[b_.index(matrix, column, 0)];
      const double bias = spec.bias ? bias_[column] : 0;
      long double sum = 1.0L * spec.beta * c_.tensor[out] + bias;
      double magnitude = std::abs(spec.beta * c_.tensor[out]) + std::abs(bias);
      const std::array strides = {a_.index(0, 0, 1), b_.index(0, 0, 1)};
      for (int64_t step = 0; step < spec.k; ++step) {
        const long double term =
            1.0L * spec.alpha * left[step * strides[0]] * right[step * strides[1]];
        sum += term;
        magnitude += std::abs(static_cast<double>(term));
      }
      const auto [value, error] = bench::activate(
          spec.activation,
          {static_cast<double>(sum), bench::sum_bound(spec.k + 2, magnitude, spec.dtype)},
          spec.dtype);
      expected_[out] = {value, bench::bound_after_rounding(value, error, spec.dtype)};
    }
    if (spec.beta == 0) c_.tensor.poison();
  }

  void check_every_plan(bool constant_b, Execution execution) const {
    const MatmulSpec& spec = problem_.spec;
    Tensor c(c_.tensor.spec(), bench::Placement::against_guard_page);
    for (const Plan& plan : candidate_plans(problem_, constant_b, execution.resolved())) {
      std::ranges::copy(c_.tensor.bytes(), c.bytes().begin());
      Driver(plan, problem_, constant_b ? b_.tensor.data() : nullptr)
          .run(a_.tensor.data(), constant_b ? nullptr : b_.tensor.data(), c.data(), bias_.data());
      const std::vector<double> values = c.values();
      for (size_t index = 0; index < values.size(); ++index) {
        const auto [value, error] = expected_[index];
        if (std::isnan(value) ? std::isnan(values[index])
                              : std::abs(values[index] - value) <= error)
          continue;
        FAIL() << plan.name() << " on " << name_of(plan.isa) << ", " << spec.m << "x" << spec.n
               << "x" << spec.k << " " << name_of(spec.dtype) << ": element " << index << " is "
               << values[index] << ", not " << value;
      }
      ASSERT_TRUE(c.guards_intact()) << plan.name();
    }
  }

 private:
  Problem problem_;
  Strided a_, b_, c_;
  Tensor bias_;
  /// NaN where c has a gap, which must stay as it was.
  std::vector<bench::Bounded> expected_;
};

void check_random_specs(int count, int64_t longest, double most_work) {
  Random random(longest);
  for (int index = 0; index < count && !testing::Test::HasFailure(); ++index) {
    const Trial trial(draw_spec(random, longest, most_work), random);
    const bool constant_b = random.chance(0.25);
    for (const Execution execution : bench::test::every_execution()) {
      trial.check_every_plan(constant_b, execution);
    }
  }
}

TEST(EveryPlan, IsRightWithinATileOrTwo) { check_random_specs(600, 80, 1e5); }

TEST(EveryPlan, IsRightAcrossBlocks) { check_random_specs(150, 5000, 6e6); }

}  // namespace
}  // namespace kernels::gemm
