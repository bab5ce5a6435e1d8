// A 1×1 convolution is a matrix product of the pixels with the weights.
#include "kernels/conv/algorithm.h"
#include "kernels/matmul/finish.h"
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

/// In NCHW the weights are the left operand, and a channel's bias runs along a row of the product.
class PlanarPointwise : public Algorithm {
 public:
  PlanarPointwise(const Geometry& g, const Weights& weights)
      : geometry_(g),
        weights_(weights.kernel, weights.kernel + g.out_channels * g.in_channels),
        bias_(weights.bias, weights.bias + (weights.has_bias ? g.out_channels : 0)),
        product_(spec_of(g, weights.has_bias), g.execution) {}

  static MatmulSpec spec_of(const Geometry& g, bool bias) {
    return {.m = g.out_channels,
            .n = g.out_pixels(),
            .k = g.in_channels,
            .batch = g.images,
            .activation = bias ? Activation::none : g.activation,
            .a_strides = {.batch = 0}};
  }

  void run(const float* x, float* y) override {
    const Geometry& g = geometry_;
    product_.run_unchecked(weights_.data(), x, y, nullptr);
    if (bias_.empty()) return;
    const gemm::Finish finish = gemm::finisher(g.execution.isa, DType::f32);
    parallel_runs(g.threads_for(3 * g.vectors(g.output_elements())), g.images * g.out_channels,
                  [&](int64_t plane, int /*thread*/) {
                    float* first = y + plane * g.out_pixels();
                    finish({.sums = first,
                            .sums_row = 0,
                            .out = first,
                            .out_row = 0,
                            .rows = 1,
                            .columns = g.out_pixels(),
                            .activation = g.activation,
                            .bias = &bias_[plane % g.out_channels],
                            .bias_by_row = true});
                  });
  }

  int64_t scratch_bytes() const override { return product_.scratch_bytes(); }

 private:
  Geometry geometry_;
  std::vector<float> weights_, bias_;
  Matmul product_;
};

/// The product's estimate also counts memory's time, which the other algorithms' leave out.
double product_cycles(const MatmulSpec& spec, bool constant_b, Isa isa) {
  const gemm::Plan plan = gemm::candidate_plans(gemm::Problem(spec), constant_b, {1, isa}).front();
  return 0.85 * plan.cycles;
}

}  // namespace

void offer_planar_pointwise(const Geometry& g, Candidates& candidates) {
  if (g.taps() != 1 || g.groups != 1 || g.height.pad + g.width.pad != 0 ||
      g.out_pixels() != g.in_pixels())
    return;
  const double cycles = product_cycles(PlanarPointwise::spec_of(g, false), false, g.execution.isa);
  offer<PlanarPointwise>(candidates, "pointwise", cycles + 3 * g.vectors(g.output_elements()), g);
}

void offer_pointwise(const Geometry& geometry, Candidates& candidates) {
  // The rows that are read must be the same distance apart within the images and between them.
  const bool evenly_spaced = geometry.images == 1 || geometry.out_height == 1 ||
                             geometry.height.size % geometry.height.stride == 0;
  if (geometry.taps() != 1 || geometry.groups != 1 ||
      geometry.height.pad + geometry.width.pad != 0 || !evenly_spaced) {
    return;
  }
  offer<Pointwise>(
      candidates, "pointwise",
      product_cycles(Pointwise::spec_of(geometry, false), true, geometry.execution.isa), geometry);
}

}  // namespace kernels::conv
