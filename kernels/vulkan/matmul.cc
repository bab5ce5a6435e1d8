#include "kernels/vulkan/matmul.h"

#include "kernels/core/error.h"

namespace kernels::vulkan {
namespace {

/// The shader's kDepth.
constexpr int kDepth = 16;

/// Threads down and across, each with `blocks`² blocks of 4×4.
struct Tile {
  int down;
  int across;
  int blocks;

  int rows() const { return 4 * down * blocks; }
  int columns() const { return 4 * across * blocks; }
};

/// A square of this side, but no larger than needed along a short axis, and then longer along the
/// other so as to keep 64 threads.
Tile tile_for(const MatmulShape& shape, int side, const DeviceInfo& device) {
  const int blocks = side == 128 && std::min(shape.m, shape.n) > 64 ? 2 : 1;
  const int threads = std::min(side / 4, 16);
  const auto needed = [&](int64_t extent, int most) {
    return static_cast<int>(
        std::bit_ceil<uint64_t>(std::clamp<int64_t>(ceil_div(extent, 4), 1, most)));
  };
  Tile tile = {needed(shape.m, threads), needed(shape.n, threads), blocks};
  tile.across = std::max(tile.across, needed(shape.n, std::min(32, 64 / tile.down)));
  tile.down = std::max(tile.down, needed(shape.m, std::min(32, 64 / tile.across)));
  // Spare threads still help to stage the tiles.
  tile.across = std::max(tile.across, 32 / tile.down);
  tile.down = std::min(tile.down, device.max_workgroup / tile.across);
  return tile;
}

int64_t groups_of(const MatmulShape& shape, const Tile& tile) {
  return shape.batch * ceil_div(shape.m, tile.rows()) * ceil_div(shape.n, tile.columns());
}

Plan plan_matmul(const MatmulShape& shape, const DeviceInfo& device, const Tuning& tuning) {
  require(tuning.tile == 0 || tuning.tile == 32 || tuning.tile == 64 || tuning.tile == 128,
          "vulkan matmul: tile is ", tuning.tile, "; it must be 32, 64 or 128");
  const int64_t longest = std::max({shape.m, shape.n, shape.k});
  const int64_t wider = std::max(shape.m, shape.n);
  require_32_bits(4.0 * std::min<int64_t>(wider, 128) * shape.k, "the size of a tile's rows");
  require_32_bits(4.0 * std::clamp<int64_t>(shape.k, 1, kDepth) * wider,
                  "the size of a tile's rows");
  require_32_bits(1.0 * shape.batch * longest, "the number of rows");
  // The largest tile does twice the arithmetic for each load, if there are enough to go round.
  const bool large = groups_of(shape, tile_for(shape, 128, device)) >= groups_to_fill(device) / 4 &&
                     device.shared_bytes >= 32768;
  const int side = tuning.tile > 0 ? tuning.tile : large ? 128 : 64;
  const Tile tile = tile_for(shape, side, device);
  const int64_t groups = groups_of(shape, tile);
  constexpr int kIterations = 2 * kDepth;
  // A split writes and reads its tile of c once more, which 16 steps of the sum make small.
  const Splits splits = split({.length = shape.k,
                               .step = kDepth,
                               .iterations_per_step = kIterations,
                               .groups = 2 * groups,
                               .least_steps = 16},
                              device, tuning);
  const bool merged = splits.count > 1;
  const int64_t rows = shape.batch * shape.m;
  const int64_t quads = ceil_div(shape.n, 4);
  if (merged) require_32_bits(1.0 * rows * std::max(splits.count, quads), "the size of c");

  Plan plan{.tuning = {.tile = side, .splits = static_cast<int>(splits.count)}};
  const int64_t size = size_of(shape.dtype);
  const Operand a = plan.argument("a", size * rows * shape.k);
  const Operand b = plan.argument("b", size * shape.batch * shape.k * shape.n);
  const Operand bias = shape.bias ? plan.argument("bias", size * shape.n) : a;
  const Operand c = plan.argument("c", size * rows * shape.n);
  const Operand partials = merged ? plan.scratch(16 * rows * splits.count * quads) : c;
  const std::vector<Word> epilogue = {shape.dtype, shape.bias, shape.activation, shape.n % 4 == 0};
  std::vector<Word> constants = epilogue;
  constants.insert(
      constants.end(),
      {shape.transpose_a, shape.transpose_b, (shape.transpose_a ? shape.m : shape.k) % 4 == 0,
       (shape.transpose_b ? shape.k : shape.n) % 4 == 0, tile.across, tile.blocks, merged});
  plan.launches.push_back({.shader = "matmul",
                           .groups = groups * splits.count,
                           .workgroup = tile.down * tile.across,
                           .constants = constants,
                           .operands = {a, b, partials, bias},
                           .parameters = {shape.m, shape.n, shape.k, splits.count, splits.length},
                           .shared_bytes = 4 * kDepth * (tile.rows() + tile.columns() + 8),
                           .loop_iterations = 100 + splits.length / kDepth * kIterations});
  if (merged) {
    plan.launches.push_back({.shader = "matmul_merge",
                             .groups = ceil_div(rows * quads, 128),
                             .workgroup = 128,
                             .constants = epilogue,
                             .operands = {partials, c, bias},
                             .parameters = {rows, shape.n, splits.count},
                             .loop_iterations = splits.count});
  }
  return plan;
}

}  // namespace

Recipe matmul(const MatmulShape& shape) {
  require(std::min({shape.m, shape.n, shape.k, shape.batch}) >= 0, "vulkan matmul: m, n, k and ",
          "batch are ", shape.m, ", ", shape.n, ", ", shape.k, " and ", shape.batch,
          "; none may be negative");
  require(is_floating(shape.dtype) && shape.dtype != DType::f64, "vulkan matmul: dtype is ",
          name_of(shape.dtype), "; it must be f32, f16 or bf16");
  // The best tuning follows the shape of c, so its sides are in the name, as powers of two.
  Recipe recipe = {.kernel = "matmul/" + std::string(name_of(shape.dtype)) +
                             "/m:" + std::to_string(std::bit_ceil<uint64_t>(shape.m)) +
                             "/n:" + std::to_string(std::bit_ceil<uint64_t>(shape.n)),
                   .size = shape.batch * shape.k,
                   .plan = std::bind_front(plan_matmul, shape)};
  for (const int tile : {32, 64, 128}) {
    for (const int splits : {1, 2, 4, 16, 64}) {
      // Beyond 2^24 partial sums there are workgroups enough.
      if (splits > 1 && (splits * 4 * kDepth > shape.k ||
                         1.0 * splits * shape.batch * shape.m * shape.n > 0x1p24)) {
        break;
      }
      recipe.candidates.push_back({.tile = tile, .splits = splits});
    }
  }
  return recipe;
}

}  // namespace kernels::vulkan
