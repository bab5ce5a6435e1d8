// The matmul workload around a library's plain product: batches, widening, bias and activation.
#pragma once

#include <vector>

#include "benchmarks/backends/shared/passes.h"
#include "benchmarks/module/module.h"
#include "benchmarks/workloads/matmul.h"

namespace bench {

/// `product(a, b, sums)` multiplies one pair of matrices of `Operand`s. If that is not the stored
/// type T, the operands are widened first: in every run, but for a constant b.
template <class T, class Operand, class Product>
std::function<void(const Buffers&)> composed_matmul(const Request& request, Product product) {
  using Sum = kernels::Compute<T>;
  constexpr bool kWidens = !std::is_same_v<T, Operand>;
  constexpr bool kNarrows = !std::is_same_v<T, Sum>;
  const MatmulCase c(request);
  std::vector<Operand> wide_a(kWidens ? c.batch * c.m * c.k : 0);
  std::vector<Operand> wide_b(kWidens ? c.batch * c.k * c.n : 0);
  std::vector<Sum> wide_out(kNarrows ? c.batch * c.m * c.n : 0);
  if constexpr (kWidens) {
    if (c.constant_b) widen(request.buffers.in<T>(1), wide_b.size(), wide_b.data());
  }
  return [=, threads = request.settings().threads, wide_a = std::move(wide_a),
          wide_b = std::move(wide_b),
          wide_out = std::move(wide_out)](const Buffers& buffers) mutable {
    for_each_call(c.batch, 2.0 * c.m * c.n * c.k, threads, [&](int64_t matrix) {
      const Operand* a = (kWidens ? wide_a.data() : buffers.in<Operand>(0)) + matrix * c.m * c.k;
      const Operand* b = (kWidens ? wide_b.data() : buffers.in<Operand>(1)) + matrix * c.k * c.n;
      Sum* sums = (kNarrows ? wide_out.data() : buffers.out<Sum>()) + matrix * c.m * c.n;
      if constexpr (kWidens) {
        widen(buffers.in<T>(0) + matrix * c.m * c.k, c.m * c.k, &wide_a[matrix * c.m * c.k]);
        if (!c.constant_b)
          widen(buffers.in<T>(1) + matrix * c.k * c.n, c.k * c.n, &wide_b[matrix * c.k * c.n]);
      }
      product(a, b, sums);
      if (kNarrows || c.bias || c.activation != Activation::none) {
        finish_rows(sums, c.bias ? buffers.in<T>(2) : nullptr, c.activation, c.m, c.n,
                    buffers.out<T>() + matrix * c.m * c.n);
      }
    });
  };
}

}  // namespace bench
