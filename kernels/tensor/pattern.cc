#include "kernels/tensor/pattern.h"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "kernels/core/integers.h"

namespace kernels::tensor {
namespace {

/// Making a table takes about as long as moving this many elements without one.
constexpr int64_t kLeastElements = 512;
/// Starting a block takes about as long as moving this many.
constexpr int64_t kLeastBlock = 192;

bool is_worthwhile(const Loops& loops, int64_t lanes) {
  const int64_t columns = loops.columns().size;
  const bool transposes = std::ranges::any_of(loops.access, [](Access access) {
    return access == Access::transposed || access == Access::strided;
  });
  if (loops.elements < kLeastElements) return false;
  if (!transposes) return columns < lanes && loops.elements >= 4 * kLeastElements;
  return columns <= lanes / 2 || loops.rows().size * columns < kLeastBlock;
}

/// Rows of a group: enough to fill whole vectors, or to make a partial one rare.
int64_t rows_a_group(int64_t rows, int64_t columns, int64_t lanes) {
  const int64_t whole = lanes / std::gcd(lanes, columns);
  return std::min(rows, whole * columns <= 8 * lanes ? whole : ceil_div(4 * lanes, columns));
}

/// Lists the sources of the loops from `first` on, the first of them cut to the pattern's rows.
/// Fails if they are too far apart for the table.
bool list_offsets(const Loops& loops, int first, int input, Pattern& pattern) {
  pattern.offsets[0] = 0;
  pattern.elements = 1;
  for (int loop = loops.count - 1; loop >= first; --loop) {
    const int64_t size = loop == first ? pattern.rows : loops.loops[loop].size;
    const int64_t stride = loops.loops[loop].strides[input];
    if (std::abs(stride) > INT32_MAX / (2 * Loops::kMostLoops) / size) return false;
    const int64_t done = std::exchange(pattern.elements, pattern.elements * size);
    for (int64_t step = 1, at = done; step < size; ++step) {
      for (int64_t index = 0; index < done; ++index)
        pattern.offsets[at++] = static_cast<int32_t>(pattern.offsets[index] + step * stride);
    }
  }
  std::fill_n(&pattern.offsets[pattern.elements], Pattern::kMostLanes,
              pattern.offsets[pattern.elements - 1]);
  return true;
}

}  // namespace

bool find_patterns(const Loops& loops, int inputs, const PatternKernels& kernels,
                   PatternedLoops& result) {
  if (!is_worthwhile(loops, kernels.lanes)) return false;
  // The loops after `row_loop` become the columns.
  int row_loop = loops.count - 2;
  int64_t columns = loops.columns().size;
  const auto follows = [&](int loop, int64_t size) { return loops.loops[loop].out_stride == size; };
  if (columns >= kLeastBlock || !follows(row_loop, columns)) return false;
  while (row_loop > 0 && columns * loops.loops[row_loop].size < kLeastBlock &&
         follows(row_loop - 1, columns * loops.loops[row_loop].size)) {
    columns *= loops.loops[row_loop--].size;
  }

  result.loops = loops;
  result.loops.row_loop = row_loop;
  result.loops.count = row_loop + 2;
  Loops::Loop& joined = result.loops.loops[row_loop + 1] = {columns, 1, {0, 0}};
  for (int input = 0; input < inputs; ++input) {
    const auto all_loops = [&](const auto& holds) {
      return std::all_of(&loops.loops[row_loop], loops.loops.data() + loops.count, holds);
    };
    Access& access = result.loops.access[input];
    if (all_loops([&](const auto& loop) { return loop.strides[input] == loop.out_stride; })) {
      access = Access::contiguous;
      joined.strides[input] = 1;
    } else if (input == 1 && all_loops([](const auto& loop) { return loop.strides[1] == 0; })) {
      access = Access::broadcast;
    } else {
      access = Access::strided;
      Pattern& pattern = result.patterns[input];
      pattern.rows = rows_a_group(loops.loops[row_loop].size, columns, kernels.lanes);
      if (!list_offsets(loops, row_loop, input, pattern)) return false;
      kernels.find_windows(pattern);
    }
  }
  return true;
}

}  // namespace kernels::tensor
