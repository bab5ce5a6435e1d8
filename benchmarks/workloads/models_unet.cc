
#include <cmath>
#include <format>
#include <set>

#include "benchmarks/api/workload.h"
#include "benchmarks/workloads/models.h"

namespace bench {
namespace {

struct Image {
  int64_t side = 0, channels = 0;
  std::vector<double> values = std::vector<double>(side * side * channels);

  double* at(int64_t row, int64_t column) { return &values[(row * side + column) * channels]; }
};

Image convolve(Image x, const Tensor& weight, const Tensor& bias, Activation activation) {
  Image y{x.side, bias.size()};
  // As [3,3,in,out], so that the innermost loop has no sum to wait for.
  std::vector<double> taps(weight.size());
  for (int64_t index = 0; index < weight.size(); ++index)
    taps[index % (9 * x.channels) * y.channels + index / (9 * x.channels)] = weight[index];
  for (int64_t pixel = 0; pixel < x.side * x.side; ++pixel) {
    double* sums = y.at(0, pixel);
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int64_t row = pixel / x.side + tap / 3 - 1;
      const int64_t column = pixel % x.side + tap % 3 - 1;
      if (std::min(row, column) < 0 || std::max(row, column) >= x.side) continue;
      for (int64_t in = 0; in < x.channels; ++in) {
        const double value = x.at(row, column)[in];
        for (int64_t out = 0; out < y.channels; ++out)
          sums[out] += value * taps[(tap * x.channels + in) * y.channels + out];
      }
    }
    for (int64_t out = 0; out < y.channels; ++out)
      sums[out] = activate(activation, {sums[out] + bias[out], 0}, DType::f32).value;
  }
  return y;
}

Image pool(Image x) {
  Image y{x.side / 2, x.channels};
  std::ranges::fill(y.values, -INFINITY);
  for (int64_t pixel = 0; pixel < x.side * x.side; ++pixel) {
    double* greatest = y.at(pixel / x.side / 2, pixel % x.side / 2);
    for (int64_t channel = 0; channel < x.channels; ++channel)
      greatest[channel] = std::max(greatest[channel], x.at(0, pixel)[channel]);
  }
  return y;
}

Image enlarge_and_join(Image x, Image skip) {
  Image y{skip.side, x.channels + skip.channels};
  for (int64_t pixel = 0; pixel < y.side * y.side; ++pixel) {
    double* rest =
        std::copy_n(x.at(pixel / y.side / 2, pixel % y.side / 2), x.channels, y.at(0, pixel));
    std::copy_n(skip.at(0, pixel), skip.channels, rest);
  }
  return y;
}

Signature signature(const Case& keys) {
  const UnetCase c(keys);
  kernels::require(c.size % 4 == 0, "size:", c.size,
                   " is not a multiple of 4, as two poolings need");
  kernels::require(product({c.n, c.size, c.size}) <= 1 << 22,
                   "n x size x size is limited to 2^22 pixels");
  Signature result{{{"x", DType::f32, c.input_of(0)}},
                   {"out", DType::f32, c.output_of(UnetCase::kDepth - 1)}};
  result.inputs.resize(1 + 2 * UnetCase::kDepth);
  for (int layer = 0; layer < UnetCase::kDepth; ++layer) {
    const auto [in, out, shrink] = UnetCase::kLayers[layer];
    result.inputs[UnetCase::weight_index(layer)] = {
        std::format("w{}", layer + 1), DType::f32, {out, 3, 3, in}, true};
    result.inputs[UnetCase::bias_index(layer)] = {
        std::format("b{}", layer + 1), DType::f32, {out}, true};
    result.flops += 2.0 * 9 * in * c.output_of(layer).elements();
  }
  return result;
}

/// He's initialisation, which keeps every layer's values near 1.
void fill(const Case& /*keys*/, Tensors& inputs, Random& random) {
  for (int layer = 0; layer < UnetCase::kDepth; ++layer) {
    const double limit = std::sqrt(6.0 / (9 * UnetCase::kLayers[layer].in));
    inputs[UnetCase::weight_index(layer)].fill_uniform(random, -limit, limit);
    inputs[UnetCase::bias_index(layer)].fill_uniform(random, -0.1, 0.1);
  }
}

Expected reference(const Case& keys, const Tensors& inputs, Random& random) {
  const UnetCase c(keys);
  // Five layers, each open to Winograd's method. TF32 is off by ten times this.
  Expected expected{.norm_bound = 0x1p-14};
  const int64_t each = c.size * c.size * 3;
  for (const int64_t image : std::set<int64_t>{0, random.between(0, c.n - 1), c.n - 1}) {
    std::array<Image, UnetCase::kDepth> outputs;
    for (int layer = 0; layer < UnetCase::kDepth; ++layer) {
      const float* x = inputs[0].data<float>() + image * each;
      const Image input = layer == 0  ? Image{c.size, 3, {x, x + each}}
                          : layer < 3 ? pool(outputs[layer - 1])
                                      : enlarge_and_join(outputs[layer - 1], outputs[4 - layer]);
      outputs[layer] = convolve(input, inputs[UnetCase::weight_index(layer)],
                                inputs[UnetCase::bias_index(layer)], UnetCase::activation(layer));
    }
    for (int64_t index = 0; index < each; ++index) {
      expected.positions.push_back(image * each + index);
      expected.values.push_back(outputs.back().values[index]);
    }
  }
  return expected;
}

const Registration kUnet({
    .op = "unet",
    .family = "models",
    .summary = "five 3x3 convolutions, two poolings and two skips, on RGB images",
    .keys = {Key::size("n"), Key::size("size", 4), Key::dtype({DType::f32})},
    .signature = signature,
    .fill = fill,
    .reference = reference,
    .draw =
        [](Random& random) {
          const std::array sizes = {random.size(1, 8), 4 * random.size(1, 64)};
          return std::format("n:{}/size:{}", sizes[0], sizes[1]);
        },
});

}  // namespace
}  // namespace bench
