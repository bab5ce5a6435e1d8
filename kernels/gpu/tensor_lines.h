// The kernels that work along axes: reductions, softmax and cumsum.
//
// A line is the elements that make one result, and a place is a position along it. The innermost
// loop of the input's memory is cut into runs. In `rows` that loop lies along the lines, so a run
// is a place; in `columns` it lies across them, so a run is several lines side by side. A team of
// threads shares a line, or a run of lines.
#pragma once

#include "kernels/gpu/chain.h"
#include "kernels/gpu/walk.h"

namespace kernels::gpu::tensors {

/// Its arrays are the input and the output.
struct Geometry {
  bool columns;
  /// Both without the innermost loop.
  Walk<int64_t, 2> lines;
  Walk<int64_t, 2> places;
  uint32_t line_count;
  uint32_t place_count;

  // The innermost loop.
  int64_t size;
  int64_t strides[2];
  Divisor runs;
  /// In rows, whether runs start at the input's boundaries rather than the row's.
  bool shifted;
  /// In columns, the log of the distance between a run's lines. Where wide accesses would be
  /// misaligned, neighbouring threads take neighbouring lines instead.
  int gap_bits;

  /// If not 0, the array is regular: its runs are all whole and aligned, and a line's are this many
  /// elements apart. That saves three quarters of the instructions that it takes to find one.
  int run_strides[2];

  // A thread's place in its team is `team_bits` of its index, from `low_bit` up.
  int low_bit;
  int team_bits;
  /// The blocks that cover the lines once. Further blocks take further places.
  Divisor groups;

  /// Whether an array is regular depends on its address too.
  void bind(const void* x, const void* out) {
    if (!is_aligned(x)) run_strides[0] = 0;
    if (!is_aligned(out)) run_strides[1] = 0;
  }
};

inline constexpr int kMostRowThreads = 512;
inline constexpr int kMostColumnThreads = 256;

enum class Reduction { sum, argmax, log_sum };

/// Places that a thread loads together.
inline constexpr int kReduceTurns = 4;

struct ReduceJob {
  const void* x;
  void* out;
  Geometry geometry;
  /// Blocks that share a line, and the places of each.
  uint32_t splits;
  uint32_t split_places;
  /// kPartialBytes for each line of each block, and a counter for each group.
  void* partials;
  unsigned* counters;

  DType out_dtype;
  /// A sum is multiplied by it.
  double scale;
  /// If set, the log-sum of each line has its element at this place taken from it.
  const int64_t* targets;
  int64_t classes;
  int64_t class_stride;

  /// A softmax that is split takes two launches.
  enum class Step { reduce, softmax, softmax_partials, softmax_finish } step;
};

inline constexpr int kPartialBytes = 16;

using ReduceKernel = void (*)(ReduceJob);
ReduceKernel reduce_kernel(Reduction reduction, DType dtype, bool columns);

/// Places that a thread holds: 32 registers of them.
constexpr int scan_turns(int64_t element_bytes) { return element_bytes == 2 ? 4 : 8; }
inline constexpr int kMostScanThreads = 256;

struct ScanJob {
  const void* x;
  void* out;
  Geometry geometry;
  /// Blocks along a line. With more than one, each team has a chain.
  uint32_t tiles;
  Chains chains;
};

using ScanKernel = void (*)(ScanJob);
ScanKernel scan_kernel(DType dtype, bool columns);

}  // namespace kernels::gpu::tensors
