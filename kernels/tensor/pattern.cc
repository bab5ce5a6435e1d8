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
  return (loops.row_loop < loops.count - 2 ? columns < lanes : columns <= lanes / 2) ||
         loops.rows().size * columns < kLeastBlock;
}

/// Steps of the outermost joined loop in a group: enough to fill whole vectors, or to make a
/// partial one rare.
int64_t steps_a_group(int64_t steps, int64_t inner, int64_t lanes) {
  const int64_t whole = lanes / std::gcd(lanes, inner);
  return std::min(steps, whole * inner <= 8 * lanes ? whole : ceil_div(4 * lanes, inner));
}

/// Lists the sources of the loops from `first` on, taking `steps` of that one. Fails if they are
/// too far apart for the table.
bool list_offsets(const Loops& loops, int first, int64_t steps, int input, Pattern& pattern) {
  pattern.offsets[0] = 0;
  pattern.elements = 1;
  pattern.stride = steps * loops.loops[first].strides[input];
  for (int loop = loops.count - 1; loop >= first; --loop) {
    const int64_t size = loop == first ? steps : loops.loops[loop].size;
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
  // The loops from `first` on are joined, but not one that gives an input whole vectors.
  const bool squares = loops.row_loop < loops.count - 2 && 2 * loops.rows().size > kernels.lanes &&
                       std::ranges::count(loops.access, Access::transposed) > 0;
  int first = loops.count - 2;
  int64_t inner = loops.columns().size;
  const auto follows = [&](int loop, int64_t size) { return loops.loops[loop].out_stride == size; };
  if (inner >= kLeastBlock || !follows(first, inner)) return false;
  while (first > (squares ? loops.row_loop + 1 : 0) &&
         inner * loops.loops[first].size < kLeastBlock &&
         follows(first - 1, inner * loops.loops[first].size)) {
    inner *= loops.loops[first--].size;
  }

  Loops& joined = result.loops = loops;
  if (first == 0) joined.loops[0] = {1, 0, {0, 0}};
  joined.count = std::max(first, 1) + 1;
  if (!squares) joined.row_loop = joined.count - 2;
  Loops::Loop& columns =
      joined.loops[joined.count - 1] = {loops.loops[first].size * inner, 1, {0, 0}};
  for (int input = 0; input < inputs; ++input) {
    const auto all_joined = [&](const auto& holds) {
      return std::all_of(&loops.loops[first], loops.loops.data() + loops.count, holds);
    };
    Access& access = joined.access[input];
    if (all_joined([&](const auto& loop) { return loop.strides[input] == loop.out_stride; })) {
      access = Access::contiguous;
      columns.strides[input] = 1;
    } else if (input == 1 && all_joined([](const auto& loop) { return loop.strides[1] == 0; })) {
      access = Access::broadcast;
    } else {
      Pattern& pattern = result.patterns[input];
      const int64_t steps = steps_a_group(loops.loops[first].size, inner, kernels.lanes);
      if (!list_offsets(loops, first, steps, input, pattern)) return false;
      access = squares && access == Access::transposed ? access : Access::strided;
      if (access == Access::strided) kernels.find_windows(pattern);
    }
  }
  return true;
}

}  // namespace kernels::tensor
