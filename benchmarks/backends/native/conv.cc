#include "kernels/conv/conv.h"

#include "benchmarks/backends/native/native.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

Prepared prepare(const Request& request) {
  const ConvCase c(request);
  const kernels::ConvSpec spec = spec_of(c);
  const auto constant = [&](int index, size_t size) {
    return std::span(request.buffers.in<float>(index), size);
  };
  const auto plan = share(kernels::Conv(spec, constant(1, c.o * c.depth()),
                                        c.bias ? constant(2, c.o) : std::span<const float>(),
                                        execution_of(request)));
  const size_t inputs = spec.input_elements();
  const size_t outputs = spec.output_elements();
  return {.run =
              [=](const Buffers& buffers) {
                plan->run({buffers.in<float>(0), inputs}, {buffers.out<float>(), outputs});
              },
          .kernel = plan->path(),
          .counters = {{"scratch_bytes", plan->scratch_bytes()}}};
}

const Operation kConv1d("conv1d", prepare);
const Operation kConv2d("conv2d", prepare);

}  // namespace
}  // namespace bench
