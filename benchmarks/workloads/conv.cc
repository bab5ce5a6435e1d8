#include "benchmarks/workloads/conv.h"

#include <cmath>
#include <format>

#include "benchmarks/api/workload.h"

namespace bench {
namespace {

Shape image_shape(const ConvCase& c, int64_t height, int64_t width, int64_t channels) {
  if (!c.two_dimensional) return {c.n, width, channels};
  return c.nchw ? Shape{c.n, channels, height, width} : Shape{c.n, height, width, channels};
}

Signature signature(const Case& keys) {
  const ConvCase c(keys);
  kernels::require(c.c % c.groups == 0 && c.o % c.groups == 0, "c (", c.c, ") and o (", c.o,
                   ") must be multiples of groups (", c.groups, ")");
  const auto require_fit = [&](const char* key, int64_t size) {
    kernels::require(product({c.k - 1, c.dilation}) < size + 2 * c.pad, "a kernel of k ", c.k,
                     " at dilation ", c.dilation, " is larger than ", key, " ", size, " with pad ",
                     c.pad);
  };
  if (c.two_dimensional) require_fit("h", c.h);
  require_fit(c.two_dimensional ? "w" : "l", c.w);
  const int64_t group = c.c / c.groups;
  Signature result{
      .inputs = {{"x", DType::f32, image_shape(c, c.h, c.w, c.c)},
                 {"weight", DType::f32,
                  c.two_dimensional ? Shape{c.o, c.k, c.k, group} : Shape{c.o, c.k, group}, true}},
      .output = {"out", DType::f32, image_shape(c, c.out_height(), c.out_width(), c.o)},
      .flops = 2.0 * c.n * c.out_height() * c.out_width() * c.o *
               product({c.kernel_height(), c.k, group})};
  if (c.bias) result.inputs.push_back({"bias", DType::f32, {c.o}, true});
  return result;
}

Bounded element(const ConvCase& c, const Tensors& inputs, int64_t position) {
  const int64_t pixels = c.out_height() * c.out_width();
  const int64_t image = position / pixels / c.o;
  const int64_t pixel = c.nchw ? position % pixels : position / c.o % pixels;
  const int64_t output = c.nchw ? position / pixels % c.o : position % c.o;
  const int64_t group = c.c / c.groups;
  const int64_t first_channel = output / (c.o / c.groups) * group;
  const float* x = inputs[0].data<float>() + image * c.h * c.w * c.c;
  const float* weight = inputs[1].data<float>() + output * c.depth();
  const double bias = c.bias ? inputs[2][output] : 0;
  double sum = bias;
  double magnitude = std::abs(sum);
  double squares = 0;
  for (int64_t i = 0; i < c.kernel_height(); ++i) {
    const int64_t row = pixel / c.out_width() * c.stride + i * c.dilation - c.pad_height();
    for (int64_t j = 0; j < c.k; ++j, weight += group) {
      const int64_t column = pixel % c.out_width() * c.stride + j * c.dilation - c.pad;
      if (row < 0 || row >= c.h || column < 0 || column >= c.w) continue;
      for (int64_t offset = 0; offset < group; ++offset) {
        const int64_t channel = first_channel + offset;
        const double input =
            x[c.nchw ? (channel * c.h + row) * c.w + column : (row * c.w + column) * c.c + channel];
        const double term = input * weight[offset];
        sum += term;
        magnitude += std::abs(term);
        squares += term * term;
      }
    }
  }
  const double error = sum_bound(c.depth(), magnitude, DType::f32) +
                       (c.tf32 ? tf32_bound(sum - bias, magnitude, squares) : 0);
  return activate(c.activation, {sum, error}, DType::f32);
}

Expected reference(const Case& keys, const Tensors& inputs, Random& random) {
  const ConvCase c(keys);
  const Shape shape = image_shape(c, c.out_height(), c.out_width(), c.o);
  Expected expected{.positions =
                        positions_to_check(shape, c.depth() + 4 * c.kernel_height() * c.k, random)};
  // Winograd's error is relative to the outputs around. f32's share is a tenth of what TF32 gives.
  const bool open_to_winograd = c.open_to_winograd();
  if (open_to_winograd) expected.norm_bound = c.tf32 ? 0x1p-9 : 0x1p-15;
  for (const int64_t position : expected.positions) {
    const auto [value, error] = element(c, inputs, position);
    expected.values.push_back(value);
    if (!open_to_winograd)
      expected.bounds.push_back(bound_after_rounding(value, error, DType::f32));
  }
  return expected;
}

/// Every key but the image's size and layout.
std::string draw_filter(Random& random, int64_t k) {
  const double kind = random.uniform();
  const int64_t groups = kind < 0.7 ? 1 : kind < 0.85 ? random.size(2, 512) : random.size(2, 32);
  const bool depthwise = kind >= 0.7 && kind < 0.85;
  // A braced list, unlike a call's arguments, is evaluated in order with every compiler.
  const std::array sizes = {
      random.chance(0.5) ? 1 : random.size(2, 32),
      groups * (depthwise ? 1 : random.size(1, 512 / groups)),
      groups * (depthwise ? random.pick({1, 1, 1, 2}) : random.size(1, 512 / groups)),
      random.pick<int64_t>({1, 1, 1, 1, 2, 2, 3}),
      random.pick<int64_t>({1, 1, 1, 1, 1, 2, 3}),
      random.pick<int64_t>({0, 1})};
  const int64_t same = (k - 1) * sizes[4] / 2;
  const int64_t pad =
      random.chance(0.8) ? random.pick<int64_t>({0, same, same}) : random.between(0, k);
  return std::format("n:{}/c:{}/o:{}/k:{}/stride:{}/dilation:{}/bias:{}/groups:{}/pad:{}/act:{}",
                     sizes[0], sizes[1], sizes[2], k, sizes[3], sizes[4], sizes[5], groups, pad,
                     random.pick({"none", "none", "none", "relu", "relu", "gelu", "silu"}));
}

std::string draw_2d(Random& random) {
  const std::string filter = draw_filter(random, random.pick({1, 1, 2, 3, 3, 3, 3, 3, 4, 5, 7}));
  const int64_t h = random.size(4, 320);
  const int64_t w = random.chance(0.5) ? h : random.size(4, 320);
  return std::format("{}/h:{}/w:{}/layout:{}", filter, h, w, random.pick({"nhwc", "nhwc", "nchw"}));
}

std::string draw_1d(Random& random) {
  const std::string filter = draw_filter(random, random.size(1, 31));
  return std::format("{}/l:{}", filter, random.size(8, 32768));
}

std::vector<Key> keys_for(bool two_dimensional) {
  std::vector<Key> keys = {Key::size("n"), Key::size(two_dimensional ? "h" : "l")};
  if (two_dimensional) keys.push_back(Key::size("w"));
  keys.insert(keys.end(),
              {Key::size("c"), Key::size("o"), Key::size("k"), Key::size("stride").otherwise("1"),
               Key::size("pad", 0).otherwise("0"), Key::size("dilation").otherwise("1"),
               Key::size("groups").otherwise("1"), Key::flag("bias"), Key::activation()});
  if (two_dimensional) keys.push_back(Key::choice("layout", {"nhwc", "nchw"}).otherwise("nhwc"));
  keys.push_back(Key::dtype({DType::f32}).or_tf32());
  return keys;
}

const Registration kConv1d({
    .op = "conv1d",
    .family = "conv",
    .summary = "act(cross-correlation + bias) of sequences with channels",
    .keys = keys_for(false),
    .signature = signature,
    .reference = reference,
    .draw = draw_1d,
});

const Registration kConv2d({
    .op = "conv2d",
    .family = "conv",
    .summary = "act(cross-correlation + bias) of images with channels",
    .keys = keys_for(true),
    .signature = signature,
    .reference = reference,
    .draw = draw_2d,
});

}  // namespace
}  // namespace bench
