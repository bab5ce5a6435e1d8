#include "benchmarks/workloads/kv.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "kernels/gpu/kv.h"

namespace bench {
namespace {

const GpuOperation kScore("kv_score", [](const Request& request) {
  const KvScoreCase c(request);
  return gpu::kv_score(c.keys, c.heads);
});

const GpuOperation kAttention("kv_attn", [](const Request& request) {
  const KvAttentionCase c(request);
  return gpu::kv_attention(c.keys, c.values, c.queries);
});

}  // namespace
}  // namespace bench
