#include "benchmarks/backends/shared/perceptron.h"

#include <cstdlib>

#include "kernels/core/integers.h"

namespace bench {
namespace {

std::shared_ptr<float> floats(int64_t count) {
  auto* memory =
      static_cast<float*>(std::aligned_alloc(64, kernels::round_up(count * sizeof(float), 64)));
  if (memory == nullptr) throw std::bad_alloc();
  return {memory, std::free};
}

}  // namespace

Prepared prepare_perceptron(const Request& request, const PerceptronSteps& steps) {
  const PerceptronCase c(request);
  const auto constant = [&](int input) {
    return c.steps == 0 ? request.buffers.in<float>(input) : nullptr;
  };
  const LayerProduct first = steps.product(
      {.m = c.batch, .n = c.hidden, .k = c.inputs, .relu = true, .constant_b = constant(1)});
  const LayerProduct second =
      steps.product({.m = c.batch, .n = c.outputs, .k = c.hidden, .constant_b = constant(2)});
  const auto hidden = floats(c.batch * c.hidden);
  if (c.steps == 0) {
    return {[=](const Buffers& buffers) {
      first(buffers.in<float>(0), buffers.in<float>(1), hidden.get());
      second(hidden.get(), buffers.in<float>(2), buffers.out<float>());
    }};
  }

  const auto update = [&](int64_t rows, int64_t columns) {
    return steps.product({.m = rows,
                          .n = columns,
                          .k = c.batch,
                          .transpose_a = true,
                          .alpha = -2 * PerceptronCase::kLearningRate,
                          .accumulates = true});
  };
  return {[=,
           back = steps.product({.m = c.batch, .n = c.hidden, .k = c.outputs, .transpose_b = true}),
           update_first = update(c.inputs, c.hidden), update_second = update(c.hidden, c.outputs),
           w1 = floats(c.inputs * c.hidden), w2 = floats(c.hidden * c.outputs),
           error = floats(c.batch * c.outputs),
           gradient = floats(c.batch * c.hidden)](const Buffers& buffers) {
    const auto* x = buffers.in<float>(0);
    std::copy_n(buffers.in<float>(1), c.inputs * c.hidden, w1.get());
    std::copy_n(buffers.in<float>(2), c.hidden * c.outputs, w2.get());
    for (float& loss : std::span(buffers.out<float>(), c.steps)) {
      first(x, w1.get(), hidden.get());
      second(hidden.get(), w2.get(), error.get());
      loss = steps.error(error.get(), buffers.in<float>(3), c.batch * c.outputs);
      back(error.get(), w2.get(), gradient.get());
      steps.gate(hidden.get(), gradient.get(), c.batch * c.hidden);
      update_second(hidden.get(), error.get(), w2.get());
      update_first(x, gradient.get(), w1.get());
    }
  }};
}

}  // namespace bench
