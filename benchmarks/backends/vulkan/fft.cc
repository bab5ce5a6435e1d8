#include "kernels/vulkan/fft.h"

#include "benchmarks/backends/shared/library_specs.h"
#include "benchmarks/backends/vulkan/device_module.h"

namespace bench {
namespace {

const VulkanOperation kFft("fft", only(DType::f32), [](const Request& request) {
  const FftCase c(request);
  return vulkan::fft(c.shape, kind_of(c), c.batch);
});

}  // namespace
}  // namespace bench
