#include "kernels/vulkan/conv.h"

#include <utility>

#include "kernels/conv/checks.h"
#include "kernels/vulkan/matmul_tiling.h"

namespace kernels::vulkan {
namespace {

/// Pixels by output channels, for each group.
Product product_of(const ConvSpec& spec) {
  return {spec.groups, spec.output_elements() / spec.out_channels, spec.out_channels / spec.groups,
          spec.height.kernel * spec.width.kernel * spec.in_channels / spec.groups};
}

/// A tile reads each input once for all its group's outputs. With under four it has nothing to
/// gain, unless the sums are so deep that they want splitting.
bool is_depthwise(const Product& product) { return product.n < 4 && product.k <= 1024; }

/// The arguments, and a launch with all that shaders/include/conv_input.glsl declares.
Launch start_plan(Plan& plan, const ConvSpec& spec, bool has_bias, bool whole_input,
                  bool whole_output, const Splits& splits) {
  const Product product = product_of(spec);
  const ConvAxis& height = spec.height;
  const ConvAxis& width = spec.width;
  require_32_bits(static_cast<double>(std::max(spec.input_elements(), spec.output_elements())),
                  "the size of x or y");
  require_32_bits(4.0 * std::max(height.size + 2 * height.pad + height.stride,
                                 width.size + 2 * width.pad + width.stride),
                  "the size of a padded axis");
  const Operand x = plan.argument("x", 4 * spec.input_elements());
  const Operand weights = plan.argument("weights", 4 * spec.out_channels * product.k);
  const Operand bias = has_bias ? plan.argument("bias", 4 * spec.out_channels) : x;
  const Operand y = plan.argument("y", 4 * spec.output_elements());
  return {.shader = {},
          .groups = 0,
          .workgroup = 0,
          .constants = {has_bias, spec.activation, spec.layout, whole_output, whole_input,
                        height.kernel, width.kernel, spec.in_channels / spec.groups},
          .operands = {x, weights, y, bias},
          .parameters = {height.size, width.size, height.outputs(), width.outputs(), height.stride,
                         width.stride, height.pad, width.pad, height.dilation, width.dilation,
                         spec.images, spec.groups, product.n, splits.count, splits.length}};
}

Plan plan_depthwise(const ConvSpec& spec, bool bias, const DeviceInfo& /*device*/,
                    const Tuning& tuning) {
  const bool planar = spec.layout == ImageLayout::nchw;
  const bool whole = !planar && spec.in_channels == spec.groups &&
                     spec.out_channels == spec.groups && spec.groups % 4 == 0;
  Plan plan{.tuning = {.workgroup = tuning.workgroup > 0 ? tuning.workgroup : 128}};
  Launch launch = start_plan(plan, spec, bias, whole, whole, {});
  const int64_t runs = ceil_div(spec.height.outputs(), planar ? 4 : 1) *
                       ceil_div(spec.width.outputs(), planar ? 1 : 4);
  launch.shader = "conv_depthwise";
  launch.workgroup = plan.tuning.workgroup;
  launch.groups =
      ceil_div(spec.images * runs * spec.out_channels / (whole ? 4 : 1), launch.workgroup);
  launch.loop_iterations = 10 * product_of(spec).k;
  plan.launches.push_back(launch);
  return plan;
}

Plan plan_tiles(const ConvSpec& spec, bool bias, const DeviceInfo& device, const Tuning& tuning) {
  const Product product = product_of(spec);
  const Tiling tiling = tile_product(product, device, tuning);
  const bool interleaved = spec.layout == ImageLayout::nhwc;
  Plan plan{.tuning = tiling.tuning};
  Launch launch =
      start_plan(plan, spec, bias, interleaved && spec.in_channels / spec.groups % 4 == 0,
                 interleaved && product.n % 4 == 0, tiling.splits);
  const bool merged = tiling.splits.count > 1;
  launch.shader = "conv";
  launch.groups = tiling.groups;
  launch.workgroup = tiling.tile.threads();
  launch.constants.insert(launch.constants.end(), {tiling.tile.across, tiling.tile.blocks, merged});
  launch.shared_bytes = tiling.shared_bytes + 16 * tiling.tile.rows();
  launch.loop_iterations = tiling.loop_iterations;
  plan.launches.push_back(launch);
  if (!merged) return plan;

  const Operand partials = plan.scratch(tiling.partial_bytes);
  const Operand y = std::exchange(plan.launches.back().operands[2], partials);
  plan.launches.push_back({.shader = "conv_merge",
                           .groups = tiling.merge_groups,
                           .workgroup = Tiling::kMergeWorkgroup,
                           .constants = {launch.constants.begin(), launch.constants.begin() + 4},
                           .operands = {partials, y, launch.operands[3]},
                           .parameters = {product.m, spec.height.outputs() * spec.width.outputs(),
                                          spec.groups, product.n, tiling.splits.count},
                           .loop_iterations = tiling.splits.count});
  return plan;
}

}  // namespace

Recipe conv(const ConvSpec& spec, bool bias) {
  kernels::conv::validate(spec);
  const Product product = product_of(spec);
  const std::string layout = spec.layout == ImageLayout::nchw ? "nchw" : "nhwc";
  if (is_depthwise(product)) {
    return {"conv_depthwise/" + layout,
            spec.output_elements(),
            std::bind_front(plan_depthwise, spec, bias),
            {{.workgroup = 64}, {.workgroup = 128}, {.workgroup = 256}}};
  }
  return {"conv/" + layout + sides_of(product), product.batch * product.k,
          std::bind_front(plan_tiles, spec, bias), tilings_to_try(product)};
}

}  // namespace kernels::vulkan
