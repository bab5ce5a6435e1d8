// Choosing a product's tile and its splits and describing its output, for matmul and convolution.
#pragma once

#include "kernels/gpu/matmul.h"
#include "kernels/gpu/matmul_kernels.h"

namespace kernels::gpu::product {

/// What a further kernel costs, however little it does: about 2 µs.
inline constexpr double kLaunchCycles = 3500;

/// A batch of products as a tile kernel would take it.
struct Candidate {
  TileShape shape;
  int64_t m;
  int64_t n;
  int64_t depth;
  int64_t batch;
  bool transposed;
};

struct Schedule {
  /// Of the candidate that was chosen.
  size_t index;
  Tiling tiling;
  Grid grid;
  int splits;
};

/// Refuses a tile that is neither 1 nor one of kTileRows.
void check_tile(const char* operation, const Tuning& tuning);

/// The candidate and the splits with the least estimated time, of those that the plan's tuning
/// allows. Fills in its tuning and its label.
Schedule schedule(Plan& plan, const DeviceInfo& device, DType dtype,
                  std::span<const Candidate> candidates);

/// The tunings to try, for a product of that depth.
std::vector<Tuning> tunings(std::span<const int> tiles, int64_t depth);

/// Gives the output room for the partial sums, if the depth is split.
void reserve_partials(Plan& plan, DType dtype, int splits, Output& output);

/// Sets `aligned`, once the output has its addresses.
void note_alignment(DType dtype, Output& output);

/// A matmul's output, without its addresses.
Output output_for(const MatmulSpec& spec);

/// With them, from a matmul's arguments.
Output bind(Output output, const MatmulSpec& spec, const MatmulFusions& fusions,
            const Arguments& arguments);

}  // namespace kernels::gpu::product
