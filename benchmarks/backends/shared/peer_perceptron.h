// The perceptrons on a library that has only the products.
#pragma once

#include "benchmarks/backends/cblas/blas.h"
#include "benchmarks/backends/shared/perceptron.h"

namespace bench {

/// The steps between the products are plain loops, vectorised for this CPU.
Prepared prepare_peer_perceptron(const Request& request,
                                 const std::function<LayerProduct(const Layer&)>& product);

/// For a product that can't fuse the ReLU either.
Prepared prepare_unfused_perceptron(
    const Request& request,
    const std::function<void(const Gemm&, const float*, const float*, float*)>& multiply);

}  // namespace bench
