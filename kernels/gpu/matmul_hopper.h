// Products on Hopper's warpgroups. A block stays on its multiprocessor and takes tile after tile.
#pragma once

#include "kernels/gpu/hopper.h"
#include "kernels/gpu/matmul_kernels.h"

namespace kernels::gpu::product {

/// One group copies and two multiply.
inline constexpr int kHopperThreads = 3 * hopper::kGroupThreads;
inline constexpr int kHopperRows = 2 * hopper::kGroupRows;
inline constexpr std::array<int, 3> kHopperColumns = {256, 128, 64};

/// Operands are copied in panels of this many lines.
inline constexpr int kPanelLines = 64;

constexpr int hopper_slot_bytes(int columns) {
  return (kHopperRows + columns) * hopper::kLineBytes;
}

inline constexpr int kHopperStagingBytes = 2 * hopper::kGroupWarps * hopper::kWarpStagingBytes;

struct HopperProduct {
  hopper::TensorMap left;
  hopper::TensorMap right;
  /// Only if `plain`.
  hopper::TensorMap result;
  /// Whether the copy engine can write the result, and no more is wanted than scaling, bias and
  /// ReLU.
  bool plain;
  /// 0 if the batch shares the operand, and else 1.
  int left_step;
  int right_step;
  /// 2 if blocks work in pairs, one above the other, and each fetches half of the right operand for
  /// both. The tiling then counts a pair's tiles as one.
  int cluster;
  /// Tiles × batch × splits.
  int parts;
};

struct HopperKernel {
  /// Null if the device, the build or the type has no such kernel.
  void (*function)(HopperProduct, Tiling, Output) = nullptr;
  TileShape shape = {};
};

/// Floats are TF32, and must lie along the depth.
HopperKernel hopper_kernel(const DeviceInfo& device, DType dtype, int columns,
                           bool left_along_depth, bool right_along_depth);

}  // namespace kernels::gpu::product
