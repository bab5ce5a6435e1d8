// Operations along an axis. Each supplies two vector loops, for lines that are contiguous and for
// lines that lie side by side, and `for_each_line` brings any shape to one of them.
#pragma once

#include "kernels/core/execution.h"
#include "kernels/tensor/layout.h"

namespace kernels::tensor {

/// `count` lines of `length` elements, each of which gives `kept` results. `out` may be `x`.
struct LineBatch {
  const void* x;
  void* out;
  int64_t count;
  int64_t length;
  int64_t kept;
  /// For lines side by side: from one element of a line to the next, in x and in out.
  int64_t stride;
  void* scratch;
  /// The data is beyond the caches: write around them where that is possible.
  bool stream = false;
};

struct LineOperation {
  /// The lines follow each other in memory.
  void (*rows)(const LineBatch&);
  /// The lines lie side by side, one a lane.
  void (*columns)(const LineBatch&);
  int64_t input_size;
  int64_t output_size;
  /// A slab of [length, inner] with fewer elements than this is transposed into lanes.
  int64_t small_slab;
  /// Fewer lines side by side than this are transposed into rows.
  int64_t few_columns;
  /// One core's time for an element.
  double nanoseconds;
  /// For each thread.
  int64_t scratch_bytes = 0;
  /// Whether `rows` puts its lines in lanes itself, and so wants a vector of them at a time.
  bool rows_in_lanes = false;
};

/// `out` is [outer, kept, inner]. `execution` is resolved.
void for_each_line(const LineOperation& operation, const Lines& lines, int64_t kept, const void* x,
                   void* out, const Execution& execution);

// Sums and log-sums come out in the type that is computed in.
LineOperation sum_lines(Isa isa, DType dtype);
LineOperation logsumexp_lines(Isa isa, DType dtype);
LineOperation argmax_lines(Isa isa, DType dtype);
LineOperation softmax_lines(Isa isa, DType dtype);
LineOperation cumsum_lines(Isa isa, DType dtype, const Lines& lines);
/// Keeps the first `kept` of the sorted line.
LineOperation sort_lines(Isa isa, DType dtype, const Lines& lines, int64_t kept, bool descending);

}  // namespace kernels::tensor
