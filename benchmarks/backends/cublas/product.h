#pragma once

#include "kernels/gpu/matmul.h"

namespace bench {

/// What gpu::matmul does, by cuBLASLt, for arrays aligned to 256 bytes.
kernels::gpu::Recipe cublas_product(const kernels::MatmulSpec& spec,
                                    const kernels::gpu::MatmulFusions& fusions);

}  // namespace bench
