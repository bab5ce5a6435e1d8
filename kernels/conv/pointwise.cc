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
    return {.m = geometry.images * geometry.out_pixels(),
            .n = geometry.out_channels,
            .k = geometry.in_channels,
            .transpose_b = true,
            .bias = bias,
            .activation = geometry.activation};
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
  if (geometry.taps() != 1 || geometry.groups != 1 ||
      geometry.height.pad + geometry.width.pad != 0 ||
      geometry.out_pixels() != geometry.in_pixels()) {
    return;
  }
  const gemm::Problem problem(Pointwise::spec_of(geometry, false));
  const double cycles =
      gemm::candidate_plans(problem, true, {1, geometry.execution.isa}).front().cycles;
  // The product's estimate also counts memory's time, which the other algorithms' leave out.
  offer<Pointwise>(candidates, "pointwise", 0.85 * cycles, geometry);
}

}  // namespace kernels::conv
