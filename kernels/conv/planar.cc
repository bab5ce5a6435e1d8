// Convolution with vectors along the rows, which wastes no lanes on few output channels and suits
// NCHW. A block's window is copied into padded planes, one for each channel and each phase of the
// stride, so that the inputs of neighbouring outputs are neighbours.
#include "kernels/conv/planar.h"

#include <cmath>

#include "kernels/conv/blocks.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/plan.h"

namespace kernels::conv {
namespace {

struct PlanarPlan {
  Geometry geometry;
  const PlanarKernels& kernels = planar_kernels(geometry.execution.isa);
  bool nchw = geometry.layout == ImageLayout::nchw;
  /// A task takes all groups in NHWC, whose pixels hold them all, and one in NCHW.
  int64_t task_groups = nchw ? 1 : geometry.groups;
  int64_t in_channels = task_groups * geometry.group_in;
  int64_t out_channels = task_groups * geometry.group_out;
  /// Of one group.
  int64_t channel_tiles = geometry.group_out <= gemm::kMaxTileRows
                              ? 1
                              : ceil_div(geometry.group_out, kernels.best_channels);
  /// Whether the tiles write y itself, and not planes that are transposed into it.
  bool writes_y = nchw || geometry.out_channels == 1 ||
                  (out_channels == geometry.group_out && channel_tiles == 1 &&
                   kernels.interleaves[out_channels - 1] && geometry.out_width >= geometry.lanes);
  double vectors = geometry.images * geometry.out_height * geometry.vectors(geometry.out_width);
  int threads =
      geometry.threads_for(vectors * geometry.out_channels * (geometry.depth() / 2.0 + 4));
  int64_t phases = std::min(geometry.width.stride, geometry.width.extent());
  /// Few channels work within the first cache; many need more pixels to share each weight.
  int64_t window_bytes =
      in_channels <= 4 && geometry.group_out <= 16 ? caches().l1 / 2 : caches().l2 / 4;
  Blocks blocks{geometry,
                6 * geometry.lanes,
                std::clamp<int64_t>(caches().l2 / 4 / (out_channels * kFloat), 192, 4096),
                window_bytes / (in_channels * kFloat),
                geometry.groups / task_groups >= 4 * threads ? 1 : threads,
                geometry.lanes};
  /// In floats. A vector of a row narrower than itself reads on past the window.
  int64_t row_pitch = round_up(std::max(blocks.largest().columns.size(), geometry.lanes) +
                                   (geometry.width.extent() - 1) / geometry.width.stride,
                               geometry.lanes);
  int64_t phase_pitch = blocks.largest().images.size() * blocks.window_height() * row_pitch;
  int64_t plane_pitch = gemm::padded_stride(phases * phase_pitch * kFloat) / kFloat;

  double cycles() const {
    const double height = 1.0 * geometry.group_out / channel_tiles;
    const double width = kernels.vectors[ceil_div(geometry.group_out, channel_tiles) - 1];
    // Most loads straddle two lines, and so count twice.
    const double a_step = std::max({height * width / 2, (height + 2.2 * width) / 2, 4.0});
    const double tiles = blocks.count() * std::ceil(vectors / blocks.count() / width) *
                         geometry.groups * channel_tiles;
    const auto transposed = [&](int64_t channels, bool dense) {
      return dense && (channels <= 4 || channels == 8)
                 ? 2.0 * channels
                 : 4 * geometry.vectors(channels) * geometry.lanes;
    };
    const double rows = 1.0 * blocks.count() * phases * phase_pitch / row_pitch;
    const double a_row =
        nchw
            ? geometry.in_channels *
                  (6 + row_pitch * std::min(1.0, (geometry.width.stride + 1.0) / geometry.lanes))
            : 80 + transposed(in_channels, geometry.width.stride == 1) * row_pitch / geometry.lanes;
    // Many planes are as many short streams, which nothing prefetches.
    const bool scattered =
        nchw && geometry.group_in > 8 && geometry.input_elements() * kFloat > caches().l2;
    return (scattered ? 3.0 * geometry.input_elements() * kFloat / kCacheLine : 0) +
           1.05 * tiles * (a_step * geometry.depth() + 12 + height * width * 1.5) + rows * a_row +
           (writes_y ? 0 : vectors * transposed(out_channels, true)) +
           200.0 * blocks.count() * geometry.groups / task_groups;
  }
};

class Planar : public Algorithm {
 public:
  Planar(const PlanarPlan& plan, const Weights& weights)
      : plan_(plan),
        transpose_(gemm::packers(plan.geometry.execution.isa, DType::f32).transpose),
        sums_pitch_(gemm::padded_stride(plan.blocks.largest().pixels() * kFloat) / kFloat),
        planes_(plan.threads, plan.in_channels * plan.plane_pitch),
        sums_(plan.threads, plan.writes_y ? 0 : plan.out_channels * sums_pitch_),
        vectors_(plan.threads,
                 plan.blocks.largest().pixels() / plan.blocks.largest().columns.size() *
                         ceil_div(plan.blocks.largest().columns.size(), plan.geometry.lanes) +
                     kPlanarVectorMultiple) {
    const Geometry& g = plan.geometry;
    // Lanes past a narrow row are multiplied too, and stray subnormals there would be slow.
    for (int thread = 0; thread < plan.threads; ++thread)
      std::fill_n(planes_[thread], plan.in_channels * plan.plane_pitch, 0.F);
    // A channel's taps follow each other, since they read the same few lines.
    for (int64_t step = 0; step < g.depth(); ++step) {
      const int64_t row = step % g.taps() / g.width.kernel * g.height.dilation;
      const int64_t column = step % g.width.kernel * g.width.dilation;
      taps_.push_back(step / g.taps() * plan.plane_pitch +
                      column % g.width.stride * plan.phase_pitch + row * plan.row_pitch +
                      column / g.width.stride);
    }
    weights_.reserve((g.depth() + 1) * g.out_channels);
    for (int64_t tile = 0; tile < g.groups * plan.channel_tiles; ++tile) {
      const Range part = share_of(g.group_out, plan.channel_tiles, tile % plan.channel_tiles);
      const int64_t first = tile / plan.channel_tiles * g.group_out + part.begin;
      for (int64_t step = 0; step < g.depth(); ++step) {
        const int64_t index = step % g.taps() * g.group_in + step / g.taps();
        for (int64_t channel = first; channel < first + part.size(); ++channel) {
          weights_.push_back(weights.kernel[channel * g.depth() + index]);
        }
      }
      weights_.insert(weights_.end(), weights.bias + first, weights.bias + first + part.size());
    }
  }

  void run(const float* x, float* y) override {
    const int64_t parts = plan_.geometry.groups / plan_.task_groups;
    parallel(plan_.threads, [&](Team team) {
      const Range mine = team.share(plan_.blocks.count() * parts);
      for (int64_t index = mine.begin / parts; index * parts < mine.end; ++index) {
        const Block block = plan_.blocks.at(index);
        const int64_t count = list_vectors(block, vectors_[team.index]);
        const int64_t first = std::max<int64_t>(0, mine.begin - index * parts);
        for (int64_t part = first; part < std::min(parts, mine.end - index * parts); ++part) {
          copy_window(x, block, part, planes_[team.index], part == first);
          convolve(x, y, block, part, count, team.index);
        }
      }
    });
  }

  int64_t scratch_bytes() const override {
    return planes_.bytes() + sums_.bytes() + vectors_.bytes();
  }

 private:
  /// The padding stays as it is from one group of a block to the next, so only the first writes it.
  void copy_window(const float* x, const Block& block, int64_t part, float* planes,
                   bool pads) const {
    const Geometry& g = plan_.geometry;
    const Range rows = window_of(g.height, block.rows);
    const Range columns = window_of(g.width, block.columns);
    const int64_t top = std::clamp<int64_t>(0, rows.begin, rows.end);
    const Range inside = {top, std::clamp(g.height.size, top, rows.end)};
    const int64_t stride = g.width.stride;
    for (int64_t phase = 0; phase < plan_.phases; ++phase) {
      // Entry i of a phase's row is input column start + i · stride.
      const int64_t start = columns.begin + phase;
      const int64_t entries = ceil_div(columns.end - start, stride);
      const int64_t first = std::min(entries, ceil_div(std::max<int64_t>(0, -start), stride));
      const int64_t end =
          std::clamp(ceil_div(std::max<int64_t>(0, g.width.size - start), stride), first, entries);
      for (int64_t image = block.images.begin; image < block.images.end; ++image) {
        float* plane =
            planes + phase * plan_.phase_pitch +
            (image - block.images.begin) * plan_.blocks.window_height() * plan_.row_pitch;
        if (pads)
          write_padding(plane, rows.size(), {inside.begin - rows.begin, inside.end - rows.begin},
                        entries, {first, end});
        if (first == end || inside.size() == 0) continue;
        float* to = plane + (inside.begin - rows.begin) * plan_.row_pitch + first;
        const int64_t pixel = inside.begin * g.width.size + start + first * stride;
        const float* from = x + image * g.in_pixels() * g.in_channels;
        if (plan_.nchw || g.in_channels == 1) {
          for (int64_t channel = 0; channel < plan_.in_channels; ++channel) {
            plan_.kernels.gather(
                from + (part * plan_.in_channels + channel) * g.in_pixels() + pixel, g.width.size,
                stride, to + channel * plan_.plane_pitch, plan_.row_pitch, inside.size(),
                end - first);
          }
          continue;
        }
        for (int64_t row = 0; row < inside.size(); ++row) {
          transpose_({from + (pixel + row * g.width.size) * g.in_channels,
                      stride * g.in_channels * kFloat, end - first, g.in_channels},
                     {.data = to + row * plan_.row_pitch,
                      .row = plan_.plane_pitch * kFloat,
                      .padded = false});
        }
      }
    }
  }

  /// Zeroes what lies outside `rows` × `columns` of each channel's `height` × `width`.
  void write_padding(float* plane, int64_t height, Range rows, int64_t width, Range columns) const {
    if (rows.size() == height && columns.size() == width) return;
    for (int64_t channel = 0; channel < plan_.in_channels; ++channel) {
      for (int64_t row = 0; row < height; ++row) {
        float* line = plane + channel * plan_.plane_pitch + row * plan_.row_pitch;
        const auto clear = [&](int64_t first, int64_t end) {
          // One zero is the usual case, and cheaper than a call.
          if (end == first + 1) line[first] = 0;
          if (end > first + 1) std::fill(line + first, line + end, 0.F);
        };
        const bool is_inside = row >= rows.begin && row < rows.end;
        clear(0, is_inside ? columns.begin : width);
        if (is_inside) clear(columns.end, width);
      }
    }
  }

  /// A row's last vector is moved back to end with it, and so overlaps the one before.
  int64_t list_vectors(const Block& block, PixelVector* vectors) const {
    const Geometry& g = plan_.geometry;
    const int64_t width = block.columns.size();
    const int64_t last = std::max<int64_t>(0, width - g.lanes);
    const int64_t pixel_floats = plan_.writes_y && !plan_.nchw ? g.out_channels : 1;
    const int64_t image_floats =
        plan_.nchw ? g.out_channels * g.out_pixels() : g.out_pixels() * pixel_floats;
    PixelVector* next = vectors;
    for (int64_t image = 0; image < block.images.size(); ++image) {
      for (int64_t row = 0; row < block.rows.size(); ++row) {
        const int64_t source =
            (image * plan_.blocks.window_height() + row * g.height.stride) * plan_.row_pitch;
        const int64_t target = image * image_floats + row * width * pixel_floats;
        for (int64_t column = 0; column < width; column += g.lanes) {
          *next++ = {source + std::min(column, last),
                     target + std::min(column, last) * pixel_floats};
        }
      }
    }
    std::fill_n(next, kPlanarVectorMultiple, next[-1]);
    return next - vectors;
  }

  void convolve(const float* x, float* y, const Block& block, int64_t part, int64_t count,
                int thread) const {
    const Geometry& g = plan_.geometry;
    const int64_t pixel = block.rows.begin * g.out_width + block.columns.begin;
    y += block.images.begin * g.out_pixels() * g.out_channels;
    y += plan_.nchw ? part * g.group_out * g.out_pixels() + pixel : pixel * g.out_channels;
    PlanarJob job{.planes = planes_[thread],
                  .taps = taps_.data(),
                  .depth = g.depth(),
                  .weights = &weights_[part * plan_.out_channels * (g.depth() + 1)],
                  .vectors = vectors_[thread],
                  .count = count,
                  .lanes = std::min(g.lanes, g.out_width),
                  .out = plan_.writes_y ? y : sums_[thread],
                  .channel_stride = plan_.nchw       ? g.out_pixels()
                                    : plan_.writes_y ? 1
                                                     : sums_pitch_,
                  .relu = g.activation == Activation::relu};
    if (!plan_.nchw && g.input_elements() * kFloat > caches().l2 / 2) {
      const int64_t bytes =
          block.pixels() * g.height.stride * g.width.stride * g.in_channels * kFloat;
      job.ahead =
          reinterpret_cast<const std::byte*>(x + Blocks::pixel_after(g, block) * g.in_channels);
      job.ahead_bytes = std::min(
          g.depth() * kCacheLine,
          ceil_div(bytes * plan_.kernels.vectors[ceil_div(g.group_out, plan_.channel_tiles) - 1],
                   count));
    }
    for (int64_t group = 0; group < plan_.task_groups; ++group) {
      for (int64_t tile = 0; tile < plan_.channel_tiles; ++tile) {
        const int64_t channels = share_of(g.group_out, plan_.channel_tiles, tile).size();
        plan_.kernels.tiles[channels - 1](job);
        job.ahead_bytes = 0;
        job.weights += channels * (g.depth() + 1);
        job.out += channels * job.channel_stride;
      }
      job.planes += g.group_in * plan_.plane_pitch;
    }
    if (!plan_.writes_y) {
      transpose_({sums_[thread], sums_pitch_ * kFloat, g.out_channels, block.pixels()},
                 {.data = y, .row = g.out_channels * kFloat, .padded = false});
    }
    if (!plan_.nchw) return activate_smooth(g, y, 0, 1, block.pixels() * g.out_channels);
    for (int64_t image = 0; image < block.images.size(); ++image) {
      activate_smooth(g, y + image * g.out_channels * g.out_pixels(), g.out_pixels(), g.group_out,
                      block.pixels() / block.images.size());
    }
  }

  PlanarPlan plan_;
  gemm::Pack transpose_;
  std::vector<int64_t> taps_;
  /// For each tile of channels, as PlanarJob has them.
  std::vector<float> weights_;
  int64_t sums_pitch_;
  PerThread<float> planes_;
  PerThread<float> sums_;
  PerThread<PixelVector> vectors_;
};

}  // namespace

void offer_planar(const Geometry& geometry, Candidates& candidates) {
  // With one pixel an image the layouts are the same, and a stride of 1 would mean interleaving.
  if (geometry.layout == ImageLayout::nchw && geometry.out_pixels() == 1) return;
  const PlanarPlan plan{geometry};
  offer<Planar>(candidates, "planar", plan.cycles(), plan);
}

}  // namespace kernels::conv
