#include "kernels/vulkan/matmul.h"

#include "benchmarks/backends/shared/library_specs.h"
#include "benchmarks/backends/vulkan/device_module.h"

namespace bench {
namespace {

const VulkanOperation kMatmul("matmul", only(DType::f32, DType::f16, DType::bf16),
                              [](const Request& request) {
                                return vulkan::matmul(spec_of(MatmulCase(request)));
                              });

}  // namespace
}  // namespace bench
