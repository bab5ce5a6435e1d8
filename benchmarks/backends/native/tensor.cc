#include "kernels/tensor/tensor.h"

#include "benchmarks/backends/native/native.h"
#include "benchmarks/backends/shared/tensor_functions.h"

namespace bench {
namespace {

/// A call's arguments. The views are made once, and pointed at each run's buffers.
struct Call {
  TensorCase c;
  kernels::ConstView x;
  kernels::ConstView y;
  kernels::View out;
  kernels::Execution execution;
};

template <class Body>
Operation operation(std::string_view op, const Body& body) {
  return {std::string(op), [body](const Request& request) -> Prepared {
            const TensorCase c(request);
            return {[body, has_y = request.inputs.size() > 1,
                     call = Call{c,
                                 {nullptr, c.dtype, c.x.shape, c.x.strides},
                                 {nullptr, c.dtype, c.y.shape, c.y.strides},
                                 {nullptr, request.output.dtype, request.output.shape},
                                 execution_of(request)}](const Buffers& buffers) mutable {
              call.x.data = buffers.inputs[0];
              if (has_y) call.y.data = buffers.inputs[1];
              call.out.data = buffers.output;
              body(call);
            }};
          }};
}

Operation binary(std::string_view op, kernels::Binary function) {
  return operation(op, [function](const Call& call) {
    apply(function, call.x, call.y, call.out, call.execution);
  });
}

Operation along_axis(std::string_view op, decltype(kernels::softmax)* function) {
  return operation(op, [function](const Call& call) {
    function(call.x, call.c.axis(), call.out, call.execution);
  });
}

const bool kRegistered = [] {
  for (const std::string_view name : kUnaryNames) {
    operation(name, [](const Call& call) {
      kernels::apply({library_function(call.c.function), call.c.alpha}, call.x, call.out,
                     call.execution);
    });
  }
  binary("add", kernels::Binary::add);
  binary("mul", kernels::Binary::mul);
  along_axis("argmax", kernels::argmax);
  along_axis("softmax", kernels::softmax);
  along_axis("logsumexp", kernels::logsumexp);
  along_axis("cumsum", kernels::cumsum);
  along_axis("sort", kernels::sort);
  operation("sum", [](const Call& call) { sum(call.x, call.c.axes, call.out, call.execution); });
  operation("topk", [](const Call& call) {
    topk(call.x, call.c.axis(), call.c.k, call.out, call.execution);
  });
  operation("concat", [](const Call& call) {
    concat(call.x, call.y, call.c.axis(), call.out, call.execution);
  });
  // The case's view already has the axes exchanged.
  operation("transpose", [](const Call& call) { kernels::copy(call.x, call.out, call.execution); });
  operation("cross_entropy", [](const Call& call) {
    cross_entropy(call.x,
                  {static_cast<const int64_t*>(call.y.data), static_cast<size_t>(call.x.shape[0])},
                  call.out, call.execution);
  });
  return true;
}();

}  // namespace
}  // namespace bench
