#include "benchmarks/backends/eigen/product.h"
#include "benchmarks/backends/shared/peer_perceptron.h"

namespace bench {
namespace {

Prepared prepare(const Request& request) {
  return prepare_unfused_perceptron(request, eigen_multiply<float>);
}

const Operation kInfer("mlp_infer", prepare);
const Operation kTrain("mlp_train", prepare);

}  // namespace
}  // namespace bench
