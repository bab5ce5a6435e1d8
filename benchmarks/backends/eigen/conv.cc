#include "benchmarks/backends/eigen/product.h"
#include "benchmarks/backends/shared/conv_composed.h"

namespace bench {
namespace {

Prepared prepare(const Request& request) { return composed_conv(request, eigen_multiply<float>); }

const Operation kConv1d("conv1d", prepare);
const Operation kConv2d("conv2d", prepare);

}  // namespace
}  // namespace bench
