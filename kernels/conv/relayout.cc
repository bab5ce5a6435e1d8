// NCHW through the NHWC algorithms: a few images at a time are transposed in and out.
#include "kernels/conv/algorithm.h"
#include "kernels/matmul/pack.h"

namespace kernels::conv {
namespace {

class Relayout : public Algorithm {
 public:
  /// `part` is the NHWC geometry of a number of images that divides `images`.
  Relayout(const Geometry& part, int64_t images, const Candidate& inner, const Weights& weights)
      : part_(part),
        images_(images),
        inner_(inner.make(weights)),
        transpose_(gemm::packers(part.execution.isa, DType::f32).transpose),
        x_(part.input_elements()),
        y_(part.output_elements()) {}

  void run(const float* x, float* y) override {
    for (int64_t first = 0; first < images_; first += part_.images) {
      transpose(x, x_.data(), part_.in_channels, part_.in_pixels(), false);
      inner_->run(x_.data(), y_.data());
      transpose(y_.data(), y, part_.out_channels, part_.out_pixels(), true);
      x += x_.size();
      y += y_.size();
    }
  }

  int64_t scratch_bytes() const override {
    return (x_.size() + y_.size()) * kFloat + inner_->scratch_bytes();
  }

 private:
  void transpose(const float* from, float* to, int64_t channels, int64_t pixels,
                 bool to_planes) const {
    // A piece is about half of the first cache, with runs of at least four lines in each plane.
    const int threads = part_.threads_for(4 * part_.vectors(part_.images * channels * pixels));
    const int64_t piece = std::max<int64_t>(64, round_down(4096 / channels, 16));
    const int64_t pieces = ceil_div(pixels, piece);
    parallel_runs(threads, part_.images * pieces, [&](int64_t task, int /*thread*/) {
      const int64_t image = task / pieces * channels * pixels;
      const int64_t first = task % pieces * piece;
      const int64_t count = std::min(piece, pixels - first);
      if (to_planes) {
        transpose_({from + image + first * channels, channels * kFloat, count, channels},
                   {.data = to + image + first, .row = pixels * kFloat, .padded = false});
      } else {
        transpose_(
            {from + image + first, pixels * kFloat, channels, count},
            {.data = to + image + first * channels, .row = channels * kFloat, .padded = false});
      }
    });
  }

  Geometry part_;
  int64_t images_;
  std::unique_ptr<Algorithm> inner_;
  gemm::Pack transpose_;
  Buffer<float> x_, y_;
};

}  // namespace

void offer_relayout(const Geometry& geometry, Candidates& candidates) {
  Geometry part = geometry;
  part.layout = ImageLayout::nhwc;
  // As many images as keep the copies in the second caches, but enough pixels to share the weights.
  constexpr int64_t kLeastPixels = 1024;
  const int64_t image_bytes =
      (geometry.input_elements() + geometry.output_elements()) / geometry.images * kFloat;
  for (part.images =
           std::clamp(caches().l2 / 2 * geometry.execution.threads / image_bytes,
                      std::min(ceil_div(kLeastPixels, geometry.out_pixels()), geometry.images),
                      geometry.images);
       geometry.images % part.images != 0;) {
    ++part.images;
  }
  const auto squares = [&](int64_t channels, int64_t pixels) {
    const bool dense = channels <= 4 || channels == 8;
    return geometry.vectors(pixels) *
           (dense ? channels : geometry.vectors(channels) * geometry.lanes);
  };
  const double copying = (image_bytes > caches().l2 ? 10.0 : 5.0) * geometry.images *
                         (squares(geometry.in_channels, geometry.in_pixels()) +
                          squares(geometry.out_channels, geometry.out_pixels()));
  for (const Candidate& inner : candidates_for(part)) {
    if (inner.name == "planar") continue;
    offer<Relayout>(candidates, inner.name + ", through NHWC",
                    inner.cycles * geometry.images / part.images + copying, part, geometry.images,
                    inner);
  }
}

}  // namespace kernels::conv
