#include "kernels/vulkan/attention.h"

#include "benchmarks/backends/shared/library_specs.h"
#include "benchmarks/backends/vulkan/device_module.h"

namespace bench {
namespace {

const VulkanOperation kAttention("attn", [](const Request& request) {
  return vulkan::attention(spec_of(AttentionCase(request)));
});

}  // namespace
}  // namespace bench
