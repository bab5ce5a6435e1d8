#include "kernels/vulkan/matmul_tiling.h"

#include "kernels/core/error.h"

namespace kernels::vulkan {
namespace {

/// The shaders' kDepth.
constexpr int kDepth = 16;
/// A thread's loop iterations for each kDepth of the sum.
constexpr int kIterations = 2 * kDepth;

/// A square of this side, but no larger than needed along a short axis, and then longer along the
/// other so as to keep 64 threads.
Tile tile_for(const Product& product, int side, const DeviceInfo& device) {
  const int blocks = side == 128 && std::min(product.m, product.n) > 64 ? 2 : 1;
  const int threads = std::min(side / 4, 16);
  const auto needed = [&](int64_t extent, int most) {
    return static_cast<int>(
        std::bit_ceil<uint64_t>(std::clamp<int64_t>(ceil_div(extent, 4), 1, most)));
  };
  Tile tile = {needed(product.m, threads), needed(product.n, threads), blocks};
  tile.across = std::max(tile.across, needed(product.n, std::min(32, 64 / tile.down)));
  tile.down = std::max(tile.down, needed(product.m, std::min(32, 64 / tile.across)));
  // Spare threads still help to stage the tiles.
  tile.across = std::max(tile.across, 32 / tile.down);
  tile.down = std::min(tile.down, device.max_workgroup / tile.across);
  return tile;
}

int64_t groups_of(const Product& product, const Tile& tile) {
  return product.batch * ceil_div(product.m, tile.rows()) * ceil_div(product.n, tile.columns());
}

}  // namespace

Tiling tile_product(const Product& product, const DeviceInfo& device, const Tuning& tuning) {
  require(tuning.tile == 0 || tuning.tile == 32 || tuning.tile == 64 || tuning.tile == 128,
          "vulkan: tile is ", tuning.tile, "; it must be 32, 64 or 128");
  const int64_t wider = std::max(product.m, product.n);
  require_32_bits(4.0 * std::min<int64_t>(wider, 128) * product.k, "the size of a tile's rows");
  require_32_bits(1.0 * product.batch * std::max(wider, product.k), "the number of rows");
  // The largest tile does twice the arithmetic for each load, if there are enough to go round.
  const bool large =
      groups_of(product, tile_for(product, 128, device)) >= groups_to_fill(device) / 4 &&
      device.shared_bytes >= 32768;
  const int side = tuning.tile > 0 ? tuning.tile : large ? 128 : 64;
  const Tile tile = tile_for(product, side, device);
  const int64_t groups = groups_of(product, tile);
  // A split writes and reads its tile of the result once more, which 16 steps of the sum make
  // small.
  const Splits splits = split({.length = product.k,
                               .step = kDepth,
                               .iterations_per_step = kIterations,
                               .groups = 2 * groups,
                               .least_steps = 16},
                              device, tuning);
  const int64_t rows = product.batch * product.m;
  const int64_t quads = ceil_div(product.n, 4);
  if (splits.count > 1)
    require_32_bits(1.0 * rows * std::max(splits.count, quads), "the size of the result");
  return {.tile = tile,
          .splits = splits,
          .tuning = {.tile = side, .splits = static_cast<int>(splits.count)},
          .groups = groups * splits.count,
          .shared_bytes = 4 * kDepth * (tile.rows() + tile.columns() + 8),
          .loop_iterations = 100 + splits.length / kDepth * kIterations,
          .partial_bytes = 16 * rows * splits.count * quads,
          .merge_groups = ceil_div(rows * quads, Tiling::kMergeWorkgroup)};
}

std::vector<Tuning> tilings_to_try(const Product& product) {
  std::vector<Tuning> candidates;
  for (const int tile : {32, 64, 128}) {
    for (const int splits : {1, 2, 4, 16, 64}) {
      // Beyond 2^24 partial sums there are workgroups enough.
      if (splits > 1 && (splits * 4 * kDepth > product.k ||
                         1.0 * splits * product.batch * product.m * product.n > 0x1p24)) {
        break;
      }
      candidates.push_back({.tile = tile, .splits = splits});
    }
  }
  return candidates;
}

std::string sides_of(const Product& product) {
  return "/m:" + std::to_string(std::bit_ceil<uint64_t>(product.m)) +
         "/n:" + std::to_string(std::bit_ceil<uint64_t>(product.n));
}

}  // namespace kernels::vulkan
