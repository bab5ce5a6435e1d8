#include "kernels/attention/attention.h"

#include "benchmarks/backends/native/native.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

template <class Plan>
Prepared prepared(const std::shared_ptr<Plan>& plan) {
  return {.run =
              [plan](const Buffers& buffers) {
                plan->run_unchecked(buffers.in(0), buffers.in(1), buffers.in(2), buffers.out());
              },
          .kernel = plan->path(),
          .counters = {{"scratch_bytes", plan->scratch_bytes()}}};
}

const Operation kSoftmax("attn", [](const Request& request) {
  const AttentionCase c(request);
  const auto plan = share(kernels::Attention(spec_of(c), execution_of(request)));
  return prepared(plan);
});

const Operation kLinear("attn_linear", [](const Request& request) {
  const AttentionCase c(request);
  return prepared(share(kernels::LinearAttention({.batch = c.b,
                                                  .heads = c.h,
                                                  .length = c.s,
                                                  .head_size = c.d,
                                                  .dtype = c.dtype,
                                                  .causal = c.causal},
                                                 execution_of(request))));
});

}  // namespace
}  // namespace bench
