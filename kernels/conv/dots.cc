// Convolution in NHWC with few output channels a group, as dot products: vectors run along a
// window's rows, which lie whole in memory. Padding is left out, not copied.
#include <cmath>

#include "kernels/conv/algorithm.h"
#include "kernels/conv/window.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/plan.h"
#include "kernels/matmul/skinny.h"

namespace kernels::conv {
namespace {

/// Output pixels at a time: their windows stay in cache from one kernel row to the next.
constexpr int64_t kRun = 128;

/// How many neighbouring taps of a kernel row lie together in the input.
int64_t joined_taps(const Geometry& g) {
  return g.groups == 1 && g.width.dilation == 1 ? g.width.kernel : 1;
}

std::byte* bytes_of(float* floats) { return reinterpret_cast<std::byte*>(floats); }
const std::byte* bytes_of(const float* floats) {
  return reinterpret_cast<const std::byte*>(floats);
}

class Dots : public Algorithm {
 public:
  Dots(const Geometry& g, double cycles, const Weights& weights)
      : geometry_(g),
        threads_(g.threads_for(cycles)),
        dots_(gemm::dot_kernel(g.execution.isa, gemm::Format::f32)),
        finish_(gemm::finisher(g.execution.isa, DType::f32)),
        transpose_(gemm::packers(g.execution.isa, DType::f32).transpose),
        piece_(joined_taps(g) * g.group_in),
        piece_pitch_(round_up(piece_, g.lanes)),
        pieces_(g.depth() / piece_),
        weights_(g.out_channels * pieces_ * piece_pitch_),
        bias_(weights.bias, weights.bias + g.out_channels),
        finishes_(weights.has_bias || g.activation != Activation::none),
        runs_(round_up(ceil_div(g.out_width, kRun),
                       g.images * g.out_height < threads_ ? threads_ : 1)),
        sums_(threads_, g.out_channels * kSumsPitch) {
    for (int64_t piece = 0; piece < g.out_channels * pieces_; ++piece)
      std::copy_n(weights.kernel + piece * piece_, piece_, &weights_[piece * piece_pitch_]);
    const auto is_whole = [&](int64_t column) {
      return taps_inside(g.width, column).size() == g.width.kernel;
    };
    while (whole_.begin < g.out_width && !is_whole(whole_.begin)) ++whole_.begin;
    for (whole_.end = g.out_width; whole_.end > whole_.begin && !is_whole(whole_.end - 1);)
      --whole_.end;
  }

  void run(const float* x, float* y) override {
    const Geometry& g = geometry_;
    parallel_runs(threads_, g.images * g.out_height * runs_, [&](int64_t task, int thread) {
      const int64_t line = task / runs_;
      const Range columns = share_of(g.out_width, runs_, task % runs_, gemm::kDotColumns);
      const float* image = x + line / g.out_height * g.in_pixels() * g.in_channels;
      float* sums = sums_[thread];
      for (int64_t channel = 0; channel < g.out_channels; ++channel)
        std::fill_n(sums + channel * kSumsPitch, columns.size() + gemm::kDotColumns, 0.F);
      for (int64_t first = columns.begin, end = 0; first < columns.end; first = end) {
        const bool whole = first >= whole_.begin && first < whole_.end;
        end = whole ? std::min(columns.end, whole_.end) : first + 1;
        add_pixels(image, line % g.out_height, {first, end}, sums + (first - columns.begin));
      }
      emit(sums, columns.size(), y + (line * g.out_width + columns.begin) * g.out_channels);
    });
  }

  int64_t scratch_bytes() const override { return sums_.bytes(); }

 private:
  static constexpr int64_t kSumsPitch = kRun + kCacheLine / kFloat;

  /// Sums pixels that all have the same taps inside the image. What follows their sums is 0.
  void add_pixels(const float* image, int64_t row, Range columns, float* sums) const {
    const Geometry& g = geometry_;
    const Range down = taps_inside(g.height, row);
    const Range across = taps_inside(g.width, columns.begin);
    const int64_t joined = joined_taps(g);
    for (int64_t group = 0; group < g.groups; ++group) {
      for (int64_t tap_row = down.begin; tap_row < down.end; ++tap_row) {
        for (int64_t tap = across.begin; tap < across.end; tap += joined) {
          const int64_t pixel =
              (row * g.height.stride - g.height.pad + tap_row * g.height.dilation) * g.width.size +
              columns.begin * g.width.stride - g.width.pad + tap * g.width.dilation;
          const int64_t piece =
              group * g.group_out * pieces_ + (tap_row * g.width.kernel + tap) / joined;
          dots_({.few = bytes_of(&weights_[piece * piece_pitch_ + tap % joined * g.group_in]),
                 .few_row = pieces_ * piece_pitch_ * kFloat,
                 .rows = g.group_out,
                 .many = bytes_of(image + pixel * g.in_channels + group * g.group_in),
                 .many_row = g.width.stride * g.in_channels * kFloat,
                 .columns = columns.size(),
                 .depth = std::min(joined, across.size()) * g.group_in,
                 .sums = bytes_of(sums + group * g.group_out * kSumsPitch),
                 .sums_row = kSumsPitch * kFloat,
                 .accumulate = true});
        }
      }
    }
    for (int64_t channel = 0; channel < g.out_channels; ++channel)
      std::fill_n(sums + channel * kSumsPitch + columns.size(), gemm::kDotColumns, 0.F);
  }

  void emit(float* sums, int64_t pixels, float* y) const {
    const Geometry& g = geometry_;
    if (finishes_) {
      finish_({.sums = sums,
               .sums_row = kSumsPitch * kFloat,
               .out = sums,
               .out_row = kSumsPitch * kFloat,
               .rows = g.out_channels,
               .columns = pixels,
               .activation = g.activation,
               .bias = bias_.data(),
               .bias_by_row = true});
    }
    transpose_({sums, kSumsPitch * kFloat, g.out_channels, pixels},
               {.data = y, .row = g.out_channels * kFloat, .padded = false});
  }

  Geometry geometry_;
  int threads_;
  gemm::SkinnyKernel dots_;
  gemm::Finish finish_;
  gemm::Pack transpose_;
  /// The floats of a window that lie together, their room among the weights, and their number.
  int64_t piece_, piece_pitch_, pieces_;
  /// [out_channels][pieces][piece_pitch]
  Buffer<float> weights_;
  std::vector<float> bias_;
  bool finishes_;
  /// The parts of an output row.
  int64_t runs_;
  /// The output columns whose windows meet no padding.
  Range whole_ = {0, 0};
  /// [out_channels][kSumsPitch]
  PerThread<float> sums_;
};

}  // namespace

void offer_dots(const Geometry& g, Candidates& candidates) {
  const int64_t piece = joined_taps(g) * g.group_in;
  if (piece < g.lanes || g.group_out >= 3 * g.lanes) return;
  const double pieces = 1.0 * g.images * g.out_height * g.groups * g.depth() / piece;
  const double edges = std::min<double>(g.out_width, 2.0 * ceil_div(g.width.pad, g.width.stride));
  const double calls = pieces * (ceil_div(g.out_width, kRun) + edges);
  const double pixels = pieces * (round_up(g.out_width, gemm::kDotColumns) + 3 * edges);
  // Each vector of inputs straddles two lines, and each sum is folded across its lanes.
  const double cycles =
      pixels * (g.vectors(piece) * std::max(1.1, 0.55 * g.group_out) + 1.2 * g.group_out + 1.5) +
      60 * calls + 150.0 * g.images * g.out_height + g.output_elements() / 2.0;
  offer<Dots>(candidates, "dots", cycles, g, cycles);
}

}  // namespace kernels::conv
