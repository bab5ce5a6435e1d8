// The convolution workloads around a library's plain product: im2col, a block of pixels at a time.
#pragma once

#include "benchmarks/backends/cblas/blas.h"

namespace bench {

Prepared composed_conv(const Request& request, const Multiply<float>& product);

}  // namespace bench
