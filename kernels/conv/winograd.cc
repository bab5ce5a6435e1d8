// Convolution by Winograd's method in NHWC. A task transforms a block of input tiles, multiplies
// them by the transformed weights at each point, and transforms the products back, all in cache.
#include "kernels/conv/winograd_plan.h"

namespace kernels::conv {
namespace {

class WinogradConv : public Algorithm {
 public:
  WinogradConv(const WinogradPlan& plan, const Weights& weights)
      : plan_(plan),
        kernels_(winograd_kernels(plan.geometry.execution.isa, plan.variant, plan.both_axes)),
        weights_(zeros(plan.weight_floats)),
        bias_(zeros(plan.geometry.out_channels + plan.geometry.lanes)),
        zeros_(zeros(plan.geometry.group_in)),
        input_stride_(odd_lines(plan.block_tiles * plan.depth + plan.geometry.lanes)),
        product_stride_(odd_lines(plan.block_tiles * plan.width)),
        inputs_(plan.threads, plan.points * input_stride_),
        products_(plan.threads, plan.points * product_stride_ + plan.width),
        tiles_(plan.threads, plan.block_tiles) {
    std::copy_n(weights.bias, plan.geometry.out_channels, bias_.data());
    const int64_t panels = plan.geometry.groups * plan.panels;
    std::vector<std::vector<double>> work(
        plan.threads, std::vector<double>((kMaxPoints + 2) * kMaxPoints * plan.width));
    parallel_runs(plan.threads, panels, [&](int64_t panel, int thread) {
      transform_weights(weights.kernel, panel, work[thread].data());
    });
  }

  void run(const float* x, float* y) override {
    const WinogradPlan& plan = plan_;
    const int64_t tasks = plan.geometry.groups * plan.panel_parts * plan.blocks;
    parallel_runs(plan.threads, tasks, [&](int64_t task, int thread) {
      const int64_t group = task / plan.blocks / plan.panel_parts;
      const Range panels =
          share_of(plan.panels, plan.panel_parts, task / plan.blocks % plan.panel_parts);
      const std::span tiles = list_tiles(
          share_of(plan.tiles, plan.blocks, task % plan.blocks, plan.tile_step), tiles_[thread]);
      transform_inputs(x + group * plan.geometry.group_in, tiles, inputs_[thread]);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        const int64_t channels = std::min(plan.width, plan.geometry.group_out - panel * plan.width);
        multiply(group * plan.panels + panel, std::ssize(tiles), channels, thread);
        transform_outputs(y, group * plan.geometry.group_out + panel * plan.width, channels, tiles,
                          products_[thread]);
      }
    });
  }

  int64_t scratch_bytes() const override {
    return inputs_.bytes() + products_.bytes() + tiles_.bytes();
  }

 private:
  /// A tile's image and first output.
  struct Corner {
    int64_t image, row, column;
  };

  /// A tile's points are written together, so their distance must spread them over the cache's
  /// sets.
  static int64_t odd_lines(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

  void transform_weights(const float* kernel, int64_t panel, double* work) const {
    const Geometry& g = plan_.geometry;
    const Winograd& down = plan_.down.transform;
    const Winograd& across = plan_.across.transform;
    const int64_t width = plan_.width;
    const int64_t inset = panel % plan_.panels * width;
    const int64_t channels = std::min(width, g.group_out - inset);
    const float* first = kernel + (panel / plan_.panels * g.group_out + inset) * g.depth();
    std::array<std::array<double, kMaxPoints>, kMaxPoints> down_weights, across_weights;
    for (int point = 0; point < across.points; ++point) {
      for (int tap = 0; tap < across.taps(); ++tap) {
        across_weights[point][tap] = across.filter_weight(point, tap);
        down_weights[point][tap] = plan_.both_axes ? across_weights[point][tap] : 1;
      }
    }
    const auto add_scaled = [&](double* sums, double factor, const double* values) {
      for (int64_t channel = 0; channel < channels; ++channel)
        sums[channel] += factor * values[channel];
    };
    // Rows of `width` channels: one tap, one point's sums, and the filter's rows once transformed.
    double* const values = work;
    double* const sums = work + width;
    double* const rows = work + 2 * width;
    for (int64_t step = 0; step < plan_.depth; ++step) {
      const int64_t piece = step / g.group_in;
      const int64_t top = plan_.down.pieces[piece / std::ssize(plan_.across.pieces)];
      const int64_t left = plan_.across.pieces[piece % std::ssize(plan_.across.pieces)];
      std::fill_n(rows, down.taps() * across.points * width, 0.0);
      for (int tap = 0; tap < down.taps() * across.taps(); ++tap) {
        const int64_t row = top + tap / across.taps() * g.height.stride;
        const int64_t column = left + tap % across.taps() * g.width.stride;
        if (row >= g.height.kernel || column >= g.width.kernel) continue;
        const float* weight =
            first + (row * g.width.kernel + column) * g.group_in + step % g.group_in;
        for (int64_t channel = 0; channel < channels; ++channel)
          values[channel] = weight[channel * g.depth()];
        for (int point = 0; point < across.points; ++point) {
          add_scaled(rows + (tap / across.taps() * across.points + point) * width,
                     across_weights[point][tap % across.taps()], values);
        }
      }
      for (int point = 0; point < plan_.points; ++point) {
        std::fill_n(sums, channels, 0.0);
        for (int tap = 0; tap < down.taps(); ++tap) {
          add_scaled(sums, down_weights[point / across.points][tap],
                     rows + (tap * across.points + point % across.points) * width);
        }
        std::copy_n(sums, channels,
                    &weights_[((panel * plan_.points + point) * plan_.depth + step) * width]);
      }
    }
  }

  std::span<const Corner> list_tiles(Range tiles, Corner* corners) const {
    const int64_t line = tiles.begin / plan_.across.tiles;
    Corner tile{line / plan_.down.tiles, line % plan_.down.tiles, tiles.begin % plan_.across.tiles};
    for (int64_t index = 0; index < tiles.size(); ++index) {
      corners[index] = {tile.image, plan_.down.first_output(tile.row),
                        plan_.across.first_output(tile.column)};
      if (++tile.column < plan_.across.tiles) continue;
      tile = tile.row + 1 < plan_.down.tiles ? Corner{tile.image, tile.row + 1, 0}
                                             : Corner{tile.image + 1, 0, 0};
    }
    return {corners, static_cast<size_t>(tiles.size())};
  }

  void transform_inputs(const float* x, std::span<const Corner> tiles, float* to) const {
    const Geometry& g = plan_.geometry;
    const TiledAxis& down = plan_.down;
    const TiledAxis& across = plan_.across;
    for (const Corner& tile : tiles) {
      for (const int64_t top : down.pieces) {
        for (const int64_t left : across.pieces) {
          kernels_.input(
              {x + tile.image * g.in_pixels() * g.in_channels, g.height.size, g.width.size,
               g.in_channels, down.first_input(tile.row, top), down.input_step(),
               across.first_input(tile.column, left), across.input_step(), zeros_.data()},
              g.group_in, to, input_stride_);
          to += g.group_in;
        }
      }
    }
  }

  /// `panel` counts through all groups.
  void multiply(int64_t panel, int64_t tiles, int64_t channels, int thread) const {
    const WinogradPlan& plan = plan_;
    const gemm::Tiling tiling(*plan.family, tiles, round_up(channels, plan.geometry.lanes),
                              plan.panel_vectors);
    const int64_t point_weights = plan.depth * plan.width;
    const float* weights = &weights_[panel * plan.points * point_weights];
    gemm::Lookahead next;
    const gemm::Product product{.depth = plan.depth,
                                .a_row = plan.depth * kFloat,
                                .a_step = kFloat,
                                .b_step = plan.width * kFloat,
                                .c_row = plan.width * kFloat,
                                .lookahead = plan.weights_are_far ? &next : nullptr};
    const gemm::Lookahead pace = gemm::Lookahead::along(weights + point_weights, product.b_step,
                                                        ceil_div(tiles, plan.tile_step));
    for (int64_t point = 0; point < plan.points; ++point, weights += point_weights) {
      next = pace.moved(point * point_weights * kFloat);
      tiling.multiply(product, inputs_[thread] + point * input_stride_, weights,
                      products_[thread] + point * product_stride_);
    }
  }

  void transform_outputs(float* y, int64_t channel, int64_t channels, std::span<const Corner> tiles,
                         float* products) const {
    const Geometry& g = plan_.geometry;
    float* const spare = products + plan_.points * product_stride_;
    for (const Corner& tile : tiles) {
      float* image = y + tile.image * g.out_pixels() * g.out_channels + channel;
      kernels_.output(products, product_stride_, channels, &bias_[channel], g.activation,
                      {image, g.out_height, g.out_width, g.out_channels, tile.row,
                       g.height.dilation, tile.column, g.width.dilation, spare});
      products += plan_.width;
    }
  }

  WinogradPlan plan_;
  WinogradKernels kernels_;
  /// [group][panel][point][depth][width]
  Buffer<float> weights_;
  Buffer<float> bias_;
  Buffer<float> zeros_;
  /// In floats, from one point to the next.
  int64_t input_stride_, product_stride_;
  /// [point][tile][depth]
  PerThread<float> inputs_;
  /// [point][tile][width], and a spare pixel.
  PerThread<float> products_;
  PerThread<Corner> tiles_;
};

}  // namespace

void offer_winograd(const Geometry& g, Candidates& candidates) {
  const auto suits = [](const ConvAxis& axis) {
    return axis.kernel >= 3 && (axis.stride == 1 || axis.dilation == 1);
  };
  if (!g.allow_winograd || !suits(g.width) || g.group_in == 1) return;
  for (int variant = 0; variant < std::ssize(kWinograds); ++variant) {
    for (const bool both_axes : {false, true}) {
      if (both_axes && !suits(g.height)) continue;
      const WinogradPlan plan(g, variant, both_axes);
      if (plan.is_accurate()) offer<WinogradConv>(candidates, plan.name(), plan.cycles(), plan);
    }
  }
}

}  // namespace kernels::conv
