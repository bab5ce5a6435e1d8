// How a convolution is cut into Winograd's tiles, and those into blocks.
#pragma once

#include <string>
#include <vector>

#include "kernels/conv/algorithm.h"
#include "kernels/conv/winograd.h"
#include "kernels/matmul/tile.h"

namespace kernels::conv {

/// One axis. Its filter is split into pieces of at most `transform.taps()` taps, each a filter of
/// stride 1 on every stride-th input, and their products are summed as further channels are. With
/// dilation, a tile takes every dilation-th output.
struct TiledAxis {
  TiledAxis(const ConvAxis& convolved, const Winograd& applied);

  ConvAxis axis;
  Winograd transform;
  /// Each piece's first tap. Its others follow a stride apart.
  std::vector<int64_t> pieces;
  int64_t outputs;
  int64_t tiles;

  int64_t first_output(int64_t tile) const {
    if (axis.dilation == 1) return tile * transform.outputs;
    return tile / axis.dilation * axis.dilation * transform.outputs + tile % axis.dilation;
  }
  int64_t first_input(int64_t output, int64_t piece) const {
    return output * axis.stride - axis.pad + piece * axis.dilation;
  }
  int64_t input_step() const { return axis.stride * axis.dilation; }
};

struct WinogradPlan {
  WinogradPlan(const Geometry& convolved, int chosen, bool on_both_axes);

  Geometry geometry;
  int variant;
  bool both_axes;
  TiledAxis down, across;
  const gemm::TileFamily* family;

  int64_t points;
  /// Of each point's product: the pieces times a group's input channels.
  int64_t depth;
  /// In all images.
  int64_t tiles;
  int panel_vectors;
  int64_t width;
  /// Of one group.
  int64_t panels;
  int64_t weight_floats;
  bool weights_are_far;

  int threads = 1;
  /// A task is one group's block of tiles and part of the panels.
  int64_t blocks = 1;
  int64_t block_tiles = 0;
  int64_t panel_parts = 1;
  /// Blocks are cut at multiples of this: the height of a register tile.
  int64_t tile_step;

  /// Whether the expected error is well within the bound that ConvSpec states.
  bool is_accurate() const;
  double cycles() const;
  std::string name() const;
};

}  // namespace kernels::conv
