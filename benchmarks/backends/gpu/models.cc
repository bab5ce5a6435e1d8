#include "benchmarks/backends/gpu/perceptron.h"
#include "kernels/gpu/conv.h"
#include "kernels/gpu/tensor.h"

namespace bench {
namespace {

using kernels::Binary;
using kernels::ConstView;

/// Makes a layer's input from the outputs of the layers before.
using Feed = std::function<void(gpu::Stream)>;
using Outputs = std::array<float*, UnetCase::kDepth - 1>;

Feed pool(gpu::Plan& plan, const gpu::DeviceInfo& device, const UnetCase& c, int layer,
          const Outputs& outputs, float* input) {
  // The greater of each pair of rows, then of each pair of pixels.
  const int64_t channels = UnetCase::kLayers[layer].in;
  const int64_t row = c.side(layer - 1) * channels;
  const int64_t rows = c.n * c.side(layer);
  const auto of_pairs = [&](int64_t pairs, int64_t length) {
    const ConstView first(nullptr, DType::f32, {pairs, length}, {2 * length, 1});
    return plan.adopt(gpu::apply(Binary::maximum, first, first).plan(device));
  };
  return [=, x = outputs[layer - 1], halved = plan.scratch<float>(rows * row),
          down = of_pairs(rows, row),
          across = of_pairs(rows * c.side(layer), channels)](gpu::Stream stream) {
    down->run({x, x + row, halved}, stream);
    across->run({halved, halved + channels, input}, stream);
  };
}

Feed enlarge_and_join(gpu::Plan& plan, const gpu::DeviceInfo& device, const UnetCase& c, int layer,
                      const Outputs& outputs, float* input) {
  const int64_t half = c.side(layer - 1);
  const int64_t channels = UnetCase::kLayers[layer - 1].out;
  // A stride of 0 repeats each row and each pixel.
  const ConstView large(nullptr, DType::f32, {c.n * half, 2, half, 2, channels},
                        {half * channels, 0, channels, 0, 1});
  const ConstView skip(nullptr, DType::f32,
                       {c.n * half, 2, half, 2, UnetCase::kLayers[4 - layer].out});
  return [=, join = plan.adopt(gpu::concat(large, skip, 4).plan(device))](gpu::Stream stream) {
    join->run({outputs[layer - 1], outputs[4 - layer], input}, stream);
  };
}

void plan_unet(gpu::Plan& plan, const gpu::DeviceInfo& device, const UnetCase& c) {
  constexpr int kLast = UnetCase::kDepth - 1;
  // Each later layer's input in turn; the last is the largest.
  float* const input = plan.scratch<float>(c.input_of(kLast).elements());
  Outputs outputs{};
  std::array<const gpu::Plan*, UnetCase::kDepth> convolutions{};
  std::array<Feed, UnetCase::kDepth> feeds;
  for (int layer = 0; layer <= kLast; ++layer) {
    const kernels::ConvAxis axis{.size = c.side(layer), .kernel = 3, .pad = 1};
    const kernels::ConvSpec spec = {c.n,
                                    axis,
                                    axis,
                                    UnetCase::kLayers[layer].in,
                                    UnetCase::kLayers[layer].out,
                                    1,
                                    UnetCase::activation(layer)};
    convolutions[layer] = plan.adopt(gpu::conv(spec, true).plan(device));
    if (layer < kLast) outputs[layer] = plan.scratch<float>(spec.output_elements());
    if (layer > 0)
      feeds[layer] = (layer < 3 ? pool : enlarge_and_join)(plan, device, c, layer, outputs, input);
  }
  plan.enqueue = [=](const gpu::Arguments& arguments, gpu::Stream stream) {
    for (int layer = 0; layer <= kLast; ++layer) {
      if (layer > 0) feeds[layer](stream);
      convolutions[layer]->run(
          {layer > 0 ? input : arguments.in(0), arguments.in(UnetCase::weight_index(layer)),
           arguments.in(UnetCase::bias_index(layer)),
           layer < kLast ? outputs[layer] : arguments.out()},
          stream);
    }
  };
}

const GpuOperation kInfer("mlp_infer", perceptron_from(gpu::matmul));
const GpuOperation kTrain("mlp_train", perceptron_from(gpu::matmul));
const GpuOperation kUnet("unet", [](const Request& request) -> gpu::Recipe {
  return {"unet", 0, [c = UnetCase(request)](gpu::Plan& plan, const gpu::DeviceInfo& device) {
            plan_unet(plan, device, c);
          }};
});

}  // namespace
}  // namespace bench
