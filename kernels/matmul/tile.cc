#include "kernels/matmul/tile.h"

#include <algorithm>
#include <utility>

#include "kernels/core/integers.h"

namespace kernels::gemm {

Lookahead Lookahead::over(const void* first, int64_t stride, int64_t rows, int64_t bytes,
                          int64_t steps, int64_t width) {
  const auto* start = static_cast<const std::byte*>(first);
  if (stride == bytes) stride = bytes *= std::exchange(rows, 1);
  const int64_t step = ceil_div(bytes, std::max<int64_t>(1, steps / rows));
  return {start, start + bytes, std::min(step, width), stride, bytes};
}

Lookahead Lookahead::along(const void* first, int64_t bytes, int64_t steps) {
  // Rows of no length, each a step after the last.
  const auto* start = static_cast<const std::byte*>(first);
  const int64_t step = ceil_div(bytes, steps);
  return {start, start, step, step, 0};
}

int TileFamily::panel_vectors(int64_t rows, int64_t columns) const {
  int widest = max_vectors;
  // A narrower panel is worth it if one tile then takes all rows, since b is read only once.
  if (rows > max_rows[widest - 1] && rows <= max_rows[widest - 2] && widest > 2) --widest;
  const int64_t vectors = ceil_div(columns, lanes);
  return static_cast<int>(ceil_div(vectors, ceil_div(vectors, widest)));
}

Tiling::Tiling(const TileFamily& family, int64_t rows, int64_t columns, int panel_vectors) {
  const int64_t width = panel_vectors * family.lanes;
  const int64_t panels = columns / width;
  const int64_t rest = columns - panels * width;
  if (panels > 0) add(family, rows, panel_vectors, {nullptr, 0, 0, 0, 0, panels, family.lanes});
  if (rest > 0) {
    const int64_t vectors = ceil_div(rest, family.lanes);
    add(family, rows, vectors,
        {nullptr, 0, 0, panels, panels * width, 1, rest - (vectors - 1) * family.lanes});
  }
}

void Tiling::add(const TileFamily& family, int64_t rows, int64_t vectors, Sweep sweep) {
  const int64_t tiles = ceil_div(rows, family.max_rows[vectors - 1]);
  const int64_t height = ceil_div(rows, tiles);
  sweep.kernel = family.kernels[vectors - 1][height - 1];
  sweep.row_tiles = rows - tiles * (height - 1);
  sweeps_[count_++] = sweep;
  if (sweep.row_tiles == tiles) return;
  sweep.kernel = family.kernels[vectors - 1][height - 2];
  sweep.first_row = sweep.row_tiles * height;
  sweep.row_tiles = tiles - sweep.row_tiles;
  sweeps_[count_++] = sweep;
}

}  // namespace kernels::gemm
