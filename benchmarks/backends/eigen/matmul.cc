#include "benchmarks/backends/eigen/product.h"
#include "benchmarks/backends/shared/composed_matmul.h"

namespace bench {
namespace {

// Eigen's own 16-bit products accumulate in 16 bits, which the workload doesn't allow.
const Operation kMatmul("matmul", [](const Request& request) {
  const MatmulCase c(request);
  const auto product = [gemm = Gemm{c.m, c.n, c.k, c.transpose_a, c.transpose_b}](
                           const auto* a, const auto* b, auto* sums) {
    eigen_multiply(gemm, a, b, sums);
  };
  return kernels::visit_floating(c.dtype, [&]<class T>(T /*zero*/) -> Prepared {
    return {composed_matmul<T, kernels::Compute<T>>(request, product),
            sizeof(T) == 2 ? "widened product" : "product"};
  });
});

}  // namespace
}  // namespace bench
