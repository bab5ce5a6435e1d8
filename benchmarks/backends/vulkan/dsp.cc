#include "kernels/vulkan/dsp.h"

#include "benchmarks/backends/vulkan/device_module.h"
#include "benchmarks/workloads/dsp.h"

namespace bench {
namespace {

std::string why_not(const Request& request) {
  const BiquadCase c(request);
  return c.block < c.n ? "it takes a whole signal in one call" : only(DType::f32)(request);
}

/// Before there are inputs, as many sections that pass their input through.
std::vector<float> sos_of(const Request& request) {
  std::vector<float> sos(request.inputs[1].shape.elements());
  for (size_t index = 0; index < sos.size(); index += 3) sos[index] = 1;
  if (request.buffers.inputs != nullptr)
    std::copy_n(request.buffers.in<float>(1), sos.size(), sos.begin());
  return sos;
}

/// The case has `sos` between x and y, and the plan has no use for it.
vulkan::Plan with_sos_argument(vulkan::Plan plan) {
  plan.arrays.insert(plan.arrays.begin() + 1, {"sos", 0, {}});
  for (vulkan::Launch& launch : plan.launches) {
    for (vulkan::Operand& operand : launch.operands) {
      if (const int index = static_cast<int>(operand); index > 0)
        operand = vulkan::Operand{index + 1};
    }
  }
  return plan;
}

const VulkanOperation kBiquad("biquad", why_not, [](const Request& request) {
  const BiquadCase c(request);
  vulkan::Recipe recipe = vulkan::biquads(sos_of(request), c.channels, c.n);
  recipe.plan = [plan = recipe.plan](const auto&... given) {
    return with_sos_argument(plan(given...));
  };
  return recipe;
});

}  // namespace
}  // namespace bench
