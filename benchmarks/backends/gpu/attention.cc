#include "kernels/gpu/attention.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

const GpuOperation kSoftmax("attn", [](const Request& request) {
  return gpu::attention(spec_of(AttentionCase(request)));
});

const GpuOperation kLinear("attn_linear", [](const Request& request) {
  return gpu::linear_attention(linear_spec_of(AttentionCase(request)));
});

}  // namespace
}  // namespace bench
