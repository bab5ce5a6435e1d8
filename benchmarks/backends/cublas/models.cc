#include "benchmarks/backends/cublas/product.h"
#include "benchmarks/backends/gpu/perceptron.h"

namespace bench {
namespace {

const GpuOperation kInfer("mlp_infer", perceptron_from(cublas_product));
const GpuOperation kTrain("mlp_train", perceptron_from(cublas_product));

}  // namespace
}  // namespace bench
