// Chooses how to multiply: the method, what to pack, the blocks and the threads.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/matmul/matmul.h"
#include "kernels/matmul/tile.h"

namespace kernels::gemm {

/// Where a's or b's elements lie, in bytes.
struct Operand {
  /// From one row of a, or one column of b, to the next.
  int64_t outer;
  int64_t depth;
  int64_t batch;
  /// At least one of these holds. Along an axis of length one, anything is contiguous.
  bool outer_contiguous;
  bool depth_contiguous;
};

/// A valid spec, with its strides resolved.
struct Problem {
  MatmulSpec spec;
  Operand a;
  Operand b;
  int64_t c_row;
  int64_t c_batch;

  explicit Problem(const MatmulSpec& valid);
};

enum class Method : int32_t {
  /// Register tiles of outer products: the left operand is broadcast, the right one loaded.
  tiles,
  /// Dot products of a few left rows with many right columns.
  dots,
  /// The right operand's rows, scaled by a few left rows and summed.
  axpy,
};

/// How the tiles come by the right operand.
enum class Supply : int32_t {
  /// Read where it lies, from cache.
  in_place,
  /// Read where it lies, in small blocks that are prefetched from beyond the second cache.
  streamed,
  /// Each block is copied into panels first.
  packed,
  /// The plan holds all of it as panels.
  prepacked,
};

struct Plan {
  /// For a constant b that is not prepacked, this describes the plan's own copy.
  Problem problem;
  Isa isa;
  Method method;
  /// Whether cᵀ = bᵀaᵀ is computed: b is then the left operand, and a the right.
  bool swapped;
  Format format = Format::f32;
  Supply supply = Supply::in_place;
  /// Whether the right operand's next block is prefetched during each one.
  bool looks_ahead = false;
  bool pack_left = false;
  int panel_vectors = 1;

  /// A task is one matrix's part of this grid, cut at multiples of the steps.
  int64_t row_parts = 1;
  int64_t column_parts = 1;
  int64_t row_step = 1;
  int64_t column_step = 1;
  /// In elements. A task takes the depth a block at a time, each block a strip of rows at a time,
  /// and each strip a chunk of columns at a time.
  int64_t block_depth = 0;
  int64_t strip_rows = 0;
  int64_t chunk_columns = 0;

  int threads = 1;
  /// Whether the threads share out the depth of the one task, which must be a skinny one.
  bool splits_depth = false;
  /// The estimate for one thread's share, which ranks the candidates.
  double cycles = 0;

  int64_t rows() const { return swapped ? problem.spec.n : problem.spec.m; }
  int64_t columns() const { return swapped ? problem.spec.m : problem.spec.n; }
  int64_t depth() const { return problem.spec.k; }
  const Operand& left() const { return swapped ? problem.b : problem.a; }
  const Operand& right() const { return swapped ? problem.a : problem.b; }

  int64_t element_bytes() const { return size_of(problem.spec.dtype); }
  /// Of a word and of a sum.
  int64_t word_bytes() const { return format == Format::f64 ? 8 : 4; }
  /// The words that hold this many elements along the depth.
  int64_t words(int64_t elements) const {
    return format == Format::bf16_pairs ? (elements + 1) / 2 : elements;
  }

  /// The bytes of a, b and c.
  int64_t footprint() const;

  bool reads_right_in_place() const {
    return supply == Supply::in_place || supply == Supply::streamed;
  }
  /// Whether the tiles find the left operand, packed or not, with a row for each step of the depth.
  bool left_is_depth_major() const { return method == Method::tiles && !left().depth_contiguous; }

  /// Whether packed left rows follow each other with no padding, as short ones in the source do.
  bool left_is_dense() const;

  /// Whether each strip of the left operand is prefetched during the one before.
  bool looks_left() const;

  int64_t tasks() const { return problem.spec.batch * row_parts * column_parts; }
  /// The largest task.
  int64_t task_rows() const;
  int64_t task_columns() const;

  /// Whether a row of sums is a column of c, and not contiguous there.
  bool transposes_sums() const;
  /// Whether the tiles keep their sums in c itself.
  bool sums_in_c() const;

  /// Whether each matrix is one tiling, with nothing to do before or after it.
  bool is_bare() const;

  std::string name() const;
};

/// Every way to compute a product whose sizes are all positive, the likeliest to be fastest first.
std::vector<Plan> candidate_plans(const Problem& problem, bool constant_b, Execution resolved);

/// A stride for rows of `bytes` bytes that starts each on a cache line and spreads them over the
/// cache's sets.
int64_t padded_stride(int64_t bytes);

}  // namespace kernels::gemm
