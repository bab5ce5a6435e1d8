// Reductions, scans and sorts of contiguous rows. Of CUB's two algorithms for each, a call a row
// and a call for all, `prepare` takes the faster.
#include "benchmarks/workloads/tensor.h"

#include <cmath>
#include <optional>

#include "benchmarks/api/random.h"
#include "benchmarks/backends/cub/tensor_calls.h"
#include "benchmarks/backends/gpu/device_module.h"
#include "kernels/gpu/timing.h"

namespace bench {
namespace {

using cub_calls::Algorithm;
using cub_calls::Rows;

/// With more rows than this, a block for each fills any device, and a call for each is no match.
constexpr int kMostCalls = 256;

/// The length of the lines, if they are the rows of x's memory, in the order of the output's.
std::optional<int64_t> row_length(const Problem& problem) {
  const TensorCase c(problem);
  const bool reduces = problem.op == "sum" || problem.op == "argmax";
  const int64_t length = c.reduced_shape().elements();
  int64_t row_stride = length;
  for (int axis = c.x.shape.rank() - 1; axis >= 0; --axis) {
    if (c.x.shape[axis] == 1 || c.reduces(axis)) continue;
    if (c.x.strides[axis] != row_stride) return {};
    row_stride *= c.x.shape[axis];
  }
  if (!reduces && length > 1 && c.inner() > 1) return {};
  return length;
}

std::string why_not(const Request& request) {
  if (request.inputs[0].shape.elements() > INT32_MAX) return "it is called with 32-bit offsets";
  return row_length(request) ? only(DType::f32, DType::f64)(request)
                             : "CUB takes only contiguous rows";
}

gpu::Plan plan_of(const Algorithm& algorithm, const Problem& problem, int length) {
  Rows rows{.x = nullptr,
            .out = nullptr,
            .count = static_cast<int>(problem.inputs[0].shape.elements() / length),
            .length = length,
            .offsets = nullptr,
            .spare = nullptr};
  gpu::Plan plan;
  std::vector<int> offsets(rows.count + 1);
  for (int row = 0; row <= rows.count; ++row) offsets[row] = row * length;
  rows.offsets = plan.table(offsets);
  rows.spare = plan.scratch<double>(1);
  size_t work_bytes = 0;
  algorithm.call(nullptr, work_bytes, rows, {});
  void* const work = plan.scratch<char>(static_cast<int64_t>(work_bytes));
  plan.label = algorithm.name;
  // DeviceSegmentedSort groups its segments by size, and waits for the counts, only beyond 300.
  plan.capturable = algorithm.capturable || rows.count <= 300;
  plan.enqueue = [=, in_step = problem.inputs[0].bytes() / rows.count,
                  out_step = problem.output.bytes() / rows.count](const gpu::Arguments& arguments,
                                                                  gpu::Stream stream) mutable {
    for (int row = 0; row < (algorithm.by_row ? rows.count : 1); ++row) {
      rows.x = arguments.in<char>(0) + row * in_step;
      rows.out = arguments.out<char>() + row * out_step;
      algorithm.call(work, work_bytes, rows, stream);
    }
  };
  return plan;
}

/// Values like the case's, since a sort's time depends on them.
gpu::Buffer trial_input(const TensorSpec& spec) {
  gpu::Buffer buffer(spec.bytes());
  Random random(1, "cub");
  std::vector<std::byte> bytes(std::min<int64_t>(spec.bytes(), 1 << 20));
  kernels::visit_floating(spec.dtype, [&]<class T>(T) {
    for (T& value : std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)))
      value = static_cast<T>(random.uniform(-1, 1));
  });
  buffer.upload(bytes);
  buffer.repeat(std::ssize(bytes));
  return buffer;
}

gpu::Plan fastest_plan(const Problem& problem) {
  const auto length = static_cast<int>(*row_length(problem));
  const gpu::Buffer x = trial_input(problem.inputs[0]);
  const gpu::Buffer out(problem.output.bytes());
  const gpu::OwnedStream stream;
  gpu::Plan best;
  double least = INFINITY;
  for (const Algorithm& algorithm : cub_calls::algorithms_for(problem.op, problem.dtype())) {
    if (algorithm.by_row && problem.inputs[0].shape.elements() / length > kMostCalls) continue;
    gpu::Plan plan = plan_of(algorithm, problem, length);
    gpu::Timer timer(
        [&](gpu::Stream target) { plan.run({x.data(), out.data()}, target); },
        plan.capturable ? gpu::Timer::Launches::replayed : gpu::Timer::Launches::direct);
    timer.seconds(1, stream);
    const double seconds = timer.seconds(3, stream);
    if (seconds >= least) continue;
    least = seconds;
    best = std::move(plan);
  }
  return best;
}

const bool kRegistered = [] {
  for (const char* op : {"sum", "argmax", "cumsum", "sort"}) {
    const GpuOperation operation(op, why_not, [](const Request& request) -> gpu::Recipe {
      return {"cub", 0,
              [problem = Problem(request)](gpu::Plan& plan, const gpu::DeviceInfo& /*device*/) {
                plan = fastest_plan(problem);
              }};
    });
  }
  return true;
}();

}  // namespace
}  // namespace bench
