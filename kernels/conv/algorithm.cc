#include "kernels/conv/algorithm.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/matmul/finish.h"
#include "kernels/matmul/tile.h"

namespace kernels::conv {

Geometry::Geometry(const ConvSpec& valid, Execution resolved)
    : ConvSpec(valid),
      execution(resolved),
      lanes(gemm::tile_family(resolved.isa, gemm::Format::f32).lanes) {
  const auto is_identity = [](const ConvAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad == 0;
  };
  // A pointwise convolution doesn't care where rows end.
  if (is_identity(height) && is_identity(width)) width.size *= std::exchange(height.size, 1);
  for (ConvAxis* axis : {&height, &width}) {
    if (axis->kernel == 1) axis->dilation = 1;
    if (axis->outputs() == 1 && axis->size + 2 * axis->pad == axis->extent()) axis->stride = 1;
  }
  out_height = height.outputs();
  out_width = width.outputs();
  group_in = in_channels / groups;
  group_out = out_channels / groups;
}

double Geometry::vectors(double floats) const { return std::ceil(floats / lanes); }

int Geometry::threads_for(double cycles) const {
  constexpr double kCyclesANanosecond = 3.5;
  return kernels::threads_for(cycles / kCyclesANanosecond, execution.threads);
}

Candidates candidates_for(const Geometry& geometry) {
  Candidates candidates;
  if (geometry.layout == ImageLayout::nhwc) {
    offer_pointwise(geometry, candidates);
    offer_direct(geometry, candidates);
    offer_dots(geometry, candidates);
    offer_winograd(geometry, candidates);
    offer_depthwise(geometry, candidates);
  } else {
    offer_planar_pointwise(geometry, candidates);
    offer_relayout(geometry, candidates);
  }
  offer_planar(geometry, candidates);
  std::ranges::sort(candidates, {}, &Candidate::cycles);
  return candidates;
}

void activate_smooth(const Geometry& geometry, float* first, int64_t stride, int64_t rows,
                     int64_t count) {
  if (!is_smooth(geometry.activation)) return;
  gemm::finisher(geometry.execution.isa, DType::f32)(
      {first, stride * kFloat, first, stride * kFloat, rows, count, geometry.activation});
}

Buffer<float> zeros(int64_t count) {
  Buffer<float> buffer(count);
  std::fill_n(buffer.data(), count, 0.F);
  return buffer;
}

}  // namespace kernels::conv
