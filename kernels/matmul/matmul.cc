#include "kernels/matmul/matmul.h"

#include <limits>
#include <vector>

#include "kernels/core/trials.h"
#include "kernels/matmul/checks.h"
#include "kernels/matmul/driver.h"

namespace kernels {
namespace {

/// An empty sum is 0, as is one product of zeros: the spec for that, with its own a and b.
MatmulSpec with_zero_operands(MatmulSpec spec) {
  spec.k = 1;
  spec.alpha = 1;
  spec.a_strides = spec.b_strides = {.batch = 0};
  return spec;
}

gemm::Plan choose_plan(const gemm::Problem& problem, const void* constant_b, Execution resolved) {
  std::vector<gemm::Plan> plans = gemm::candidate_plans(problem, constant_b != nullptr, resolved);
  if (resolved.planning == Planning::estimate) return plans.front();
  if (plans.front().threads > 1 && plans.front().cycles < kCyclesWorthThreads) {
    plans.insert(plans.begin() + 1,
                 gemm::candidate_plans(problem, constant_b != nullptr, {1, resolved.isa}).front());
  }
  std::vector<double> cycles(plans.size());
  std::ranges::transform(plans, cycles.begin(), &gemm::Plan::cycles);
  const auto [a_size, b_size, c_size] = gemm::validate(problem.spec);
  const std::array sizes = {a_size, constant_b != nullptr ? 0 : b_size, c_size, problem.spec.n};
  TrialArrays arrays;
  return plans[fastest_candidate(cycles, [&](size_t index) {
    const auto array = [&](size_t which) {
      return arrays.at(which, sizes[which] * size_of(problem.spec.dtype));
    };
    return
        [driver = std::make_shared<gemm::Driver>(plans[index], problem, constant_b), a = array(0),
         b = array(1), c = array(2), bias = array(3)] { driver->run(a, b, c, bias); };
  })];
}

/// One operand of the one-shot call, as a stored matrix.
struct Stored {
  int64_t rows;
  int64_t columns;
  bool transposed;
  MatrixStrides strides;
};

Stored describe(const char* name, const ConstView& view, const View& c) {
  const int rank = view.shape.rank();
  require(rank == 2 || rank == 3, "matmul: ", name, " has shape ", view.shape,
          "; it must have 2 or 3 axes");
  require(view.dtype == c.dtype, "matmul: ", name, " is ", name_of(view.dtype), ", but c is ",
          name_of(c.dtype));
  require(rank == 2 || view.shape[0] == 1 || (c.shape.rank() == 3 && view.shape[0] == c.shape[0]),
          "matmul: the batch of ", name, " (", view.shape, ") is not that of c (", c.shape, ")");
  const int64_t rows = view.shape[rank - 2];
  const int64_t columns = view.shape[rank - 1];
  const int64_t down = view.strides[rank - 2];
  const int64_t across = view.strides[rank - 1];
  const int64_t batch = rank == 3 && view.shape[0] > 1 ? view.strides[0] : 0;
  if (rows == 0 || columns == 0) return {rows, columns, false, {}};
  if (across == 1 || columns == 1)
    return {rows, columns, false, {rows == 1 ? columns : down, batch}};
  require(down == 1 || rows == 1, "matmul: ", name, " has strides ", view.strides,
          "; its rows or its columns must be contiguous");
  return {rows, columns, true, {across, batch}};
}

}  // namespace

struct Matmul::State {
  /// Absent if c is empty.
  std::optional<gemm::Driver> driver;
  /// Stands in for a and b if k is 0.
  std::vector<double> zeros;
  DType dtype;
  std::array<int64_t, 3> extents;
  int64_t bias_size;

  State(const MatmulSpec& spec, const void* constant_b, Execution execution)
      : dtype(spec.dtype), extents(gemm::validate(spec)), bias_size(spec.bias ? spec.n : 0) {
    const Execution resolved = execution.resolved();
    if (extents[2] == 0) return;
    if (spec.k == 0) {
      zeros.resize(std::max(spec.m, spec.n));
      constant_b = nullptr;
    }
    const gemm::Problem problem(spec.k == 0 ? with_zero_operands(spec) : spec);
    driver.emplace(choose_plan(problem, constant_b, resolved), problem, constant_b);
  }
};

Matmul::Matmul(const MatmulSpec& spec, Execution execution)
    : state_(std::make_unique<State>(spec, nullptr, execution)) {}

Matmul::Matmul(const MatmulSpec& spec, const void* constant_b, Execution execution)
    : state_(std::make_unique<State>(spec, constant_b, execution)) {
  require(constant_b != nullptr || state_->extents[1] == 0, "matmul: constant_b is null");
  state_->extents[1] = 0;
}

Matmul::Matmul(Matmul&&) noexcept = default;
Matmul& Matmul::operator=(Matmul&&) noexcept = default;
Matmul::~Matmul() = default;

void Matmul::check(DType dtype, int64_t a_size, int64_t b_size, int64_t c_size,
                   int64_t bias_size) const {
  require(dtype == state_->dtype, "matmul: the arrays are ", name_of(dtype),
          ", but the plan is for ", name_of(state_->dtype));
  const std::array sizes = {a_size, b_size, c_size};
  for (size_t index = 0; index < sizes.size(); ++index) {
    require(sizes[index] >= state_->extents[index], "matmul: ", "abc"[index], " has ", sizes[index],
            " elements, but needs ", state_->extents[index]);
  }
  require(bias_size == state_->bias_size, "matmul: bias has ", bias_size,
          " elements, but the plan takes ", state_->bias_size);
}

void Matmul::run_unchecked(const void* a, const void* b, void* c, const void* bias) {
  State& state = *state_;
  if (!state.zeros.empty()) [[unlikely]]
    a = b = state.zeros.data();
  if (state.driver) state.driver->run(a, b, c, bias);
}

std::string Matmul::path() const {
  return state_->driver ? state_->driver->plan().name() : "empty";
}

int64_t Matmul::scratch_bytes() const {
  return state_->driver ? state_->driver->scratch_bytes() : 0;
}

void matmul(const ConstView& a, const ConstView& b, const View& c, const MatmulOptions& options,
            Execution execution) {
  const Stored out = describe("c", c, c);
  const Stored left = describe("a", a, c);
  const Stored right = describe("b", b, c);
  require(left.columns == right.rows && out.rows == left.rows && out.columns == right.columns,
          "matmul: a (", a.shape, ") times b (", b.shape, ") doesn't give c (", c.shape, ")");
  require(!out.transposed, "matmul: c has strides ", c.strides, "; its rows must be contiguous");
  if (const auto& bias = options.bias) {
    require(bias->dtype == c.dtype && bias->shape == Shape{out.columns} && bias->is_row_major(),
            "matmul: bias must be ", out.columns, " contiguous ", name_of(c.dtype), " elements");
  }
  Matmul({.m = out.rows,
          .n = out.columns,
          .k = left.columns,
          .batch = c.shape.rank() == 3 ? c.shape[0] : 1,
          .dtype = c.dtype,
          .transpose_a = left.transposed,
          .transpose_b = right.transposed,
          .bias = options.bias.has_value(),
          .activation = options.activation,
          .alpha = options.alpha,
          .beta = options.beta,
          .a_strides = left.strides,
          .b_strides = right.strides,
          .c_strides = out.strides},
         {execution.threads, execution.isa, Planning::estimate})
      .run_unchecked(a.data, b.data, c.data, options.bias ? options.bias->data : nullptr);
}

}  // namespace kernels
