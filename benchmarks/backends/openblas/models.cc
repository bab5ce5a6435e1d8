#include "benchmarks/backends/shared/peer_perceptron.h"

namespace bench {
namespace {

Prepared prepare(const Request& request) {
  return prepare_unfused_perceptron(request, [&blas = request.module<BlasModule>().blas](
                                                 const Gemm& gemm, const float* a, const float* b,
                                                 float* c) { blas.multiply(gemm, a, b, c); });
}

const Operation kInfer("mlp_infer", prepare);
const Operation kTrain("mlp_train", prepare);

}  // namespace
}  // namespace bench
