#include "benchmarks/workloads/kv.h"

#include "benchmarks/backends/vulkan/device_module.h"
#include "kernels/vulkan/kv.h"

namespace bench {
namespace {

const VulkanOperation kScore("kv_score", [](const Request& request) {
  const KvScoreCase c(request);
  return vulkan::kv_score(c.keys, c.heads);
});

const VulkanOperation kCacheAttention("kv_attn", [](const Request& request) {
  const KvAttentionCase c(request);
  return vulkan::kv_attention(c.keys, c.values, c.queries);
});

}  // namespace
}  // namespace bench
