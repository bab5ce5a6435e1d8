#include "benchmarks/workloads/matmul.h"

#include "benchmarks/backends/onednn/onednn.h"

namespace bench {
namespace {

Prepared prepare(const Request& request) {
  using Layout = dnnl::memory::desc;
  using Order = dnnl::memory::format_tag;
  const MatmulCase c(request);
  const auto type = dnnl_type(c.dtype);
  // Some of its kernels take only matrices.
  const auto layout = [&](int64_t batch, int64_t rows, int64_t columns, Order matrix,
                          Order batched) {
    return c.batch == 1 ? Layout({rows, columns}, type, matrix)
                        : Layout({batch, rows, columns}, type, batched);
  };
  const auto stored = [&](int64_t batch, int64_t rows, int64_t columns, bool transposed) {
    return transposed ? layout(batch, rows, columns, Order::ba, Order::acb)
                      : layout(batch, rows, columns, Order::ab, Order::abc);
  };
  const Layout a = stored(c.batch, c.m, c.k, c.transpose_a);
  const Layout b = stored(c.batch, c.k, c.n, c.transpose_b);
  const Layout bias = c.bias ? stored(1, 1, c.n, false) : Layout();
  const Layout out = stored(c.batch, c.m, c.n, false);
  const dnnl::matmul::primitive_desc descriptor(
      cpu_engine(), a, c.constant_b ? layout(c.batch, c.k, c.n, Order::any, Order::any) : b, bias,
      out, attributes(c.activation), true);
  if (!descriptor) throw Unsupported("no " + request.text("dtype") + " matmul for this CPU");

  Program program;
  Program::Arguments arguments = {
      {DNNL_ARG_SRC, program.input(0, a)},
      {DNNL_ARG_WEIGHTS, c.constant_b
                             ? Program::packed(request.buffers.in(1), b, descriptor.weights_desc())
                             : program.input(1, b)},
      {DNNL_ARG_DST, program.output(out)}};
  if (c.bias) arguments.emplace_back(DNNL_ARG_BIAS, program.input(2, bias));
  program.add(descriptor, arguments);
  return std::move(program).prepared();
}

const Operation kMatmul("matmul", only(DType::f32, DType::f16, DType::bf16), prepare);

}  // namespace
}  // namespace bench
