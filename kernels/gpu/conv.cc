#include "kernels/gpu/conv.h"

#include <cmath>

#include "kernels/conv/checks.h"
#include "kernels/conv/winograd.h"
#include "kernels/gpu/conv_kernels.h"
#include "kernels/gpu/matmul_schedule.h"

namespace kernels::gpu {
namespace {

using convolution::kWinogradPoints;
using convolution::kWinogradTile;
using convolution::Windows;

/// The most weights, for one output channel, that the direct kernel holds.
constexpr int64_t kMostDirectDepth = 512;

struct Layer : ConvSpec {
  bool bias;

  bool planar() const { return layout == ImageLayout::nchw; }
  int64_t group_inputs() const { return in_channels / groups; }
  int64_t group_outputs() const { return out_channels / groups; }
  int64_t depth() const { return height.kernel * width.kernel * group_inputs(); }
  int64_t plane() const { return height.outputs() * width.outputs(); }
  int64_t pixels() const { return images * plane(); }

  /// Whether even the narrowest tile would be mostly empty.
  bool suits_direct() const {
    return depth() <= kMostDirectDepth &&
           (group_inputs() <= 4 ? group_outputs() <= 16 : group_inputs() * group_outputs() <= 32);
  }

  int64_t tiles() const {
    return images * ceil_div(height.outputs(), kWinogradTile) *
           ceil_div(width.outputs(), kWinogradTile);
  }

  /// Its error is relative to the outputs around, so there must be some; and it would multiply that
  /// of TF32.
  bool admits_winograd() const {
    const auto plain = [](const ConvAxis& axis) {
      return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    return allow_winograd && !allow_tf32 && plain(height) && plain(width) && groups == 1 &&
           in_channels > 1 && output_elements() >= 256;
  }

  void check(const Arguments& arguments) const {
    require(arguments.all().size() == (bias ? 4U : 3U), "gpu conv: it takes ", bias ? 4 : 3,
            " arguments, and got ", arguments.all().size());
  }
};

convolution::Axis axis_of(const ConvAxis& axis) {
  // Where there is only one output or one tap, these may be of any size and have no effect.
  return {static_cast<int>(axis.size), axis.outputs() > 1 ? static_cast<int>(axis.stride) : 1,
          static_cast<int>(axis.pad),  axis.kernel > 1 ? static_cast<int>(axis.dilation) : 1,
          Divisor(axis.kernel),        Divisor(axis.outputs())};
}

Windows windows_of(const Layer& layer, const float* x) {
  const int64_t plane = layer.height.size * layer.width.size;
  return {.data = x,
          .height = axis_of(layer.height),
          .width = axis_of(layer.width),
          .pixels = static_cast<int>(layer.pixels()),
          .channels = Divisor(layer.group_inputs()),
          .image_stride = plane * layer.in_channels,
          .pixel_stride = static_cast<int>(layer.planar() ? 1 : layer.in_channels),
          .channel_stride = static_cast<int>(layer.planar() ? plane : 1),
          .aligned = !layer.planar() && layer.group_inputs() % 4 == 0 && is_aligned(x)};
}

/// The groups are the batch, and the product's rows are output channels.
product::Output output_of(const Layer& layer) {
  const auto channels = static_cast<int>(layer.group_outputs());
  const auto pixels = static_cast<int>(layer.pixels());
  const bool planar = layer.planar();
  return {.batch = static_cast<int>(layer.groups),
          .lines = planar ? channels : pixels,
          .length = planar ? pixels : channels,
          .line_stride = planar ? layer.plane() : layer.out_channels,
          .batch_stride = channels * (planar ? layer.plane() : 1),
          .run = Divisor(planar ? layer.plane() : channels),
          .run_stride = layer.out_channels * layer.plane(),
          .bias_by_line = planar,
          .bias_batch_stride = channels,
          .activation = layer.activation};
}

void plan_implicit(Plan& plan, const DeviceInfo& device, const Layer& layer) {
  std::vector<product::Candidate> candidates;
  candidates.reserve(product::kTileRows.size());
  for (const int rows : product::kTileRows) {
    candidates.push_back({convolution::tile_kernel(device, layer.allow_tf32, rows).shape,
                          layer.group_outputs(), layer.pixels(), layer.depth(), layer.groups,
                          !layer.planar()});
  }
  const product::Schedule schedule = product::schedule(plan, device, DType::f32, candidates);
  const auto kernel = convolution::tile_kernel(device, layer.allow_tf32, plan.tuning.tile).function;
  product::Output unbound = output_of(layer);
  product::reserve_partials(plan, DType::f32, schedule.splits, unbound);
  plan.label = "implicit product, " + plan.label;

  plan.enqueue = [=](const Arguments& arguments, Stream stream) {
    layer.check(arguments);
    product::Output output = unbound;
    output.data = arguments.out();
    output.bias = layer.bias ? arguments.in(2) : nullptr;
    product::note_alignment(DType::f32, output);
    const int64_t depth = layer.depth();
    const product::Operand weights = {arguments.in(1), depth, layer.group_outputs() * depth,
                                      static_cast<int>(depth),
                                      depth % 4 == 0 && is_aligned(arguments.in(1))};
    launch(kernel, schedule.grid, stream, {weights, windows_of(layer, arguments.in<float>(0))},
           schedule.tiling, output);
    product::merge_splits(DType::f32, output, schedule.splits, stream);
  };
}

void run_direct(const Layer& layer, const Arguments& arguments, Stream stream) {
  using convolution::kDirectThreads;
  layer.check(arguments);
  const auto* const x = arguments.in<float>(0);
  const bool depthwise = !layer.planar() && layer.groups % 4 == 0 && layer.group_inputs() == 1 &&
                         layer.group_outputs() == 1 && is_aligned(x);
  const int pack = layer.group_outputs() % 8 == 0                ? 8
                   : depthwise || layer.group_outputs() % 4 == 0 ? 4
                                                                 : 1;
  // Interleaved channels go to neighbouring lanes, 128 bytes of them at most. The weights get up to
  // 48 KiB, with a pack of padding to each depth.
  int lane_bits = layer.planar() ? 0 : bits_for(std::min<int64_t>(layer.out_channels, 32) / pack);
  const auto shared_bytes = [&] { return layer.depth() * ((pack << lane_bits) + pack) * 4; };
  while (shared_bytes() > 48 << 10) --lane_bits;
  const int64_t channel_blocks = ceil_div(layer.out_channels, pack << lane_bits);
  const int64_t pixel_blocks =
      ceil_div(layer.pixels(), (kDirectThreads >> lane_bits) * convolution::kDirectPixels);
  launch(convolution::direct_kernel(pack, depthwise),
         {channel_blocks * pixel_blocks, kDirectThreads, shared_bytes()}, stream,
         {.windows = windows_of(layer, x),
          .weights = arguments.in<float>(1),
          .bias = layer.bias ? arguments.in<float>(2) : nullptr,
          .output = arguments.out<float>(),
          .activation = layer.activation,
          .outputs = static_cast<int>(layer.out_channels),
          .group_outputs = Divisor(layer.group_outputs()),
          .depth = Divisor(layer.depth()),
          .lane_bits = lane_bits,
          .channel_blocks = Divisor(channel_blocks),
          .planar = layer.planar(),
          .aligned_output = !layer.planar() && is_aligned(arguments.out())});
}

/// By estimates in cycles, from an H100's published limits.
bool winograd_is_faster(const Layer& layer, const DeviceInfo& device) {
  const double filters = 1.0 * layer.in_channels * layer.out_channels;
  const double images = 1.0 * layer.tiles() * (layer.in_channels + layer.out_channels);
  const double scratch = 4 * 36 * (images + filters);
  if (scratch > std::min(device.memory_bytes / 8.0, 0x1p33)) return false;
  const double bytes_a_cycle = scratch < device.cache_bytes / 2.0 ? 24 : 12;
  const double transforms = (scratch + 4 * (16 * images + 9 * filters)) / bytes_a_cycle;
  const double products = std::max(36 * filters * layer.tiles() / 80, scratch / bytes_a_cycle);
  return transforms + products + 2 * product::kLaunchCycles * device.multiprocessors <
         9 * filters * layer.pixels() / 96;
}

/// With the points that the CPU takes for the same transform.
void fill_matrices(convolution::Winograd& w) {
  const kernels::conv::Winograd& method = *std::ranges::find_if(
      kernels::conv::kWinograds,
      [](auto& each) { return each.outputs == kWinogradTile && each.points == kWinogradPoints; });
  constexpr int kLast = kWinogradPoints - 1;
  for (int point = 0; point <= kLast; ++point) {
    // The polynomial that is 0 at all the other finite points.
    std::array<double, kWinogradPoints> coefficients = {1};
    for (int other = 0; other < kLast; ++other) {
      for (int power = kLast; power >= 0 && other != point; --power)
        coefficients[power] =
            (power > 0 ? coefficients[power - 1] : 0) - method.point(other) * coefficients[power];
    }
    std::ranges::copy(coefficients, w.input_matrix[point]);
    for (int tap = 0; tap < 3; ++tap)
      w.filter_matrix[point][tap] = static_cast<float>(method.filter_weight(point, tap));
    for (int output = 0; output < kWinogradTile; ++output) {
      w.output_matrix[output][point] =
          static_cast<float>(point < kLast                 ? std::pow(method.point(point), output)
                             : output + 1 == kWinogradTile ? 1
                                                           : 0);
    }
  }
}

void plan_winograd(Plan& plan, const DeviceInfo& device, const Layer& layer) {
  require(layer.admits_winograd(),
          "gpu conv: a tile of 4 is Winograd's method, which this layer doesn't admit");
  constexpr int kBatch = kWinogradPoints * kWinogradPoints;
  const bool planar = layer.planar();
  const auto matrices = [&](int64_t lines, int64_t length, bool exchanged) {
    if (exchanged) std::swap(lines, length);
    require_31_bits(lines * length + kIndexRoom, "the size of a transformed array");
    const int64_t pitch = round_up(length, 4);
    return convolution::Transformed{plan.scratch<float>(kBatch * lines * pitch),
                                    static_cast<uint32_t>(lines * length), Divisor(length),
                                    static_cast<int>(pitch), lines * pitch};
  };
  convolution::Winograd unbound = {};
  unbound.activation = layer.activation;
  unbound.outputs = static_cast<int>(layer.out_channels);
  unbound.planar = planar;
  unbound.down = Divisor(ceil_div(layer.height.outputs(), kWinogradTile));
  unbound.across = Divisor(ceil_div(layer.width.outputs(), kWinogradTile));
  unbound.inputs = matrices(layer.tiles(), layer.in_channels, planar);
  unbound.products = matrices(layer.tiles(), layer.out_channels, planar);
  unbound.filters = matrices(layer.out_channels, layer.in_channels, false);
  fill_matrices(unbound);

  const convolution::Transformed a = planar ? unbound.filters : unbound.inputs;
  const convolution::Transformed b = planar ? unbound.inputs : unbound.filters;
  const Plan* const products = plan.adopt(matmul({.m = planar ? layer.out_channels : layer.tiles(),
                                                  .n = planar ? layer.tiles() : layer.out_channels,
                                                  .k = layer.in_channels,
                                                  .batch = kBatch,
                                                  .transpose_b = !planar,
                                                  .a_strides = {a.pitch},
                                                  .b_strides = {b.pitch},
                                                  .c_strides = {unbound.products.pitch}})
                                              .plan(device));
  plan.tuning = {.tile = kWinogradTile, .splits = 1};
  plan.label = "Winograd F(4x4,3x3), " + products->label;
  plan.enqueue = [=](const Arguments& arguments, Stream stream) {
    layer.check(arguments);
    convolution::Winograd w = unbound;
    w.windows = windows_of(layer, arguments.in<float>(0));
    w.weights = arguments.in<float>(1);
    w.bias = layer.bias ? arguments.in<float>(2) : nullptr;
    w.output = arguments.out<float>();
    w.aligned_rows = planar && layer.width.outputs() % kWinogradTile == 0 && is_aligned(w.output);
    convolution::before_products(w, stream);
    products->run({a.data, b.data, w.products.data}, stream);
    convolution::after_products(w, stream);
  };
}

void build(Plan& plan, const DeviceInfo& device, const Layer& layer) {
  const int tile = plan.tuning.tile;
  if (tile != kWinogradTile) product::check_tile("gpu conv", plan.tuning);
  if (layer.images == 0) return;
  const auto padded = [](const ConvAxis& axis) { return axis.size + 2 * axis.pad; };
  require_31_bits(padded(layer.height) * padded(layer.width) * layer.in_channels + kIndexRoom,
                  "the size of a padded image");
  require_31_bits(std::max(layer.pixels(), layer.out_channels) + kIndexRoom,
                  "the number of output pixels or channels");
  if (tile == kWinogradTile ||
      (tile == 0 && layer.admits_winograd() && winograd_is_faster(layer, device)))
    return plan_winograd(plan, device, layer);
  if (tile == 0 ? !layer.suits_direct() : tile > 1 || layer.depth() > kMostDirectDepth)
    return plan_implicit(plan, device, layer);
  plan.tuning = {.tile = 1, .splits = 1};
  plan.label = "direct";
  plan.enqueue = [layer](const Arguments& arguments, Stream stream) {
    run_direct(layer, arguments, stream);
  };
}

}  // namespace

Recipe conv(const ConvSpec& spec, bool bias) {
  kernels::conv::validate(spec);
  const Layer layer = {spec, bias};
  std::vector<Tuning> candidates = product::tunings(product::kTileRows, layer.depth());
  if (layer.depth() <= kMostDirectDepth) candidates.push_back({.tile = 1, .splits = 1});
  if (layer.admits_winograd()) candidates.push_back({.tile = kWinogradTile, .splits = 1});
  return {.kernel = std::string(spec.allow_tf32 ? "conv/tf32" : "conv/f32") +
                    (layer.planar() ? "/nchw" : "/nhwc") + "/o:" + rough(layer.group_outputs()) +
                    "/depth:" + rough(layer.depth()) + (layer.admits_winograd() ? "/3x3" : ""),
          .size = layer.pixels() * spec.out_channels,
          .build = [layer](Plan& plan, const DeviceInfo& device) { build(plan, device, layer); },
          .candidates = candidates};
}

}  // namespace kernels::gpu
