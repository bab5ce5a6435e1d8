#include "kernels/gpu/tensor.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/workloads/tensor.h"

namespace bench {
namespace {

const GpuOperation kGelu(
    "gelu",
    [](const Request& request) { return TensorCase(request).x.is_permuted() ? "no perm" : ""; },
    [](const Request& request) {
      return gpu::activate(Activation::gelu, request.dtype(), request.output.shape.elements());
    });

}  // namespace
}  // namespace bench
