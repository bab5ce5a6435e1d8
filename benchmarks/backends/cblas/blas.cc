#include "benchmarks/backends/cblas/blas.h"

#include <omp.h>

namespace bench {
namespace {

// The values of CBLAS's enumerations.
constexpr int kRowMajor = 101;
int transposition(bool transposed) { return transposed ? 112 : 111; }

Gemm with_strides(Gemm gemm) {
  if (gemm.stride_a == 0) gemm.stride_a = gemm.transpose_a ? gemm.m : gemm.k;
  if (gemm.stride_b == 0) gemm.stride_b = gemm.transpose_b ? gemm.k : gemm.n;
  if (gemm.stride_c == 0) gemm.stride_c = gemm.n;
  return gemm;
}

template <class In, class Out>
void call_gemm(Blas::GemmFunction<In, Out>* gemm, const Gemm& g, const In* a, const In* b, Out* c) {
  gemm(kRowMajor, transposition(g.transpose_a), transposition(g.transpose_b), g.m, g.n, g.k,
       g.alpha, a, g.stride_a, b, g.stride_b, g.beta, c, g.stride_c);
}

template <class T>
void call_best(Blas::GemmFunction<T, T>* gemm, Blas::GemvFunction<T>* gemv, const Gemm& g,
               const T* a, const T* b, T* c) {
  if (g.n == 1) {
    gemv(kRowMajor, transposition(g.transpose_a), g.transpose_a ? g.k : g.m,
         g.transpose_a ? g.m : g.k, g.alpha, a, g.stride_a, b, g.transpose_b ? 1 : g.stride_b,
         g.beta, c, g.stride_c);
  } else if (g.m == 1) {
    gemv(kRowMajor, transposition(!g.transpose_b), g.transpose_b ? g.n : g.k,
         g.transpose_b ? g.k : g.n, g.alpha, b, g.stride_b, a, g.transpose_a ? g.stride_a : 1,
         g.beta, c, 1);
  } else {
    call_gemm(gemm, g, a, b, c);
  }
}

std::shared_ptr<void> open_library(const std::string& path) {
  // MKL makes its symbols global, and another library's CBLAS layer must still reach its own BLAS.
#ifdef __SANITIZE_ADDRESS__
  constexpr int kOwnSymbolsFirst = 0;  // which AddressSanitizer forbids
#else
  constexpr int kOwnSymbolsFirst = RTLD_DEEPBIND;
#endif
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | kOwnSymbolsFirst);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return {library, dlclose};
}

}  // namespace

Blas::Blas(const std::string& path)
    : library_(open_library(path)),
      sgemm_(find<GemmFunction<float, float>>("cblas_sgemm")),
      dgemm_(find<GemmFunction<double, double>>("cblas_dgemm")),
      bf16_gemm_(find<GemmFunction<BFloat16, float>>("cblas_sbgemm")),
      sgemv_(find<GemvFunction<float>>("cblas_sgemv")),
      dgemv_(find<GemvFunction<double>>("cblas_dgemv")) {
  kernels::require(sgemm_ != nullptr && dgemm_ != nullptr && sgemv_ != nullptr && dgemv_ != nullptr,
                   path,
                   " is not a CBLAS library: it lacks cblas_sgemm, cblas_dgemm or their gemv");
  if (bf16_gemm_ == nullptr)
    bf16_gemm_ = find<GemmFunction<BFloat16, float>>("cblas_gemm_bf16bf16f32");
}

void Blas::multiply(const Gemm& gemm, const float* a, const float* b, float* c) const {
  call_best(sgemm_, sgemv_, with_strides(gemm), a, b, c);
}

void Blas::multiply(const Gemm& gemm, const double* a, const double* b, double* c) const {
  call_best(dgemm_, dgemv_, with_strides(gemm), a, b, c);
}

void Blas::multiply(const Gemm& gemm, const BFloat16* a, const BFloat16* b, float* c) const {
  call_gemm(bf16_gemm_, with_strides(gemm), a, b, c);
}

BlasModule::BlasModule(const Settings& settings, Identity identity, Blas library)
    : Module(settings, std::move(identity)), blas(std::move(library)) {
  omp_set_num_threads(settings.threads);
  // From here on its threads may be running, so it must never be unloaded.
  Dl_info library_file{};
  dladdr(blas.find<void>("cblas_sgemm"), &library_file);
  dlopen(library_file.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace bench
