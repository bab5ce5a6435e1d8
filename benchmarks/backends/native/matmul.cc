#include "kernels/matmul/matmul.h"

#include "benchmarks/backends/native/native.h"
#include "benchmarks/workloads/matmul.h"

namespace bench {
namespace {

const Operation kMatmul("matmul", [](const Request& request) -> Prepared {
  const MatmulCase c(request);
  const kernels::MatmulSpec spec{.m = c.m,
                                 .n = c.n,
                                 .k = c.k,
                                 .batch = c.batch,
                                 .dtype = c.dtype,
                                 .transpose_a = c.transpose_a,
                                 .transpose_b = c.transpose_b,
                                 .bias = c.bias,
                                 .activation = c.activation};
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
