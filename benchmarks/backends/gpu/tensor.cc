#include "kernels/gpu/tensor.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/backends/shared/tensor_functions.h"

namespace bench {
namespace {

using kernels::Binary;
using kernels::ConstView;

void add(std::string_view op,
         gpu::Recipe (*make)(const TensorCase&, const ConstView& x, const ConstView& y)) {
  const GpuOperation operation(std::string(op), [make](const Request& request) {
    const TensorCase c(request);
    return make(c, {nullptr, c.dtype, c.x.shape, c.x.strides},
                {nullptr, c.dtype, c.y.shape, c.y.strides});
  });
}

const bool kRegistered = [] {
  for (const std::string_view name : kUnaryNames) {
    add(name, [](auto& c, auto& x, auto& /*y*/) {
      return gpu::apply({library_function(c.function), c.alpha}, x);
    });
  }
  add("add", [](auto& /*c*/, auto& x, auto& y) { return gpu::apply(Binary::add, x, y); });
  add("mul", [](auto& /*c*/, auto& x, auto& y) { return gpu::apply(Binary::mul, x, y); });
  add("concat", [](auto& c, auto& x, auto& y) { return gpu::concat(x, y, c.axis()); });
  // The case's view already has the axes exchanged.
  add("transpose", [](auto& /*c*/, auto& x, auto& /*y*/) { return gpu::copy(x); });
  add("sum", [](auto& c, auto& x, auto& /*y*/) { return gpu::sum(x, c.axes); });
  add("argmax", [](auto& c, auto& x, auto& /*y*/) { return gpu::argmax(x, c.axis()); });
  add("softmax", [](auto& c, auto& x, auto& /*y*/) { return gpu::softmax(x, c.axis()); });
  add("logsumexp", [](auto& c, auto& x, auto& /*y*/) { return gpu::logsumexp(x, c.axis()); });
  add("cross_entropy", [](auto& /*c*/, auto& x, auto& /*y*/) { return gpu::cross_entropy(x); });
  add("cumsum", [](auto& c, auto& x, auto& /*y*/) { return gpu::cumsum(x, c.axis()); });
  add("sort", [](auto& c, auto& x, auto& /*y*/) { return gpu::sort(x, c.axis()); });
  add("topk", [](auto& c, auto& x, auto& /*y*/) { return gpu::topk(x, c.axis(), c.k); });
  return true;
}();

}  // namespace
}  // namespace bench
