#include "benchmarks/backends/shared/peer_perceptron.h"

#include "benchmarks/backends/shared/parts.h"
#include "benchmarks/backends/shared/passes.h"

namespace bench {
namespace {

float error(float* y, const float* target, int64_t count) {
  float loss = 0;
#pragma omp simd reduction(+ : loss)
  for (int64_t at = 0; at < count; ++at) {
    y[at] -= target[at];
    loss += y[at] * y[at];
  }
  return loss;
}

void gate(const float* hidden, float* gradient, int64_t count) {
  in_parts(count, count, [=](kernels::Range part) {
#pragma omp simd
    for (int64_t at = part.begin; at < part.end; ++at) {
      const float value = gradient[at];
      gradient[at] = hidden[at] > 0 ? value : 0;
    }
  });
}

}  // namespace

Prepared prepare_peer_perceptron(const Request& request,
                                 const std::function<LayerProduct(const Layer&)>& product) {
  return prepare_perceptron(request, {product, error, gate});
}

Prepared prepare_unfused_perceptron(
    const Request& request,
    const std::function<void(const Gemm&, const float*, const float*, float*)>& multiply) {
  return prepare_peer_perceptron(request, [&](const Layer& layer) -> LayerProduct {
    const Gemm gemm{.m = layer.m,
                    .n = layer.n,
                    .k = layer.k,
                    .transpose_a = layer.transpose_a,
                    .transpose_b = layer.transpose_b,
                    .alpha = layer.alpha,
                    .beta = layer.accumulates ? 1.0 : 0.0};
    return [=](const float* a, const float* b, float* c) {
      multiply(gemm, a, b, c);
      if (layer.relu) finish_rows<float>(c, nullptr, Activation::relu, layer.m, layer.n, c);
    };
  });
}

}  // namespace bench
