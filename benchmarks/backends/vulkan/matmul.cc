#include "benchmarks/workloads/matmul.h"

#include "benchmarks/backends/vulkan/device_module.h"
#include "kernels/vulkan/matmul.h"

namespace bench {
namespace {

const VulkanOperation kMatmul("matmul", only(DType::f32, DType::f16, DType::bf16),
                              [](const Request& request) {
                                const MatmulCase c(request);
                                return vulkan::matmul({c.m, c.n, c.k, c.batch, c.dtype,
                                                       c.transpose_a, c.transpose_b, c.bias,
                                                       c.activation});
                              });

}  // namespace
}  // namespace bench
