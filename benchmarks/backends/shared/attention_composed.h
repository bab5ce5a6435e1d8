// The attention workloads around a library's plain product, blocked as a careful caller would.
#pragma once

#include "benchmarks/backends/cblas/blas.h"

namespace bench {

/// For blocks of queries: their product with the keys that they see, a softmax, and a product with
/// the values. 16-bit inputs are widened, unless they are bf16 and there is a `bf16_product`.
Prepared composed_attention(const Request& request, const Multiply<float>& product,
                            const Multiply<BFloat16>& bf16_product = {});

/// Two products a head or, if causal, four for each chunk of rows.
Prepared composed_linear_attention(const Request& request, const Multiply<float>& product);

}  // namespace bench
