// What Eigen's tensor operations share: arrays over raw memory, and inputs put in order.
#pragma once

#include <Eigen/Core>
#include <functional>

#include "benchmarks/backends/shared/tensor_loops.h"

namespace bench {

template <class T>
auto array_at(T* data, int64_t count) {
  using Array = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Array, Array>>(data, count);
}

/// Returns a view's elements in row-major order: where they are, or shuffled by the Tensor module
/// into `to`, or if that is null into memory of its own.
using InOrder = std::function<const void*(const void* stored, void* to)>;
InOrder in_order(const Operand& operand, DType dtype, int threads);

/// Refuses a permuted view of more axes than the Tensor code is compiled for.
std::string why_not_tensor(const Request& request);

/// Registers `make(T{}, case, request)`, which returns the run function, for f32 and f64. Eigen's
/// 16-bit arithmetic rounds every step to 16 bits, which the workloads don't allow.
template <class Make>
Operation wide_operation(std::string_view op, const Make& make) {
  return {std::string(op),
          [](const Request& request) {
            return size_of(request.dtype()) == 2 ? only(DType::f32)(request)
                                                 : why_not_tensor(request);
          },
          [make](const Request& request) {
            const TensorCase c(request);
            return c.dtype == DType::f64 ? Prepared{make(double{}, c, request)}
                                         : Prepared{make(float{}, c, request)};
          }};
}

}  // namespace bench
