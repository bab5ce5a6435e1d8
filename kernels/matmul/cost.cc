#include "kernels/matmul/cost.h"

#include <algorithm>
#include <cmath>

#include "kernels/core/integers.h"
#include "kernels/matmul/dot.h"

namespace kernels::gemm {

double estimate_cycles(const Plan& plan) {
  const double lanes = tile_family(plan.isa, plan.format).lanes;
  const auto vectors = [&](double count) { return std::ceil(count / lanes); };
  const double rows = plan.rows();
  const double columns = plan.columns();
  const double depth = plan.words(plan.depth());
  const double blocks = ceil_div(plan.depth(), plan.block_depth);
  const double squares = lanes * 2.5;
  double cycles = 0;
  if (plan.method == Method::tiles) {
    cycles = rows * vectors(columns) * (depth * (plan.panel_vectors == 1 ? 0.6 : 0.5) + blocks);
    cycles = std::max(cycles, vectors(columns) * depth * 1.2);
    if (plan.supply == Supply::in_place || plan.supply == Supply::streamed) cycles *= 1.05;
    if (plan.supply == Supply::packed) {
      cycles += plan.row_parts * vectors(columns) *
                (plan.right().outer_contiguous ? 3 * depth : 1.5 * squares * vectors(depth));
    }
    if (plan.pack_left)
      cycles += plan.column_parts * 2 *
                (plan.left().depth_contiguous ? rows * vectors(depth) : depth * vectors(rows));
  } else {
    cycles = round_up(plan.columns(), kDotColumns) *
             (vectors(depth) * std::max(1.0, rows * 0.6) + rows * blocks * 2);
    if (plan.pack_left)
      cycles += plan.column_parts * vectors(depth) *
                (plan.left().depth_contiguous ? 2 * rows : squares * vectors(rows));
  }
  if (!plan.sums_in_c()) cycles += rows * (vectors(columns) * 1.5 + 3);
  if (plan.transposes_sums()) cycles += vectors(rows) * vectors(columns) * squares;
  return (cycles + 100 * plan.row_parts * plan.column_parts) * plan.problem.spec.batch;
}

}  // namespace kernels::gemm
