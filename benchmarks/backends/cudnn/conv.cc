// cuDNN names every image's axes as [n, c, h, w], and takes the layout from the strides.
#include "benchmarks/workloads/conv.h"
#include "benchmarks/backends/cudnn/graph.h"
#include "kernels/gpu/tensor.h"

namespace bench {
namespace {

using cudnn::Descriptor;
using cudnn::Tensor;

Shape strides_of(const ConvCase& c, const Shape& shape) {
  return c.nchw ? shape.row_major_strides()
                : shape.permuted({0, 2, 3, 1}).row_major_strides().permuted({0, 3, 1, 2});
}

Shape output_shape(const ConvCase& c) { return {c.n, c.o, c.out_height(), c.out_width()}; }

/// Whether an engine's arithmetic is what the case asks for.
bool accepts(const ConvCase& c, const cudnn::Notes& notes) {
  const bool rounds = notes[CUDNN_NUMERICAL_NOTE_TENSOR_CORE];
  const bool transforms = notes[CUDNN_NUMERICAL_NOTE_WINOGRAD] || notes[CUDNN_NUMERICAL_NOTE_FFT];
  if (notes[CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS] ||
      notes[CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13])
    return false;
  return transforms ? c.open_to_winograd() && !rounds : c.tf32 || !rounds;
}

/// `weights` is null if the argument is already in the images' layout.
std::vector<Algorithm> algorithms_for(const ConvCase& c, const float* weights, bool fused) {
  cudnn::Graph graph;
  const Shape x_shape = {c.n, c.c, c.h, c.w};
  const Shape w_shape = {c.o, c.c / c.groups, c.kernel_height(), c.k};
  const Shape y_shape = output_shape(c);
  const Tensor x = graph.argument(0, CUDNN_DATA_FLOAT, x_shape, strides_of(c, x_shape));
  const Tensor w = weights != nullptr
                       ? graph.constant(weights, w_shape, strides_of(c, w_shape))
                       : graph.argument(1, CUDNN_DATA_FLOAT, w_shape, strides_of(c, w_shape));
  const bool activates = fused && c.activation != Activation::none;
  const auto result = [&](bool is_last) {
    return is_last ? graph.argument(-1, CUDNN_DATA_FLOAT, y_shape, strides_of(c, y_shape))
                   : graph.inner(y_shape, strides_of(c, y_shape));
  };

  Tensor y = result(!fused);
  Descriptor window(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  window.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {c.pad_height(), c.pad})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {c.pad_height(), c.pad})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {c.two_dimensional ? c.dilation : 1, c.dilation})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {c.two_dimensional ? c.stride : 1, c.stride});
  graph.add(Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
                .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, {x.descriptor})
                .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, {w.descriptor})
                .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, {y.descriptor})
                .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, {window.finalize()})
                .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.F)
                .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.F));
  if (fused && c.bias) {
    const Shape shape = {1, c.o, 1, 1};
    y = graph.pointwise(CUDNN_POINTWISE_ADD,
                        {y, graph.argument(2, CUDNN_DATA_FLOAT, shape, strides_of(c, shape))},
                        result(!activates));
  }
  if (activates) {
    graph.pointwise(c.activation == Activation::relu   ? CUDNN_POINTWISE_RELU_FWD
                    : c.activation == Activation::gelu ? CUDNN_POINTWISE_GELU_FWD
                                                       : CUDNN_POINTWISE_SWISH_FWD,
                    {y}, result(true));
  }
  return graph.algorithms(fused ? "fused" : "plain",
                          [&](const cudnn::Notes& notes) { return accepts(c, notes); });
}

/// Follows each algorithm with the bias and the activation, in place.
void append_passes(std::vector<Algorithm>& algorithms, gpu::Plan& plan,
                   const gpu::DeviceInfo& device, const ConvCase& c) {
  using kernels::Unary;
  const int64_t plane = c.out_height() * c.out_width();
  const kernels::ConstView y(nullptr, DType::f32,
                             c.nchw ? Shape{c.n, c.o, plane} : Shape{c.n * plane, c.o, 1});
  const gpu::Plan* const bias =
      c.bias
          ? plan.adopt(
                gpu::apply(kernels::Binary::add, y, {nullptr, DType::f32, {c.o, 1}}).plan(device))
          : nullptr;
  const Unary function = c.activation == Activation::relu   ? Unary::relu
                         : c.activation == Activation::gelu ? Unary::gelu
                                                            : Unary::silu;
  const gpu::Plan* const activation = c.activation != Activation::none
                                          ? plan.adopt(gpu::apply({function}, y).plan(device))
                                          : nullptr;
  for (Algorithm& algorithm : algorithms) {
    algorithm.enqueue = [=, plain = algorithm.enqueue](const gpu::Arguments& arguments,
                                                       void* workspace, gpu::Stream stream) {
      plain(arguments, workspace, stream);
      if (bias != nullptr) bias->run({arguments.out(), arguments.in(2), arguments.out()}, stream);
      if (activation != nullptr) activation->run({arguments.out(), arguments.out()}, stream);
    };
  }
}

gpu::Recipe conv(const Request& request) {
  return {"cudnn", 0, [&request](gpu::Plan& plan, const gpu::DeviceInfo& device) {
            const ConvCase c(request);
            const float* weights = nullptr;
            if (c.nchw) {
              const int64_t channels = c.c / c.groups;
              const int64_t taps = c.k * c.k;
              std::vector<float> planar(c.o * c.depth());
              for (int64_t index = 0; index < std::ssize(planar); ++index) {
                const int64_t within = index % c.depth();
                planar[index - within + within % channels * taps + within / channels] =
                    request.buffers.in<float>(1)[index];
              }
              weights = plan.table(planar);
            }
            std::vector<Algorithm> algorithms;
            cudnn::try_form(algorithms, [&] { return algorithms_for(c, weights, false); });
            append_passes(algorithms, plan, device, c);
            if (c.bias || c.activation != Activation::none)
              cudnn::try_form(algorithms, [&] { return algorithms_for(c, weights, true); });
            take_fastest(plan, argument_bytes(request), algorithms, "cuDNN has no engine for it");
          }};
}

const GpuOperation kConv1d("conv1d", conv);
const GpuOperation kConv2d("conv2d", conv);

}  // namespace
}  // namespace bench
