#include "kernels/matmul/matmul.h"

#include "benchmarks/backends/native/native.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

const Operation kMatmul("matmul", [](const Request& request) -> Prepared {
  const MatmulCase c(request);
  const kernels::MatmulSpec spec = spec_of(c);
  const kernels::Execution execution = execution_of(request);
  const auto plan = share(c.constant_b ? kernels::Matmul(spec, request.buffers.in(1), execution)
                                       : kernels::Matmul(spec, execution));
  return {.run =
              [plan, bias = c.bias](const Buffers& buffers) {
                plan->run_unchecked(buffers.in(0), buffers.in(1), buffers.out(),
                                    bias ? buffers.in(2) : nullptr);
              },
          .kernel = plan->path(),
          .counters = {{"scratch_bytes", plan->scratch_bytes()}}};
});

}  // namespace
}  // namespace bench
