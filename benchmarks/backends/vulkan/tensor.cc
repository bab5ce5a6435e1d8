#include "kernels/vulkan/tensor.h"

#include "benchmarks/backends/shared/tensor_functions.h"
#include "benchmarks/backends/vulkan/device_module.h"

namespace bench {
namespace {

using kernels::ConstView;

void add(std::string_view op,
         vulkan::Recipe (*make)(const TensorCase&, const ConstView& x, const ConstView& y),
         const WhyNot& why_not = only(DType::f32, DType::f16, DType::bf16)) {
  const VulkanOperation operation(std::string(op), why_not, [make](const Request& request) {
    const TensorCase c(request);
    return make(c, {nullptr, c.dtype, c.x.shape, c.x.strides},
                {nullptr, c.dtype, c.y.shape, c.y.strides});
  });
}

const bool kRegistered = [] {
  for (const std::string_view name : kUnaryNames) {
    add(name, [](auto& c, auto& x, auto& /*y*/) {
      return vulkan::apply({library_function(c.function), c.alpha}, x);
    });
  }
  add("add",
      [](auto& /*c*/, auto& x, auto& y) { return vulkan::apply(kernels::Binary::add, x, y); });
  add("mul",
      [](auto& /*c*/, auto& x, auto& y) { return vulkan::apply(kernels::Binary::mul, x, y); });
  // The case's view already has the axes exchanged.
  add("transpose", [](auto& /*c*/, auto& x, auto& /*y*/) { return vulkan::copy(x); });
  add("sum", [](auto& c, auto& x, auto& /*y*/) { return vulkan::sum(x, c.axes); });
  add("logsumexp", [](auto& c, auto& x, auto& /*y*/) { return vulkan::logsumexp(x, c.axis()); });
  add("softmax", [](auto& c, auto& x, auto& /*y*/) { return vulkan::softmax(x, c.axis()); });
  add("argmax", [](auto& c, auto& x, auto& /*y*/) { return vulkan::argmax(x, c.axis()); });
  add("cumsum", [](auto& c, auto& x, auto& /*y*/) { return vulkan::cumsum(x, c.axis()); });
  add(
      "sort", [](auto& c, auto& x, auto& /*y*/) { return vulkan::sort(x, c.axis()); },
      only(DType::f32));
  add(
      "topk", [](auto& c, auto& x, auto& /*y*/) { return vulkan::topk(x, c.axis(), c.k); },
      only(DType::f32));
  return true;
}();

}  // namespace
}  // namespace bench
