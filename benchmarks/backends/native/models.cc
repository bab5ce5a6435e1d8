#include <vector>

#include "benchmarks/backends/native/native.h"
#include "benchmarks/backends/shared/perceptron.h"
#include "kernels/conv/conv.h"
#include "kernels/core/buffer.h"
#include "kernels/matmul/matmul.h"
#include "kernels/tensor/tensor.h"

namespace bench {
namespace {

using kernels::Binary;
using kernels::ConstView;
using kernels::View;

Prepared prepare_layers(const Request& request) {
  const PerceptronCase c(request);
  const kernels::Execution execution = execution_of(request);
  const auto product = [=](const Layer& layer) -> LayerProduct {
    const kernels::MatmulSpec spec{.m = layer.m,
                                   .n = layer.n,
                                   .k = layer.k,
                                   .transpose_a = layer.transpose_a,
                                   .transpose_b = layer.transpose_b,
                                   .activation = layer.relu ? Activation::relu : Activation::none,
                                   .alpha = layer.alpha,
                                   .beta = layer.accumulates ? 1.0 : 0.0};
    const auto plan =
        share(layer.constant_b != nullptr ? kernels::Matmul(spec, layer.constant_b, execution)
                                          : kernels::Matmul(spec, execution));
    return [plan](const float* a, const float* b, float* out) { plan->run_unchecked(a, b, out); };
  };
  const auto error = [=, dot = product({.m = 1, .n = 1, .k = c.batch * c.outputs})](
                         float* y, const float* target, int64_t count) {
    const View view(y, {count});
    apply(Binary::subtract, view, {target, {count}}, view, execution);
    float loss = 0;
    dot(y, y, &loss);
    return loss;
  };
  const auto gate = [=](const float* hidden, float* gradient, int64_t count) {
    const View view(gradient, {count});
    apply(Binary::gate, {hidden, {count}}, view, view, execution);
  };
  return prepare_perceptron(request, {product, error, gate});
}

class Unet {
 public:
  explicit Unet(const Request& request) : c_(request), execution_(execution_of(request)) {
    const auto constant = [&](int index) {
      return std::span(request.buffers.in<float>(index), request.inputs[index].shape.elements());
    };
    for (int layer = 0; layer < UnetCase::kDepth; ++layer) {
      const kernels::ConvAxis axis{.size = c_.side(layer), .kernel = 3, .pad = 1};
      convolutions_.emplace_back(kernels::ConvSpec{.images = 1,
                                                   .height = axis,
                                                   .width = axis,
                                                   .in_channels = UnetCase::kLayers[layer].in,
                                                   .out_channels = UnetCase::kLayers[layer].out,
                                                   .activation = UnetCase::activation(layer)},
                                 constant(UnetCase::weight_index(layer)),
                                 constant(UnetCase::bias_index(layer)), execution_);
    }
    c_.n = 1;
    for (int layer = 0; layer + 1 < UnetCase::kDepth; ++layer)
      outputs_.emplace_back(c_.output_of(layer).elements());
    input_ = kernels::Buffer<float>(c_.input_of(UnetCase::kDepth - 1).elements());
  }

  /// One image, so that a batch's layers stay in cache as one image's do.
  void run(const float* x, float* y) {
    for (int layer = 0; layer < UnetCase::kDepth; ++layer) {
      if (layer > 0) layer < 3 ? pool(layer) : enlarge_and_join(layer);
      convolutions_[layer].run(
          std::span(layer == 0 ? x : input_.data(), c_.input_of(layer).elements()),
          std::span(layer + 1 < UnetCase::kDepth ? outputs_[layer].data() : y,
                    c_.output_of(layer).elements()));
    }
  }

 private:
  void pool(int layer) {
    const int64_t side = c_.side(layer);
    const int64_t channels = UnetCase::kLayers[layer].in;
    const int64_t row = 2 * side * channels;
    const auto corner = [&](int64_t down, int64_t right) {
      return ConstView(outputs_[layer - 1].data() + down * row + right * channels, DType::f32,
                       {side, side, channels}, {2 * row, 2 * channels, 1});
    };
    const View left(input_.data(), {side, side, channels});
    const View right(input_.data() + side * side * channels, left.shape);
    apply(Binary::maximum, corner(0, 0), corner(1, 0), left, execution_);
    apply(Binary::maximum, corner(0, 1), corner(1, 1), right, execution_);
    apply(Binary::maximum, left, right, left, execution_);
  }

  void enlarge_and_join(int layer) {
    const int64_t half = c_.side(layer - 1);
    const int64_t channels = UnetCase::kLayers[layer - 1].out;
    // A stride of 0 repeats each row and each pixel.
    const ConstView large(outputs_[layer - 1].data(), DType::f32, {half, 2, half, 2, channels},
                          {half * channels, 0, channels, 0, 1});
    const ConstView skip(outputs_[4 - layer].data(),
                         {half, 2, half, 2, UnetCase::kLayers[4 - layer].out});
    concat(large, skip, 4, {input_.data(), {half, 2, half, 2, UnetCase::kLayers[layer].in}},
           execution_);
  }

  UnetCase c_;
  kernels::Execution execution_;
  std::vector<kernels::Conv> convolutions_;
  std::vector<kernels::Buffer<float>> outputs_;
  /// Each later layer's input in turn; the last is the largest.
  kernels::Buffer<float> input_;
};

const Operation kInfer("mlp_infer", prepare_layers);
const Operation kTrain("mlp_train", prepare_layers);
const Operation kUnet("unet", [](const Request& request) -> Prepared {
  return {[c = UnetCase(request), model = std::make_shared<Unet>(request)](const Buffers& buffers) {
    const int64_t each = c.size * c.size * 3;
    for (int64_t image = 0; image < c.n; ++image)
      model->run(buffers.in<float>(0) + image * each, buffers.out<float>() + image * each);
  }};
});

}  // namespace
}  // namespace bench
