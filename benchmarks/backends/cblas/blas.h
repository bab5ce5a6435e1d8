// Any CBLAS library, opened at run time so that several can sit in one process.
#pragma once

#include <dlfcn.h>

#include <memory>
#include <string>

#include "benchmarks/module/module.h"

namespace bench {

/// A row-major product c = alpha · op(a) · op(b) + beta · c.
struct Gemm {
  int64_t m, n, k;
  bool transpose_a = false;
  bool transpose_b = false;
  /// Elements from one stored row to the next; 0 for a dense matrix.
  int64_t stride_a = 0, stride_b = 0, stride_c = 0;
  double alpha = 1;
  double beta = 0;
};

/// A library's product, for the operations that are composed of one.
template <class Operand>
using Multiply = std::function<void(const Gemm&, const Operand* a, const Operand* b, float* c)>;

class Blas {
 public:
  /// Throws if the library can't be loaded or has no cblas_sgemm.
  explicit Blas(const std::string& path);

  /// Null if the library lacks it.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_.get(), name));
  }

  /// Through gemv where an operand is a vector.
  void multiply(const Gemm& gemm, const float* a, const float* b, float* c) const;
  void multiply(const Gemm& gemm, const double* a, const double* b, double* c) const;

  /// Whether the library has a product of bf16 matrices into f32, as an extension.
  bool multiplies_bf16() const { return bf16_gemm_ != nullptr; }
  void multiply(const Gemm& gemm, const BFloat16* a, const BFloat16* b, float* c) const;

  template <class In, class Out>
  using GemmFunction = void(int order, int transpose_a, int transpose_b, int m, int n, int k,
                            Out alpha, const In* a, int stride_a, const In* b, int stride_b,
                            Out beta, Out* c, int stride_c);
  template <class T>
  using GemvFunction = void(int order, int transpose, int rows, int columns, T alpha,
                            const T* matrix, int stride, const T* x, int step_x, T beta, T* y,
                            int step_y);

 private:
  std::shared_ptr<void> library_;
  GemmFunction<float, float>* sgemm_;
  GemmFunction<double, double>* dgemm_;
  GemmFunction<BFloat16, float>* bf16_gemm_;
  GemvFunction<float>* sgemv_;
  GemvFunction<double>* dgemv_;
};

/// The module behind `openblas`, `mkl` and `--cblas`.
class BlasModule : public Module {
 public:
  BlasModule(const Settings& settings, Identity identity, Blas library);

  Blas blas;
};

template <class Operand>
Multiply<Operand> blas_product(const Request& request) {
  return [&blas = request.module<BlasModule>().blas](const Gemm& gemm, const Operand* a,
                                                     const Operand* b,
                                                     float* c) { blas.multiply(gemm, a, b, c); };
}

/// A support check for operations whose products' sizes and strides may be as large as a tensor.
inline std::string beyond_32_bits(const Request& request) {
  int64_t largest = request.output.shape.elements();
  for (const TensorSpec& input : request.inputs)
    largest = std::max(largest, input.shape.elements());
  return largest > INT32_MAX ? "CBLAS takes 32-bit sizes" : "";
}

}  // namespace bench
