#include "benchmarks/backends/eigen/product.h"

#include <Eigen/Core>

namespace bench {

template <class T>
void eigen_multiply(const Gemm& gemm, const T* a, const T* b, T* c) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto stride = [](int64_t given, int64_t columns) {
    return Eigen::OuterStride<>(given != 0 ? given : columns);
  };
  const auto with_operand = [&](const T* data, int64_t rows, int64_t columns, bool transposed,
                                int64_t given, const auto& use) {
    using Map = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>;
    if (transposed) return use(Map(data, columns, rows, stride(given, rows)).transpose());
    use(Map(data, rows, columns, stride(given, columns)));
  };
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> out(c, gemm.m, gemm.n, stride(gemm.stride_c, gemm.n));
  with_operand(a, gemm.m, gemm.k, gemm.transpose_a, gemm.stride_a, [&](const auto& left) {
    with_operand(b, gemm.k, gemm.n, gemm.transpose_b, gemm.stride_b, [&](const auto& right) {
      if (gemm.beta == 0 && gemm.alpha == 1) return void(out.noalias() = left * right);
      if (gemm.beta == 0) out.setZero();
      out.noalias() += static_cast<T>(gemm.alpha) * left * right;
    });
  });
}

template void eigen_multiply(const Gemm&, const float*, const float*, float*);
template void eigen_multiply(const Gemm&, const double*, const double*, double*);

}  // namespace bench
