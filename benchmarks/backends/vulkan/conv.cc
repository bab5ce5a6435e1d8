#include "kernels/vulkan/conv.h"

#include "benchmarks/backends/shared/library_specs.h"
#include "benchmarks/backends/vulkan/device_module.h"

namespace bench {
namespace {

vulkan::Recipe conv(const Request& request) {
  const ConvCase c(request);
  return vulkan::conv(spec_of(c), c.bias);
}

const VulkanOperation kConv1d("conv1d", conv);
const VulkanOperation kConv2d("conv2d", conv);

}  // namespace
}  // namespace bench
