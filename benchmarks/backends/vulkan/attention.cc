#include "kernels/vulkan/attention.h"

#include "benchmarks/backends/vulkan/device_module.h"

namespace bench {
namespace {

const VulkanOperation kAttention("attn", only(DType::f32, DType::f16, DType::bf16),
                                 [](const Request& request) {
                                   const Shape& q = request.inputs[0].shape;
                                   const Shape& k = request.inputs[1].shape;
                                   return vulkan::attention({.batch = q[0],
                                                             .heads = q[1],
                                                             .kv_heads = k[1],
                                                             .queries = q[2],
                                                             .keys = k[2],
                                                             .d = q[3],
                                                             .causal = request.flag("causal"),
                                                             .dtype = request.dtype()});
                                 });

}  // namespace
}  // namespace bench
