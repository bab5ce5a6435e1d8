#include <climits>

#include "benchmarks/backends/cblas/blas.h"
#include "benchmarks/backends/shared/composed_matmul.h"

namespace bench {
namespace {

std::string why_not(const Request& request) {
  const MatmulCase c(request);
  return std::max({c.m, c.n, c.k}) > INT_MAX ? "CBLAS takes 32-bit sizes" : "";
}

Prepared prepare(const Request& request) {
  const MatmulCase c(request);
  const Blas& blas = request.module<BlasModule>().blas;
  const auto product = [&blas, gemm = Gemm{c.m, c.n, c.k, c.transpose_a, c.transpose_b}](
                           const auto* a, const auto* b, auto* sums) {
    blas.multiply(gemm, a, b, sums);
  };
  if (c.dtype == DType::bf16 && blas.multiplies_bf16())
    return {composed_matmul<BFloat16, BFloat16>(request, product), "bf16 gemm"};
  const std::string routine = c.m == 1 || c.n == 1 ? "gemv" : "gemm";
  return kernels::visit_floating(c.dtype, [&]<class T>(T /*zero*/) -> Prepared {
    return {composed_matmul<T, kernels::Compute<T>>(request, product),
            sizeof(T) == 2 ? "widened " + routine : routine};
  });
}

const Operation kMatmul("matmul", why_not, prepare);

}  // namespace
}  // namespace bench
