// Direct convolution in NHWC: an implicit matrix product, with vectors along the output channels.
// The input is read where it lies or, if there is padding, from a padded copy of a block's window.
#include "kernels/conv/direct.h"

#include <cmath>
#include <optional>

#include "kernels/conv/blocks.h"
#include "kernels/matmul/pack.h"

namespace kernels::conv {
namespace {

using gemm::Product;

struct DirectPlan {
  Geometry geometry;
  const gemm::TileFamily& family = gathering_tiles(geometry.execution.isa);
  bool padded = geometry.height.pad > 0 || geometry.width.pad > 0;
  int panel_vectors =
      family.panel_vectors(geometry.images * geometry.out_pixels(), geometry.group_out);
  int64_t width = panel_vectors * geometry.lanes;
  /// Of one group.
  int64_t panels = ceil_div(geometry.group_out, width);
  /// A panel's block of weights takes a quarter of the second cache at most.
  int64_t depth_blocks = ceil_div(geometry.depth() * width * kFloat, caches().l2 / 4);
  double multiplies = geometry.images * geometry.out_pixels() * geometry.groups *
                      geometry.vectors(geometry.group_out) * geometry.depth();
  int threads = geometry.threads_for(multiplies / 2 + geometry.output_elements() / 8.0);
  bool weights_are_far = geometry.groups * panels * width * geometry.depth() * kFloat >
                         caches().l2 / 2;
  /// Whether a group's weights stay in the first cache, so that its outputs are best written in
  /// the order they lie in, and not a panel at a time.
  bool joins_panels =
      panels * width * geometry.depth() * kFloat <= caches().l1 * 2 / 3 && !weights_are_far;
  /// Threads share out the panels if that spares each of them much of the weights.
  int64_t panel_parts = geometry.out_channels >
                                    2 * geometry.images* geometry.out_pixels() / geometry.taps() &&
                                geometry.groups* panels % threads == 0 &&
                                (weights_are_far ||
                                 geometry.images * geometry.out_pixels() < 24 * threads)
                            ? threads
                            : 1;
  /// A block's window and its outputs each take a quarter of the second cache at most.
  Blocks blocks{
      geometry, weights_are_far ? 48 : 24,
      // Groups take turns at each line of a block, which is then best kept in the first cache.
      geometry.groups > 1 && joins_panels&& geometry.depth() < 64
          ? std::clamp<int64_t>(
                caches().l1 / 2 / ((geometry.in_channels + geometry.out_channels) * kFloat), 24,
                1536)
          : std::clamp<int64_t>(caches().l2 / 4 / (geometry.out_channels * kFloat), 96, 1536),
      caches().l2 / 4 / (geometry.in_channels * kFloat), static_cast<int>(threads / panel_parts),
      1};
  /// Whether output rows are taken apart, to leave out the kernel rows that fall on padding.
  bool skips_padding = geometry.out_width >= 4 && useful_share() < 0.93;

  /// Of all kernel rows of all output rows, those that are not padding.
  double useful_share() const {
    const ConvAxis& axis = geometry.height;
    if (axis.pad == 0 || geometry.out_height > 1024) return 1;
    double useful = 0;
    for (int64_t row = 0; row < geometry.out_height; ++row)
      useful += std::max<int64_t>(1, taps_inside(axis, row).size());
    return useful / (geometry.out_height * axis.kernel);
  }

  double cycles() const {
    const double pixels = geometry.images * geometry.out_pixels();
    const double height =
        std::min<double>(blocks.largest().pixels(), family.max_rows[panel_vectors - 1]);
    const double a_step =
        std::max({height * panel_vectors / 2, (height + panel_vectors + 0.5) / 2, 4.0});
    const double tiles =
        pixels / height * geometry.groups * geometry.vectors(geometry.group_out) / panel_vectors;
    const double copied = padded ? blocks.count() * blocks.window_pixels() * geometry.in_channels /
                                       window_step(geometry.height, blocks.largest().rows)
                                 : 0;
    const double weights =
        geometry.groups * panels * panel_vectors * geometry.depth() * blocks.count();
    return std::max(
               tiles * (a_step * geometry.depth() * (skips_padding ? 1.04 * useful_share() : 1) +
                        12 + height * panel_vectors),
               weights * (weights_are_far ? 2.5 : 1)) +
           2.5 * geometry.vectors(copied) + pixels +
           100.0 * blocks.count() * (1 + geometry.groups * panels / 2.0);
  }
};

class Direct : public Algorithm {
 public:
  Direct(const DirectPlan& plan, const Weights& weights)
      : plan_(plan),
        weights_(zeros(plan.geometry.groups * plan.panels * panel_floats())),
        bias_(weights.bias, weights.bias + plan.geometry.out_channels),
        has_bias_(weights.has_bias),
        pitch_(plan.padded ? plan.blocks.window_width() : plan.geometry.width.size),
        windows_(plan.threads,
                 plan.padded ? plan.blocks.window_pixels() * plan.geometry.in_channels : 0),
        pixels_(plan.threads, plan.blocks.largest().pixels()),
        runs_(plan.threads,
              plan.blocks.largest().images.size() * plan.blocks.largest().rows.size()) {
    const Geometry& g = plan.geometry;
    const gemm::Pack transpose = gemm::packers(g.execution.isa, DType::f32).transpose;
    for (int64_t group = 0; group < g.groups; ++group) {
      transpose({weights.kernel + group * g.group_out * g.depth(), g.depth() * kFloat, g.group_out,
                 g.depth()},
                {&weights_[group * plan.panels * panel_floats()], plan.width * kFloat, plan.width,
                 panel_floats() * kFloat});
    }
    for (int64_t tap = 0; tap < g.taps(); ++tap) {
      const int64_t pixel = tap / g.width.kernel * g.height.dilation * pitch_ +
                            tap % g.width.kernel * g.width.dilation;
      for (int64_t channel = 0; channel < g.group_in; ++channel) {
        taps_.push_back((pixel * g.in_channels + channel) * kFloat);
      }
    }
  }

  void run(const float* x, float* y) override {
    const int64_t blocks = plan_.blocks.count();
    parallel_runs(plan_.threads, plan_.panel_parts * blocks, [&](int64_t task, int thread) {
      const Block block = plan_.blocks.at(task % blocks);
      const float* source = plan_.padded ? copy_window(x, block, windows_[thread]) : x;
      list_pixels(block, pixels_[thread]);
      multiply(source, y, block, pixels_[thread], list_runs(block, runs_[thread]),
               input_ahead(x, block),
               share_of(plan_.geometry.groups * plan_.panels, plan_.panel_parts, task / blocks));
    });
  }

  int64_t scratch_bytes() const override {
    return windows_.bytes() + pixels_.bytes() + runs_.bytes();
  }

 private:
  /// Consecutive pixels of a block, and the part of the depth that is not padding for them.
  struct Run {
    Range pixels;
    Range depth;
  };

  int64_t panel_floats() const { return plan_.geometry.depth() * plan_.width; }

  const float* copy_window(const float* x, const Block& block, float* window) const {
    const Geometry& g = plan_.geometry;
    const Range rows = window_of(g.height, block.rows);
    const Range columns = window_of(g.width, block.columns);
    const int64_t first = std::clamp<int64_t>(0, columns.begin, columns.end);
    const int64_t end = std::clamp(g.width.size, first, columns.end);
    const int64_t channels = g.in_channels;
    const int64_t step = window_step(g.height, block.rows);
    for (int64_t image = 0; image < block.images.size(); ++image) {
      for (int64_t row = rows.begin; row < rows.end; row += step) {
        float* to =
            window + (image * plan_.blocks.window_height() + row - rows.begin) * pitch_ * channels;
        if (row < 0 || row >= g.height.size || first == end) {
          std::fill_n(to, columns.size() * channels, 0.F);
          continue;
        }
        const int64_t pixel =
            ((block.images.begin + image) * g.height.size + row) * g.width.size + first;
        to = std::fill_n(to, (first - columns.begin) * channels, 0.F);
        to = std::copy_n(x + pixel * channels, (end - first) * channels, to);
        std::fill_n(to, (columns.end - end) * channels, 0.F);
      }
    }
    return window;
  }

  /// Where each output's window starts, in bytes from the copy's start or the input's.
  void list_pixels(const Block& block, int64_t* offset) const {
    const Geometry& g = plan_.geometry;
    const int64_t pixel_bytes = g.in_channels * kFloat;
    const int64_t height = plan_.padded ? plan_.blocks.window_height() : g.height.size;
    const int64_t origin =
        plan_.padded ? 0
                     : (block.images.begin * height + block.rows.begin * g.height.stride) * pitch_ +
                           block.columns.begin * g.width.stride;
    const int64_t step = g.width.stride * pixel_bytes;
    const int64_t columns = block.columns.size();
    for (int64_t image = 0; image < block.images.size(); ++image) {
      for (int64_t row = 0; row < block.rows.size(); ++row) {
        const int64_t first =
            (origin + (image * height + row * g.height.stride) * pitch_) * pixel_bytes;
        for (int64_t column = 0; column < columns; ++column) *offset++ = first + column * step;
      }
    }
  }

  std::span<const Run> list_runs(const Block& block, Run* runs) const {
    const Geometry& g = plan_.geometry;
    runs[0] = {{0, block.pixels()}, {0, g.depth()}};
    if (!plan_.skips_padding) return {runs, 1};
    const int64_t row_depth = g.width.kernel * g.group_in;
    size_t count = 0;
    for (int64_t line = 0; line < block.images.size() * block.rows.size(); ++line) {
      Range taps = taps_inside(g.height, block.rows.begin + line % block.rows.size());
      // A row that sees only padding still needs its bias.
      if (taps.size() == 0) taps = {0, 1};
      const Range depth = {taps.begin * row_depth, taps.end * row_depth};
      const int64_t first = line * block.columns.size();
      if (count == 0 || runs[count - 1].depth.begin != depth.begin ||
          runs[count - 1].depth.end != depth.end) {
        runs[count++] = {{first, first}, depth};
      }
      runs[count - 1].pixels.end += block.columns.size();
    }
    return {runs, count};
  }

  /// A cursor over the next block's new inputs, unless they are near or the weights need it more.
  std::optional<gemm::Lookahead> input_ahead(const float* x, const Block& block) const {
    const Geometry& g = plan_.geometry;
    const bool reads_all = g.height.stride <= g.height.kernel && g.width.stride <= g.width.kernel;
    if (plan_.weights_are_far || !reads_all ||
        g.input_elements() * kFloat <= caches().l2 * plan_.threads)
      return {};
    const int64_t tile_bytes = plan_.family.max_rows[plan_.panel_vectors - 1] * g.height.stride *
                               g.width.stride * g.in_channels * kFloat;
    const int64_t steps = g.groups * plan_.panels * g.depth();
    return gemm::Lookahead::along(x + Blocks::pixel_after(g, block) * g.in_channels,
                                  std::min(tile_bytes, steps * plan_.width * kFloat), steps);
  }

  /// `panels` counts through all groups.
  void multiply(const float* source, float* y, const Block& block, const int64_t* pixels,
                std::span<const Run> runs, std::optional<gemm::Lookahead> ahead,
                Range panels) const {
    const Geometry& g = plan_.geometry;
    const int64_t rows = block.pixels();
    y += ((block.images.begin * g.out_height + block.rows.begin) * g.out_width +
          block.columns.begin) *
         g.out_channels;
    // The hardware sees further ahead along an output that is written in order.
    const bool in_order =
        g.groups == 1 && (plan_.joins_panels || plan_.panels == 1) && g.depth() < 64;
    const uint32_t opening =
        g.output_elements() * kFloat > caches().l2 && !in_order ? Product::kPrefetchC : 0U;
    const uint32_t ending = (has_bias_ ? Product::kBias : 0U) |
                            (g.activation == Activation::relu ? Product::kRelu : 0U);
    const int64_t row_tiles = ceil_div(rows, plan_.family.max_rows[plan_.panel_vectors - 1]);
    GatheredProduct product;
    product.b_step = plan_.width * kFloat;
    product.b_panel = panel_floats() * kFloat;
    product.c_row = g.out_channels * kFloat;
    gemm::TilingMemo tilings(plan_.family, plan_.panel_vectors);
    for (int64_t index = panels.begin, joined = 1; index < panels.end; index += joined) {
      const int64_t group = index / plan_.panels;
      if (plan_.joins_panels) joined = std::min(panels.end, (group + 1) * plan_.panels) - index;
      const int64_t inset = index % plan_.panels * plan_.width;
      const int64_t channel = group * g.group_out + inset;
      const int64_t channels = std::min(joined * plan_.width, g.group_out - inset);
      const float* weights = &weights_[index * panel_floats()];
      for (int64_t part = 0; part < plan_.depth_blocks; ++part) {
        const Range depth = share_of(g.depth(), plan_.depth_blocks, part);
        if (plan_.weights_are_far) {
          const bool wraps = index + 1 == panels.end && depth.end == g.depth();
          ahead = gemm::Lookahead::along(
              wraps ? &weights_[panels.begin * panel_floats()] : weights + depth.end * plan_.width,
              product.b_step, row_tiles);
        }
        product.lookahead = ahead ? &*ahead : nullptr;
        for (const Run& run : runs) {
          const Range steps = {std::max(depth.begin, run.depth.begin),
                               std::min(depth.end, run.depth.end)};
          if (steps.size() <= 0) continue;
          product.depth = steps.size();
          product.taps = &taps_[steps.begin];
          product.pixels = pixels + run.pixels.begin;
          product.flags =
              (steps.begin == run.depth.begin ? opening : uint32_t{Product::kAccumulate}) |
              (steps.end == run.depth.end ? ending : 0U);
          tilings.of(run.pixels.size(), channels)
              .multiply(product, source + group * g.group_in, weights + steps.begin * plan_.width,
                        y + run.pixels.begin * g.out_channels + channel, &bias_[channel]);
        }
      }
      if (plan_.panel_parts > 1) activate_smooth(g, y + channel, g.out_channels, rows, channels);
    }
    if (plan_.panel_parts == 1) activate_smooth(g, y, g.out_channels, rows, g.out_channels);
  }

  DirectPlan plan_;
  /// [group][panel][depth][width]
  Buffer<float> weights_;
  std::vector<float> bias_;
  bool has_bias_;
  /// Pixels from one row of the source to the next.
  int64_t pitch_;
  std::vector<int64_t> taps_;
  PerThread<float> windows_;
  PerThread<int64_t> pixels_;
  PerThread<Run> runs_;
};

}  // namespace

void offer_direct(const Geometry& geometry, Candidates& candidates) {
  const DirectPlan plan{geometry};
  offer<Direct>(candidates, "direct", plan.cycles(), plan);
}

}  // namespace kernels::conv
