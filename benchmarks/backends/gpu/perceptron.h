// The perceptrons on a GPU, from any library's products. Nothing returns to the host between
// steps, so a whole training run is recorded and launched as one graph.
#pragma once

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/workloads/models.h"
#include "kernels/core/integers.h"
#include "kernels/gpu/matmul.h"

namespace bench {

using GpuProduct = gpu::Recipe (*)(const kernels::MatmulSpec&, const gpu::MatmulFusions&);

inline void plan_perceptron(gpu::Plan& plan, const gpu::DeviceInfo& device, const PerceptronCase& c,
                            GpuProduct make) {
  const auto product = [&](const kernels::MatmulSpec& spec,
                           const gpu::MatmulFusions& fusions = {}) {
    const gpu::Plan* const step = plan.adopt(make(spec, fusions).plan(device));
    plan.alignment = std::max(plan.alignment, step->alignment);
    return step;
  };
  const gpu::Plan* const first =
      product({.m = c.batch, .n = c.hidden, .k = c.inputs, .activation = Activation::relu});
  float* const hidden = plan.scratch<float>(c.batch * c.hidden);
  if (c.steps == 0) {
    plan.enqueue = [=, second = product({.m = c.batch, .n = c.outputs, .k = c.hidden})](
                       const gpu::Arguments& arguments, gpu::Stream stream) {
      first->run({arguments.in(0), arguments.in(1), hidden}, stream);
      second->run({hidden, arguments.in(2), arguments.out()}, stream);
    };
    return;
  }

  // No step needs its loss, so the errors of 64 steps are kept and then squared in one launch.
  // That many floats are also the 256 bytes that a vendor's library may want arrays aligned to.
  static constexpr int64_t kKept = 64;
  const int64_t count = c.batch * c.outputs;
  const int64_t pitch = kernels::round_up(count, kKept);
  const auto losses = [&](int64_t steps) {
    return product({.m = 1,
                    .n = 1,
                    .k = count,
                    .batch = steps,
                    .transpose_b = true,
                    .a_strides = {.batch = pitch},
                    .b_strides = {.batch = pitch}});
  };
  const auto update = [&](int64_t rows, int64_t columns) {
    return product({.m = rows,
                    .n = columns,
                    .k = c.batch,
                    .transpose_a = true,
                    .alpha = -2 * PerceptronCase::kLearningRate,
                    .beta = 1});
  };
  plan.enqueue = [=,
                  second = product({.m = c.batch, .n = c.outputs, .k = c.hidden, .beta = -1},
                                   {.addend = true}),
                  back = product({.m = c.batch, .n = c.hidden, .k = c.outputs, .transpose_b = true},
                                 {.gate = true}),
                  update_first = update(c.inputs, c.hidden),
                  update_second = update(c.hidden, c.outputs),
                  all_losses = c.steps > kKept ? losses(kKept) : nullptr,
                  last_losses = losses((c.steps - 1) % kKept + 1),
                  w1 = plan.scratch<float>(c.inputs * c.hidden),
                  w2 = plan.scratch<float>(c.hidden * c.outputs),
                  errors = plan.scratch<float>(std::min(c.steps, kKept) * pitch),
                  gradient = plan.scratch<float>(c.batch * c.hidden)](
                     const gpu::Arguments& arguments, gpu::Stream stream) {
    const void* const x = arguments.in(0);
    gpu::enqueue_copy(w1, arguments.in(1), c.inputs * c.hidden * sizeof(float), stream);
    gpu::enqueue_copy(w2, arguments.in(2), c.hidden * c.outputs * sizeof(float), stream);
    for (int64_t step = 0; step < c.steps; ++step) {
      float* const error = errors + step % kKept * pitch;
      first->run({x, w1, hidden}, stream);
      second->run({hidden, w2, arguments.in(3), error}, stream);
      back->run({error, w2, hidden, gradient}, stream);
      update_second->run({hidden, error, w2}, stream);
      update_first->run({x, gradient, w1}, stream);
      if (step + 1 < c.steps && (step + 1) % kKept != 0) continue;
      (step + 1 < c.steps ? all_losses : last_losses)
          ->run({errors, errors, arguments.out<float>() + step / kKept * kKept}, stream);
    }
  };
}

/// For `mlp_infer` and `mlp_train`.
inline GpuOperation::MakeRecipe perceptron_from(GpuProduct make) {
  return [make](const Request& request) -> gpu::Recipe {
    return {request.op, 0,
            [make, c = PerceptronCase(request)](gpu::Plan& plan, const gpu::DeviceInfo& device) {
              plan_perceptron(plan, device, c, make);
            }};
  };
}

}  // namespace bench
