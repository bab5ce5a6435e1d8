// Runs every candidate algorithm, not just the one that would be chosen, against a plain loop.
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "benchmarks/api/workload.h"
#include "kernels/conv/algorithm.h"
#include "tests/support/cases.h"

namespace kernels::conv {
namespace {

using bench::Random;
using bench::Tensor;

ConvAxis draw_axis(Random& random, int64_t longest) {
  ConvAxis axis;
  do {
    axis = {random.size(1, longest), random.pick({1, 1, 2, 3, 3, 3, 4, 5, 7}),
            random.pick({1, 1, 1, 2, 3}), random.pick({0, 0, 1, 1, 2, 5}),
            random.pick({1, 1, 1, 2, 3})};
  } while (axis.extent() > axis.size + 2 * axis.pad);
  return axis;
}

ConvSpec draw_spec(Random& random, int64_t longest, int64_t channels, double most_work) {
  for (;;) {
    ConvSpec spec{random.pick({1, 1, 2, 5}), draw_axis(random, longest),
                  draw_axis(random, longest)};
    if (random.chance(0.2)) spec.height = {};
    if (random.chance(0.05)) spec.height = spec.width = {spec.width.size};
    spec.groups = random.chance(0.6) ? 1 : random.size(2, 40);
    const bool depthwise = spec.groups > 1 && random.chance(0.4);
    spec.in_channels = spec.groups * (depthwise ? 1 : random.size(1, channels / spec.groups + 2));
    spec.out_channels = spec.groups * (depthwise ? 1 : random.size(1, channels / spec.groups + 2));
    spec.activation = static_cast<Activation>(random.pick({0, 0, 1, 1, 2, 3}));
    spec.layout = random.pick({ImageLayout::nhwc, ImageLayout::nhwc, ImageLayout::nchw});
    const double depth =
        spec.height.kernel * spec.width.kernel * (1.0 * spec.in_channels / spec.groups + 4);
    if (spec.output_elements() * depth + spec.input_elements() < most_work) return spec;
  }
}

Tensor guarded(int64_t size, Random& random) {
  Tensor tensor({"", DType::f32, {size}}, bench::Placement::against_guard_page);
  tensor.fill_uniform(random);
  return tensor;
}

std::vector<bench::Bounded> convolve_plainly(const ConvSpec& spec, const float* x,
                                             const Weights& weights) {
  const auto& [images, height, width, inputs, outputs, groups, activation, layout, allowed,
               planning] = spec;
  const auto index = [&](int64_t image, int64_t pixel, int64_t pixels, int64_t channel,
                         int64_t channels) {
    return spec.layout == ImageLayout::nhwc ? (image * pixels + pixel) * channels + channel
                                            : (image * channels + channel) * pixels + pixel;
  };
  const int64_t group = inputs / groups;
  const int64_t taps = height.kernel * width.kernel;
  const int64_t pixels = height.outputs() * width.outputs();
  std::vector<bench::Bounded> y(spec.output_elements());
  for (int64_t position = 0; position < std::ssize(y); ++position) {
    const int64_t image = position / outputs / pixels;
    const int64_t pixel = position / outputs % pixels;
    const int64_t output = position % outputs;
    const int64_t first = output / (outputs / groups) * group;
    const int64_t top = pixel / width.outputs() * height.stride - height.pad;
    const int64_t left = pixel % width.outputs() * width.stride - width.pad;
    double sum = weights.bias[output];
    double magnitude = std::abs(sum);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t row = top + tap / width.kernel * height.dilation;
      const int64_t column = left + tap % width.kernel * width.dilation;
      if (row < 0 || row >= height.size || column < 0 || column >= width.size) continue;
      for (int64_t channel = 0; channel < group; ++channel) {
        const double term = 1.0 * weights.kernel[(output * taps + tap) * group + channel] *
                            x[index(image, row * width.size + column, height.size * width.size,
                                    first + channel, inputs)];
        sum += term;
        magnitude += std::abs(term);
      }
    }
    y[index(image, pixel, pixels, output, outputs)] = bench::activate(
        activation, {sum, bench::sum_bound(taps * group + 1, magnitude, DType::f32)}, DType::f32);
  }
  return y;
}

bool is_close(const float* y, const std::vector<bench::Bounded>& expected, bool by_norm) {
  double error_squared = 0;
  double norm_squared = 0;
  for (const auto [value, bound] : expected) {
    const double error = std::abs(*y++ - value);
    if (!by_norm && !(error <= bench::bound_after_rounding(value, bound, DType::f32))) return false;
    error_squared += error * error;
    norm_squared += value * value;
  }
  return !by_norm || error_squared <= 0x1p-30 * norm_squared;
}

/// Returns the names of the algorithms that ran.
std::set<std::string> check_random_specs(int count, int64_t longest, int64_t channels,
                                         double most_work) {
  Random random(longest);
  std::set<std::string> names;
  for (int index = 0; index < count; ++index) {
    const ConvSpec spec = draw_spec(random, longest, channels, most_work);
    const Tensor x = guarded(spec.input_elements(), random);
    const Tensor kernel = guarded(
        spec.out_channels * spec.height.kernel * spec.width.kernel * spec.in_channels / spec.groups,
        random);
    const Tensor bias = guarded(spec.out_channels, random);
    Tensor y = guarded(spec.output_elements(), random);
    const Weights weights{kernel.data<float>(), bias.data<float>(), true};
    const auto expected = convolve_plainly(spec, x.data<float>(), weights);
    for (const Execution execution : bench::test::every_execution()) {
      for (const Candidate& candidate : candidates_for({spec, execution.resolved()})) {
        const bool winograd = candidate.name.starts_with("Winograd");
        if (winograd && random.chance(0.6)) continue;
        names.insert(candidate.name);
        const auto algorithm = candidate.make(weights);
        // The second call finds scratch memory as the first left it.
        algorithm->run(x.data<float>(), y.data<float>());
        y.poison();
        algorithm->run(x.data<float>(), y.data<float>());
        if (is_close(y.data<float>(), expected, winograd) && y.guards_intact()) continue;
        ADD_FAILURE() << candidate.name << " is wrong on " << name_of(execution.isa) << " for spec "
                      << index;
        return names;
      }
    }
  }
  return names;
}

TEST(EveryAlgorithm, IsRightOnSmallImages) {
  const std::set<std::string> names = check_random_specs(500, 40, 70, 3e5);
  for (const char* name :
       {"direct", "dots", "planar", "pointwise", "depthwise", "grouped", "direct, through NHWC",
        "Winograd F(4,2)", "Winograd F(4x4,3x3)", "Winograd F(4x4,5x5)", "Winograd F(6x6,3x3)"}) {
    EXPECT_TRUE(names.contains(name)) << name;
  }
}

TEST(EveryAlgorithm, IsRightAcrossBlocksOfPixels) { check_random_specs(40, 3000, 20, 6e6); }

TEST(EveryAlgorithm, IsRightAcrossBlocksOfWeights) { check_random_specs(30, 12, 600, 2e7); }

}  // namespace
}  // namespace kernels::conv
