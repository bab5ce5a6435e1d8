// The public elementwise operations.
#include "kernels/tensor/tiling.h"

namespace kernels {
namespace {

/// An element's arithmetic on one core, beyond moving it.
double nanoseconds_of(Unary function, DType dtype) {
  return tensor::is_cheap(function) ? 0 : dtype == DType::f64 ? 0.4 : 0.08;
}

}  // namespace

void apply(UnaryFunction function, const ConstView& x, const View& out, Execution execution) {
  tensor::require_floating("apply", out.dtype);
  require(function.kind != Unary::celu || function.alpha != 0, "celu: alpha must not be 0");
  execution = execution.resolved();
  tensor::run_map("apply",
                  {tensor::unary_kernel(execution.isa, function.kind, out.dtype),
                   1,
                   {x.data},
                   out.data,
                   size_of(out.dtype),
                   function.alpha,
                   nanoseconds_of(function.kind, out.dtype)},
                  x, nullptr, out, execution);
}

void apply(Binary function, const ConstView& x, const ConstView& y, const View& out,
           Execution execution) {
  tensor::require_floating("apply", out.dtype);
  execution = execution.resolved();
  const auto fusion = size_of(out.dtype) == 2   ? tensor::Fusion::none
                      : function == Binary::add ? tensor::Fusion::add
                      : function == Binary::mul ? tensor::Fusion::multiply
                                                : tensor::Fusion::none;
  tensor::run_map("apply",
                  {tensor::binary_kernel(execution.isa, function, out.dtype),
                   2,
                   {x.data, y.data},
                   out.data,
                   size_of(out.dtype),
                   1,
                   0,
                   fusion},
                  x, &y, out, execution);
}

void copy(const ConstView& x, const View& out, Execution execution) {
  const int64_t size = size_of(out.dtype);
  require(size > 1, "copy: u8 is not supported");
  execution = execution.resolved();
  tensor::run_map("copy",
                  {.kernel = tensor::copy_kernel(execution.isa, size),
                   .input_count = 1,
                   .inputs = {x.data},
                   .out = out.data,
                   .element_size = size,
                   .fusion = tensor::Fusion::copy},
                  x, nullptr, out, execution);
}

void transpose(const ConstView& x, const View& out, Execution execution) {
  const int rank = x.shape.rank();
  require(rank >= 2, "transpose: shape ", x.shape, " has fewer than two axes");
  ConstView exchanged = x;
  std::swap(exchanged.shape[rank - 1], exchanged.shape[rank - 2]);
  std::swap(exchanged.strides[rank - 1], exchanged.strides[rank - 2]);
  require(out.shape == exchanged.shape, "transpose: out has shape ", out.shape, " and must have ",
          exchanged.shape);
  copy(exchanged, out, execution);
}

}  // namespace kernels
