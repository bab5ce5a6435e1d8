// A 1×1 convolution is a matrix product of the pixels with the weights.
#include "kernels/conv/algorithm.h"
#include "kernels/matmul/plan.h"

namespace kernels::conv {
namespace {

class Pointwise : public Algorithm {
 public:
  Pointwise(const Geometry& geometry, const Weights& weights)
      : bias_(weights.bias, weights.bias + geometry.out_channels),
        product_(spec_of(geometry, weights.has_bias), weights.kernel, geometry.execution) {}

  static MatmulSpec spec_of(const Geometry& geometry, bool bias) {
    const Geometry& g = geometry;
    MatmulSpec spec{.m = g.images * g.out_pixels(),
                    .n = g.out_channels,
                    .k = g.in_channels,
                    .transpose_b = true,
                    .bias = bias,
                    .activation = g.activation};
    if (g.out_pixels() == g.in_pixels()) return spec;
    // With a stride, each row of the output is a product of its own.
    const int64_t rows_apart = g.out_height == 1 ? g.height.size : g.height.stride;
    spec.m = g.out_width;
    spec.batch = g.images * g.out_height;
    spec.a_strides = {std::min(g.width.stride, g.width.size) * g.in_channels,
                      rows_apart * g.width.size * g.in_channels};
    spec.b_strides.batch = 0;
    return spec;
  }

  void run(const float* x, float* y) override {
    product_.run_unchecked(x, nullptr, y, bias_.data());
  }

  int64_t scratch_bytes() const override { return product_.scratch_bytes(); }

 private:
  std::vector<float> bias_;
  Matmul product_;
};

}  // namespace

void offer_pointwise(const Geometry& geometry, Candidates& candidates) {
  // The rows that are read must be the same distance apart within the images and between them.
  const bool evenly_spaced = geometry.images == 1 || geometry.out_height == 1 ||
                             geometry.height.size % geometry.height.stride == 0;
  if (geometry.taps() != 1 || geometry.groups != 1 ||
      geometry.height.pad + geometry.width.pad != 0 || !evenly_spaced) {
    return;
  }
  const gemm::Problem problem(Pointwise::spec_of(geometry, false));
  const double cycles =
      gemm::candidate_plans(problem, true, {1, geometry.execution.isa}).front().cycles;
  // The product's estimate also counts memory's time, which the other algorithms' leave out.
  offer<Pointwise>(candidates, "pointwise", 0.85 * cycles, geometry);
}

}  // namespace kernels::conv
