#include "kernels/gpu/conv.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

gpu::Recipe conv(const Request& request) {
  const ConvCase c(request);
  return gpu::conv(spec_of(c), c.bias);
}

const GpuOperation kConv1d("conv1d", conv);
const GpuOperation kConv2d("conv2d", conv);

}  // namespace
}  // namespace bench
