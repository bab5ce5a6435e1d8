#include "kernels/conv/winograd_plan.h"

#include <cmath>

namespace kernels::conv {

TiledAxis::TiledAxis(const ConvAxis& convolved, const Winograd& applied)
    : axis(convolved), transform(applied), outputs(axis.outputs()) {
  const int64_t span = transform.outputs * axis.dilation;
  tiles = outputs / span * axis.dilation + std::min(outputs % span, axis.dilation);
  for (int64_t phase = 0; phase < std::min(axis.stride, axis.kernel); ++phase) {
    for (int64_t tap = phase; tap < axis.kernel; tap += axis.stride * transform.taps()) {
      pieces.push_back(tap);
    }
  }
}

WinogradPlan::WinogradPlan(const Geometry& convolved, int chosen, bool on_both_axes)
    : geometry(convolved),
      variant(chosen),
      both_axes(on_both_axes),
      down(geometry.height, both_axes ? kWinograds[variant] : kNoTransform),
      across(geometry.width, kWinograds[variant]),
      family(&gemm::tile_family(geometry.execution.isa, gemm::Format::f32)),
      points(down.transform.points * across.transform.points),
      depth(std::ssize(down.pieces) * std::ssize(across.pieces) * geometry.group_in),
      tiles(geometry.images * down.tiles * across.tiles),
      panel_vectors(family->panel_vectors(tiles, geometry.group_out)),
      width(panel_vectors * geometry.lanes),
      panels(ceil_div(geometry.group_out, width)),
      weight_floats(geometry.groups * panels * points * depth * width),
      weights_are_far(weight_floats / geometry.groups * kFloat > caches().l2 / 2),
      tile_step(family->max_rows[panel_vectors - 1]) {
  // A block's transformed inputs and products share the second cache with the weights, or with
  // their stream. Weights from the last cache need 4 register tiles of work to hide behind, and
  // those from memory 8.
  const int64_t weight_bytes = weight_floats / geometry.groups * kFloat;
  const int64_t least = !weights_are_far ? 2 : weight_floats * kFloat > caches().l3 / 2 ? 8 : 4;
  const int64_t room = caches().l2 * 5 / 8 - (weights_are_far ? 0 : weight_bytes);
  const int64_t most =
      std::clamp<int64_t>(room / (points * (depth + width) * kFloat * tile_step), least, 12);
  const int64_t steps = ceil_div(tiles, tile_step);
  blocks = ceil_div(steps, most);
  block_tiles = ceil_div(steps, blocks) * tile_step;
  threads = geometry.threads_for(cycles());
  if (blocks * geometry.groups % threads != 0 && geometry.groups < 4 * threads) {
    // Halving the panels repeats the input's transform, and halving the tiles the weights' stream.
    if (weights_are_far && steps < least * threads && panels % threads == 0) {
      panel_parts = threads;
    } else {
      blocks = std::min(steps, round_up(blocks, threads));
    }
  }
  block_tiles = std::min(tiles, ceil_div(steps, blocks) * tile_step);
}

bool WinogradPlan::is_accurate() const {
  // A running sum of n random terms is off by about 0.3 √n u, and the transforms add a few u. The
  // norm of few outputs may be small by chance.
  const double amplification = kWinograds[variant].amplification;
  const double error = (0.3 * std::sqrt(depth) + 2) * 0x1p-24 *
                       (both_axes ? amplification : std::sqrt(amplification));
  return error < 0x1p-15 / 3 && geometry.output_elements() >= 256;
}

double WinogradPlan::cycles() const {
  const double height = 1.0 * tiles / ceil_div(tiles, tile_step);
  const double vectors = geometry.vectors(geometry.group_out);
  const double a_step = std::max({height * panel_vectors / 2, (height + panel_vectors) / 2, 4.0}) +
                        (weights_are_far ? 0.3 : 0);
  const double products =
      tiles / height * vectors / panel_vectors * (a_step * depth + 12 + height * panel_vectors) +
      25.0 * blocks * panels;
  const double a_line = !weights_are_far ? 1 : weight_floats * kFloat > caches().l3 / 2 ? 9 : 2.8;
  const double stream = a_line * blocks * panels * depth * width * kFloat / kCacheLine;
  const double a_vector = both_axes ? 1.5 + across.transform.points / 4.0 : 1.8;
  const double pieces = 1.0 * depth / geometry.group_in;
  // A call of a transform costs some 40 cycles, and an activation a pixel at a time is slow.
  constexpr double kCall = 40;
  const double activation = is_smooth(geometry.activation)
                                ? 6.0 * down.transform.outputs * across.transform.outputs * vectors
                                : 0;
  const double transforms =
      tiles *
      (pieces * (geometry.vectors(geometry.group_in) * a_vector * 1.4 + 1 + kCall / points) +
       vectors * a_vector * 0.7 + panels * (0.5 + kCall / points) + activation / points);
  return 1.05 * geometry.groups * points * (std::hypot(products, stream) + transforms);
}

std::string WinogradPlan::name() const {
  const auto sizes = [&](int size) {
    return both_axes ? std::to_string(size) + "x" + std::to_string(size) : std::to_string(size);
  };
  return "Winograd F(" + sizes(across.transform.outputs) + "," + sizes(across.transform.taps()) +
         ")";
}

}  // namespace kernels::conv
