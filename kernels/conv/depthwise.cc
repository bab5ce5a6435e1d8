// Depthwise and narrowly grouped convolution in NHWC. It reads the input where it lies, and leaves
// out the kernel rows that fall on padding.
#include "kernels/conv/depthwise.h"

#include "kernels/conv/algorithm.h"

namespace kernels::conv {
namespace {

int64_t groups_a_vector(const Geometry& g) { return g.lanes / std::max(g.group_in, g.group_out); }

bool permutes(const Geometry& g) { return g.group_in > 1 || g.group_out > 1; }

class Depthwise : public Algorithm {
 public:
  Depthwise(const Geometry& g, double cycles, const Weights& weights)
      : geometry_(g), threads_(g.threads_for(cycles)), kernel_(depthwise_kernel(g.execution.isa)) {
    const int64_t chunk_out = groups_a_vector(g) * g.group_out;
    const int64_t chunks = ceil_div(g.out_channels, chunk_out);
    weights_ = zeros(chunks * g.depth() * g.lanes);
    bias_ = zeros(chunks * g.lanes);
    for (int64_t channel = 0; channel < g.out_channels; ++channel) {
      const int64_t chunk = channel / chunk_out;
      const int64_t lane = channel % chunk_out;
      bias_[chunk * g.lanes + lane] = weights.bias[channel];
      for (int64_t step = 0; step < g.depth(); ++step) {
        weights_[(chunk * g.depth() + step) * g.lanes + lane] =
            weights.kernel[channel * g.depth() + step];
      }
    }
    for (int64_t index = 0; permutes(g) && index < g.group_in * g.lanes; ++index) {
      const int64_t group = std::min(index % g.lanes, chunk_out - 1) / g.group_out;
      sources_.push_back(static_cast<int32_t>(group * g.group_in + index / g.lanes));
    }
    const ConvAxis& axis = g.width;

    row_ = {.x = nullptr,
            .x_row = g.height.dilation * axis.size * g.in_channels,
            .kernel_rows = 0,
            .weights = nullptr,
            .chunk_weights = g.depth() * g.lanes,
            .bias = bias_.data(),
            .y = nullptr,
            .columns = {},

            .width = axis,
            .in_channels = g.in_channels,
            .out_channels = g.out_channels,
            .chunk_in = groups_a_vector(g) * g.group_in,
            .chunk_out = chunk_out,
            .group_in = g.group_in,
            .sources = permutes(g) ? sources_.data() : nullptr,
            .relu = g.activation == Activation::relu};
    // A task is a strip of a few rows. If it can be narrow enough, the kernel rows find their
    // inputs in the first cache; otherwise it is cut for the activation to find them in the second.
    const int64_t column_bytes =
        (g.height.kernel * g.width.stride * g.in_channels + g.out_channels) * kFloat;
    const int64_t fitting = round_down(caches().l1 / 2 / column_bytes, 8);
    const bool in_strips = fitting > 0 && g.height.kernel > g.height.stride &&
                           g.height.dilation == 1 && g.out_height > 1;
    const int64_t columns =
        in_strips
            ? fitting
            : std::max<int64_t>(64, round_down(caches().l2 / 16 / (g.out_channels * kFloat), 8));
    column_parts_ = ceil_div(g.out_width, columns);
    row_parts_ = ceil_div(g.out_height, in_strips ? 32 : 1);
    if (g.images * row_parts_ * column_parts_ < 8 * threads_ && g.images % threads_ != 0) {
      int64_t& parts = round_up(row_parts_, threads_) <= g.out_height ? row_parts_ : column_parts_;
      parts = round_up(parts, threads_);
    }
  }

  void run(const float* x, float* y) override {
    const Geometry& g = geometry_;
    parallel_runs(
        threads_, g.images * row_parts_ * column_parts_, [&](int64_t task, int /*thread*/) {
          const int64_t image = task / (row_parts_ * column_parts_);
          const Range rows = share_of(g.out_height, row_parts_, task / column_parts_ % row_parts_);
          DepthwiseRow job = row_;
          job.columns = share_of(g.out_width, column_parts_, task % column_parts_, 8);
          for (int64_t row = rows.begin; row < rows.end; ++row) {
            const Range taps = taps_inside(g.height, row);
            const int64_t first = taps.size() == 0 ? 0
                                                   : row * g.height.stride - g.height.pad +
                                                         taps.begin * g.height.dilation;
            job.x = x + (image * g.height.size + first) * g.width.size * g.in_channels;
            job.kernel_rows = taps.size();
            job.weights = weights_.data() + taps.begin * g.width.kernel * g.group_in * g.lanes;
            job.y = y + (image * g.out_height + row) * g.out_width * g.out_channels;
            kernel_(job);
            activate_smooth(g, job.y + job.columns.begin * g.out_channels, 0, 1,
                            job.columns.size() * g.out_channels);
          }
        });
  }

  int64_t scratch_bytes() const override { return 0; }

 private:
  Geometry geometry_;
  int threads_;
  DepthwiseKernel kernel_;
  Buffer<float> weights_;
  Buffer<float> bias_;
  std::vector<int32_t> sources_;
  DepthwiseRow row_ = {};
  int64_t row_parts_ = 1, column_parts_ = 1;
};

}  // namespace

void offer_depthwise(const Geometry& g, Candidates& candidates) {
  if (g.groups == 1 || groups_a_vector(g) == 0) return;
  const double vectors = 1.0 * g.images * g.out_pixels() * ceil_div(g.groups, groups_a_vector(g));
  // A row too short for a run is one chain of multiplies a pixel.
  const double single = g.out_width < 4 ? 1 : std::min(0.3, 2.0 / g.out_width);
  const double a_step = (permutes(g) ? 0.8 : g.in_channels % g.lanes == 0 ? 0.6 : 0.9) + 2 * single;
  const double cycles = vectors * (a_step * g.depth() + 3) +
                        80.0 * g.images * g.out_height * (1 + g.out_width / 24.0);
  offer<Depthwise>(candidates, permutes(g) ? "grouped" : "depthwise", cycles, g, cycles);
}

}  // namespace kernels::conv
