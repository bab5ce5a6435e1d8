// A back end with one operation: kernels_bench --module=mine.so --ops=matmul
#include "benchmarks/module/module.h"
#include "benchmarks/workloads/matmul.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  return std::make_unique<Module>(settings, Identity{.version = "1.0", .kernel = "loops"});
}

namespace {

std::string why_not(const bench::Request& request) {
  const bench::MatmulCase c(request);
  const bool plain =
      !c.transpose_a && !c.transpose_b && !c.bias && c.activation == bench::Activation::none;
  return plain && c.batch == 1 && c.dtype == bench::DType::f32 ? "" : "only one plain f32 product";
}

bench::Prepared prepare(const bench::Request& request) {
  return {[c = bench::MatmulCase(request)](const bench::Buffers& buffers) {
    const auto* a = buffers.in<float>(0);
    const auto* b = buffers.in<float>(1);
    auto* out = buffers.out<float>();
    std::fill_n(out, c.m * c.n, 0.F);
    for (int64_t i = 0; i < c.m; ++i) {
      for (int64_t p = 0; p < c.k; ++p) {
        for (int64_t j = 0; j < c.n; ++j) out[i * c.n + j] += a[i * c.k + p] * b[p * c.n + j];
      }
    }
  }};
}

const bench::Operation kMatmul("matmul", why_not, prepare);

}  // namespace
