#include "kernels/gpu/fft.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

const GpuOperation kFft("fft", [](const Request& request) {
  const FftCase c(request);
  return gpu::fft(c.shape, kind_of(c), c.batch, c.dtype);
});

}  // namespace
}  // namespace bench
