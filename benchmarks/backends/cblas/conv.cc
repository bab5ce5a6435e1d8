#include "benchmarks/backends/shared/conv_composed.h"

namespace bench {
namespace {

Prepared prepare(const Request& request) {
  return composed_conv(request, blas_product<float>(request));
}

const Operation kConv1d("conv1d", beyond_32_bits, prepare);
const Operation kConv2d("conv2d", beyond_32_bits, prepare);

}  // namespace
}  // namespace bench
