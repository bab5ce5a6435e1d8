#include "benchmarks/workloads/tensor.h"

#include "benchmarks/backends/onednn/onednn.h"

namespace bench {
namespace {

using dnnl::algorithm;
using Layout = dnnl::memory::desc;

Layout view_layout(const Operand& operand, DType dtype, int rank) {
  Shape shape;
  Shape strides;
  for (int axis = operand.shape.rank() - rank; axis < operand.shape.rank(); ++axis) {
    shape.push_back(axis < 0 ? 1 : operand.shape[axis]);
    strides.push_back(axis < 0 ? operand.shape.elements() : operand.strides[axis]);
  }
  return operand.is_permuted() ? Layout(dnnl_dims(shape), dnnl_type(dtype), dnnl_dims(strides))
                               : dense(shape, dtype);
}

/// An input in row-major order: its fast kernels want all their tensors laid out alike.
dnnl::memory row_major(Program& program, int index, const Operand& operand, DType dtype, int rank) {
  const Layout view = view_layout(operand, dtype, rank);
  const dnnl::memory input = program.input(index, view);
  return operand.is_permuted() ? program.in_layout(input, dense(Shape(view.get_dims()), dtype))
                               : input;
}

using Build = std::function<void(Program&, const TensorCase&, const Shape& out)>;

Operation operation(std::string_view op, const Build& build) {
  return {std::string(op), only(DType::f32, DType::f16, DType::bf16),
          [build](const Request& request) {
            Program program;
            build(program, TensorCase(request), request.output.shape);
            return std::move(program).prepared();
          }};
}

struct Eltwise {
  algorithm kind;
  float alpha = 0;
  float beta = 0;
};

/// Up to three of its functions in a row, the later ones fused.
std::vector<Eltwise> eltwise_steps(UnaryOp function, float alpha) {
  switch (function) {
    case UnaryOp::exp:
      return {{algorithm::eltwise_exp}};
    case UnaryOp::log:
      return {{algorithm::eltwise_log}};
    case UnaryOp::sqrt:
      return {{algorithm::eltwise_sqrt}};
    case UnaryOp::relu:
      return {{algorithm::eltwise_relu}};
    case UnaryOp::relu6:
      return {{algorithm::eltwise_clip_v2, 0, 6}};
    case UnaryOp::silu:
      return {{algorithm::eltwise_swish, 1}};
    case UnaryOp::softplus:
      return {{algorithm::eltwise_soft_relu, 1}};
    case UnaryOp::log_sigmoid:
      return {{algorithm::eltwise_soft_relu, -1}};
    case UnaryOp::mish:
      return {{algorithm::eltwise_mish}};
    case UnaryOp::gelu:
      return {{algorithm::eltwise_gelu_erf}};
    case UnaryOp::leaky_relu:
    case UnaryOp::prelu:
      return {{algorithm::eltwise_relu, alpha}};
    case UnaryOp::elu:
      return {{algorithm::eltwise_elu, alpha}};
    case UnaryOp::scalar_mul:
      return {{algorithm::eltwise_linear, alpha}};
    case UnaryOp::relu_squared:
      return {{algorithm::eltwise_relu}, {algorithm::eltwise_square}};
    case UnaryOp::selu:
      return {{algorithm::eltwise_elu, kSeluAlpha}, {algorithm::eltwise_linear, kSeluScale}};
    case UnaryOp::celu:
      if (alpha == 1) return {{algorithm::eltwise_elu, 1}};
      if (alpha < 0) throw Unsupported("no celu with a negative alpha");
      return {{algorithm::eltwise_linear, 1 / alpha},
              {algorithm::eltwise_elu, 1},
              {algorithm::eltwise_linear, alpha}};
    case UnaryOp::step:
      break;
  }
  return {};
}

void add_unary(Program& program, const TensorCase& c, const Shape& shape) {
  const Layout layout = dense(shape, c.dtype);
  const dnnl::memory x = row_major(program, 0, c.x, c.dtype, shape.rank());
  const std::vector<Eltwise> steps = eltwise_steps(c.function, static_cast<float>(c.alpha));
  if (steps.size() == 1) {
    return program.add(dnnl::eltwise_forward::primitive_desc(
                           cpu_engine(), dnnl::prop_kind::forward_inference, steps[0].kind, layout,
                           layout, steps[0].alpha, steps[0].beta, attributes(), true),
                       {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, program.output(layout)}});
  }
  // Only the binary primitive's fast kernel fuses further steps, so a chain starts with x + 0.
  // With no steps it is x ≥ 0.
  dnnl::post_ops fused;
  for (const Eltwise& step : steps) fused.append_eltwise(step.kind, step.alpha, step.beta);
  dnnl::primitive_attr options = attributes();
  options.set_post_ops(fused);
  const Layout one = dense(Shape(std::vector<int64_t>(shape.rank(), 1)), DType::f32);
  const float zero = 0;
  program.add(dnnl::binary::primitive_desc(
                  cpu_engine(), steps.empty() ? algorithm::binary_ge : algorithm::binary_add,
                  layout, one, layout, options, true),
              {{DNNL_ARG_SRC_0, x},
               {DNNL_ARG_SRC_1, Program::packed(&zero, one, one)},
               {DNNL_ARG_DST, program.output(layout)}});
}

Build binary(algorithm kind) {
  return [kind](Program& program, const TensorCase& c, const Shape& shape) {
    dnnl::memory x = row_major(program, 0, c.x, c.dtype, shape.rank());
    dnnl::memory y = row_major(program, 1, c.y, c.dtype, shape.rank());
    // It broadcasts its second operand best.
    if (c.x.shape.elements() < c.y.shape.elements()) std::swap(x, y);
    const Layout out = dense(shape, c.dtype);
    program.add(dnnl::binary::primitive_desc(cpu_engine(), kind, x.get_desc(), y.get_desc(), out,
                                             attributes(), true),
                {{DNNL_ARG_SRC_0, x}, {DNNL_ARG_SRC_1, y}, {DNNL_ARG_DST, program.output(out)}});
  };
}

const bool kRegistered = [] {
  for (const std::string_view name : kUnaryNames) operation(name, add_unary);
  operation("add", binary(algorithm::binary_add));
  operation("mul", binary(algorithm::binary_mul));
  operation("transpose", [](Program& program, const TensorCase& c, const Shape& shape) {
    program.copy(program.input(0, view_layout(c.x, c.dtype, shape.rank())),
                 program.output(dense(shape, c.dtype)));
  });
  operation("sum", [](Program& program, const TensorCase& c, const Shape& /*shape*/) {
    const dnnl::memory x = row_major(program, 0, c.x, c.dtype, c.x.shape.rank());
    const Layout out = dense(c.kept_shape(), c.dtype);
    program.add(dnnl::reduction::primitive_desc(cpu_engine(), algorithm::reduction_sum,
                                                x.get_desc(), out, 0, 0, attributes(), true),
                {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, program.output(out)}});
  });
  operation("softmax", [](Program& program, const TensorCase& c, const Shape& shape) {
    const dnnl::memory x = row_major(program, 0, c.x, c.dtype, shape.rank());
    program.add(dnnl::softmax_forward::primitive_desc(
                    cpu_engine(), dnnl::prop_kind::forward_inference, algorithm::softmax_accurate,
                    x.get_desc(), x.get_desc(), c.axis(), attributes(), true),
                {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, program.output(x.get_desc())}});
  });
  operation("concat", [](Program& program, const TensorCase& c, const Shape& shape) {
    const dnnl::memory x = row_major(program, 0, c.x, c.dtype, shape.rank());
    const dnnl::memory y = row_major(program, 1, c.y, c.dtype, shape.rank());
    const Layout out = dense(shape, c.dtype);
    program.add(dnnl::concat::primitive_desc(cpu_engine(), out, c.axis(),
                                             {x.get_desc(), y.get_desc()}, attributes(), true),
                {{DNNL_ARG_MULTIPLE_SRC, x},
                 {DNNL_ARG_MULTIPLE_SRC + 1, y},
                 {DNNL_ARG_DST, program.output(out)}});
  });
  return true;
}();

}  // namespace
}  // namespace bench
