#include "benchmarks/backends/onednn/onednn.h"
#include "benchmarks/backends/shared/peer_perceptron.h"

namespace bench {
namespace {

using dnnl::memory;
using Order = memory::format_tag;
constexpr auto kFloat = memory::data_type::f32;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

LayerProduct product(const Layer& layer) {
  const memory::desc a({layer.m, layer.k}, kFloat, layer.transpose_a ? Order::ba : Order::ab);
  const memory::desc b({layer.k, layer.n}, kFloat, layer.transpose_b ? Order::ba : Order::ab);
  const memory::desc c = dense({layer.m, layer.n}, DType::f32);
  dnnl::primitive_attr options = attributes(layer.relu ? Activation::relu : Activation::none);
  if (layer.accumulates) {
    dnnl::post_ops sum;
    sum.append_sum();
    options.set_post_ops(sum);
  }
  if (layer.alpha != 1) options.set_scales_mask(DNNL_ARG_SRC, 0);
  const dnnl::matmul::primitive_desc descriptor(
      cpu_engine(), a,
      layer.constant_b != nullptr ? memory::desc(b.get_dims(), kFloat, Order::any) : b, c, options);

  Program program;
  Program::Arguments arguments = {
      {DNNL_ARG_SRC, program.input(0, a)},
      {DNNL_ARG_WEIGHTS, layer.constant_b != nullptr
                             ? Program::packed(layer.constant_b, b, descriptor.weights_desc())
                             : program.input(1, b)},
      {DNNL_ARG_DST, program.output(c)}};
  const auto alpha = static_cast<float>(layer.alpha);
  if (layer.alpha != 1)
    arguments.emplace_back(DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC,
                           Program::packed(&alpha, dense({1}, DType::f32), dense({1}, DType::f32)));
  program.add(descriptor, arguments);
  return [program](const float* left, const float* right, float* out) mutable {
    const std::array<const void*, 2> inputs = {left, right};
    program.run({inputs.data(), out});
  };
}

/// oneDNN lists an image's axes as n, c, h, w, whatever their order in memory.
memory::desc channels_last(const Shape& shape) {
  return {{shape[0], shape[3], shape[1], shape[2]}, kFloat, Order::nhwc};
}

memory add_pooling(Program& program, const memory& x, const Shape& shape) {
  const memory y(channels_last(shape), cpu_engine());
  program.add(dnnl::pooling_forward::primitive_desc(
                  cpu_engine(), kInference, dnnl::algorithm::pooling_max, x.get_desc(),
                  y.get_desc(), {2, 2}, {2, 2}, {0, 0}, {0, 0}, {0, 0}, attributes()),
              {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
  return y;
}

memory add_enlarge_and_join(Program& program, const memory& x, const memory& skip,
                            const Shape& shape) {
  const memory large(channels_last({shape[0], shape[1], shape[2], x.get_desc().get_dims()[1]}),
                     cpu_engine());
  const memory y(channels_last(shape), cpu_engine());
  program.add(dnnl::resampling_forward::primitive_desc(
                  cpu_engine(), kInference, dnnl::algorithm::resampling_nearest, x.get_desc(),
                  large.get_desc(), attributes()),
              {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, large}});
  program.add(
      dnnl::concat::primitive_desc(cpu_engine(), y.get_desc(), 1,
                                   {large.get_desc(), skip.get_desc()}, attributes()),
      {{DNNL_ARG_MULTIPLE_SRC, large}, {DNNL_ARG_MULTIPLE_SRC + 1, skip}, {DNNL_ARG_DST, y}});
  return y;
}

Prepared prepare_unet(const Request& request) {
  const UnetCase c(request);
  Program program;
  std::array<memory, UnetCase::kDepth> outputs;
  for (int layer = 0; layer < UnetCase::kDepth; ++layer) {
    const memory x = layer == 0  ? program.input(0, channels_last(c.input_of(0)))
                     : layer < 3 ? add_pooling(program, outputs[layer - 1], c.input_of(layer))
                                 : add_enlarge_and_join(program, outputs[layer - 1],
                                                        outputs[4 - layer], c.input_of(layer));
    const memory::desc y = channels_last(c.output_of(layer));
    outputs[layer] = layer + 1 < UnetCase::kDepth ? memory(y, cpu_engine()) : program.output(y);
    const memory::desc weight = channels_last(request.inputs[UnetCase::weight_index(layer)].shape);
    const memory::desc bias = dense({UnetCase::kLayers[layer].out}, DType::f32);
    const dnnl::convolution_forward::primitive_desc descriptor(
        cpu_engine(), kInference, dnnl::algorithm::convolution_auto, x.get_desc(),
        {weight.get_dims(), kFloat, Order::any}, bias, y, {1, 1}, {1, 1}, {1, 1},
        attributes(UnetCase::activation(layer)));
    program.add(
        descriptor,
        {{DNNL_ARG_SRC, x},
         {DNNL_ARG_WEIGHTS, Program::packed(request.buffers.in(UnetCase::weight_index(layer)),
                                            weight, descriptor.weights_desc())},
         {DNNL_ARG_BIAS,
          Program::packed(request.buffers.in(UnetCase::bias_index(layer)), bias, bias)},
         {DNNL_ARG_DST, outputs[layer]}});
  }
  return std::move(program).prepared();
}

Prepared prepare_layers(const Request& request) {
  return prepare_peer_perceptron(request, product);
}

const Operation kInfer("mlp_infer", prepare_layers);
const Operation kTrain("mlp_train", prepare_layers);
const Operation kUnet("unet", prepare_unet);

}  // namespace
}  // namespace bench
