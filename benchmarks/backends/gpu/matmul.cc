#include "kernels/gpu/matmul.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

const GpuOperation kMatmul("matmul", [](const Request& request) {
  return gpu::matmul(spec_of(MatmulCase(request)));
});

}  // namespace
}  // namespace bench
