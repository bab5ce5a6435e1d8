#include "benchmarks/backends/shared/attention_composed.h"

namespace bench {
namespace {

const Operation kSoftmax("attn", beyond_32_bits, [](const Request& request) {
  const bool has_bf16 = request.module<BlasModule>().blas.multiplies_bf16();
  return composed_attention(request, blas_product<float>(request),
                            has_bf16 ? blas_product<BFloat16>(request) : nullptr);
});

const Operation kLinear("attn_linear", beyond_32_bits, [](const Request& request) {
  return composed_linear_attention(request, blas_product<float>(request));
});

}  // namespace
}  // namespace bench
