#include "benchmarks/workloads/conv.h"

#include "benchmarks/backends/onednn/onednn.h"

namespace bench {
namespace {

using Layout = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
constexpr auto kF32 = dnnl::memory::data_type::f32;

/// A dense array whose axes are stored in `order`, with those of size 1 that conv1d lacks left out.
Layout stored(const ConvCase& c, const Shape& sizes, const Shape& order) {
  const Shape steps = sizes.permuted(order).row_major_strides();
  Dims dims = dnnl_dims(sizes);
  Dims strides(dims.size());
  for (int axis = 0; axis < order.rank(); ++axis) strides[order[axis]] = steps[axis];
  if (!c.two_dimensional) {
    dims.erase(dims.end() - 2);
    strides.erase(strides.end() - 2);
  }
  return {dims, kF32, strides};
}

Prepared prepare(const Request& request) {
  const ConvCase c(request);
  const Shape order = c.nchw ? Shape{0, 1, 2, 3} : Shape{0, 2, 3, 1};
  const Layout x = stored(c, {c.n, c.c, c.h, c.w}, order);
  const Layout out = stored(c, {c.n, c.o, c.out_height(), c.out_width()}, order);
  const Layout weights =
      c.groups == 1 ? stored(c, {c.o, c.c, c.kernel_height(), c.k}, {0, 2, 3, 1})
                    : stored(c, {c.groups, c.o / c.groups, c.c / c.groups, c.kernel_height(), c.k},
                             {0, 1, 3, 4, 2});
  const Layout bias = c.bias ? dense({c.o}, DType::f32) : Layout();
  const auto any = [](const Layout& like) {
    return Layout(like.get_dims(), kF32, dnnl::memory::format_tag::any);
  };
  const auto each_axis = [&](int64_t value) { return Dims(c.two_dimensional ? 2 : 1, value); };
  const auto describe = [&](const Layout& source, const Layout& target) {
    return dnnl::convolution_forward::primitive_desc(
        cpu_engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto, source,
        any(weights), bias, target, each_axis(c.stride), each_axis(c.dilation - 1),
        each_axis(c.pad), each_axis(c.pad), attributes(c.activation), true);
  };
  // Its own kernels take NHWC as it is. Where it would fall back on im2col, it chooses the layouts,
  // and the reorders are timed.
  auto descriptor = describe(x, out);
  const std::string_view implementation = descriptor ? descriptor.impl_info_str() : "ref";
  if (implementation.starts_with("ref") || implementation.find("gemm:") != std::string_view::npos)
    descriptor = describe(any(x), any(out));
  if (!descriptor) throw Unsupported("no implementation for this CPU");

  Program program;
  const dnnl::memory output = program.output(out);
  const dnnl::memory result =
      descriptor.dst_desc() == out ? output : dnnl::memory(descriptor.dst_desc(), cpu_engine());
  Program::Arguments arguments = {
      {DNNL_ARG_SRC, program.in_layout(program.input(0, x), descriptor.src_desc())},
      {DNNL_ARG_WEIGHTS,
       Program::packed(request.buffers.in(1), weights, descriptor.weights_desc())},
      {DNNL_ARG_DST, result}};
  if (c.bias) arguments.emplace_back(DNNL_ARG_BIAS, program.input(2, bias));
  program.add(descriptor, arguments);
  if (result != output) program.copy(result, output);
  return std::move(program).prepared();
}

const Operation kConv1d("conv1d", prepare);
const Operation kConv2d("conv2d", prepare);

}  // namespace
}  // namespace bench
