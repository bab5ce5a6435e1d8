// Eigen's matrix product, compiled once for every operation that is composed of it.
#pragma once

#include "benchmarks/backends/cblas/blas.h"

namespace bench {

/// For float and double. `beta` is 0 or 1.
template <class T>
void eigen_multiply(const Gemm& gemm, const T* a, const T* b, T* c);

}  // namespace bench
