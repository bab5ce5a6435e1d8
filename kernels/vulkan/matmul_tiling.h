// How the products of shaders/include/product.glsl, for matmul and convolution, are cut up.
#pragma once

#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// `batch` products of [m,k] by [k,n].
struct Product {
  int64_t batch, m, n, k;
};

/// Threads down and across, each with `blocks`² blocks of 4×4.
struct Tile {
  int down;
  int across;
  int blocks;

  int threads() const { return down * across; }
  int rows() const { return 4 * down * blocks; }
  int columns() const { return 4 * across * blocks; }
};

struct Tiling {
  static constexpr int kMergeWorkgroup = 128;

  Tile tile;
  Splits splits;
  Tuning tuning;
  /// Of the launch that multiplies.
  int64_t groups, shared_bytes, loop_iterations;
  /// If there are several splits: their partial sums, and the launch that adds them up.
  int64_t partial_bytes, merge_groups;
};

Tiling tile_product(const Product& product, const DeviceInfo& device, const Tuning& tuning);

std::vector<Tuning> tilings_to_try(const Product& product);

/// For a Recipe's name. The best tuning follows the result's sides, as powers of two.
std::string sides_of(const Product& product);

}  // namespace kernels::vulkan
