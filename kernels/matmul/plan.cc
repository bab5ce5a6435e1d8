#include "kernels/matmul/plan.h"

#include <algorithm>

#include "kernels/core/integers.h"
#include "kernels/core/threads.h"
#include "kernels/matmul/cost.h"
#include "kernels/matmul/skinny.h"

namespace kernels::gemm {
namespace {

/// A multiple of every tile height that matters (6 and 8) and of the transposer's 16.
constexpr int64_t kStripRows = 48;
constexpr double kCyclesANanosecond = 3.5;

Operand operand_of(int64_t count, int64_t depth, bool depth_major, const MatrixStrides& strides,
                   int64_t element) {
  const int64_t row = strides.row.value_or(depth_major ? count : depth) * element;
  const int64_t batch =
      strides.batch ? *strides.batch * element : row * (depth_major ? depth : count);
  const int64_t outer = depth_major ? element : row;
  const int64_t step = depth_major ? row : element;
  return {outer, step, batch, outer == element || count == 1, step == element || depth == 1};
}

/// The size of equal blocks, each a multiple of `step` and at most about `limit`, that cover
/// `count`.
int64_t even_block(int64_t count, int64_t limit, int64_t step) {
  const int64_t blocks = ceil_div(count, std::max(step, round_down(limit, step)));
  return blocks == 1 ? count : round_up(ceil_div(count, blocks), step);
}

/// How many rows `stride` bytes apart to read in place at once, and no fewer than 64. Rows whose
/// distance is a multiple of a large power of two compete for a few of the cache's sets.
int64_t rows_that_fit(int64_t stride) {
  return std::max<int64_t>(64, caches().l2 / 4 / std::max(kCacheLine, stride & -stride));
}

/// The format that packing turns the elements into.
Format word_format(DType dtype, Isa isa) {
  if (dtype == DType::bf16 && has_pairs(isa)) return Format::bf16_pairs;
  return dtype == DType::f64 ? Format::f64 : Format::f32;
}

class Planner {
 public:
  explicit Planner(Execution execution) : execution_(execution) {}

  /// Adds the plans that read a and b as `problem` has them. A b that could be prepacked is
  /// never worth packing at each call.
  void add_all(const Problem& problem, bool packs_b) {
    for (const bool swapped : {false, true}) {
      for (const Supply supply : {Supply::in_place, Supply::streamed, Supply::packed}) {
        if (packs_b || swapped || supply != Supply::packed) add_tiles(problem, swapped, supply);
      }
      add_dots(problem, swapped);
      add_axpy(problem, swapped);
    }
  }

  void add_tiles(const Problem& problem, bool swapped, Supply supply) {
    const DType dtype = problem.spec.dtype;
    Plan plan{problem, execution_.isa, Method::tiles, swapped, stored_format(dtype), supply};
    if (!plan.reads_right_in_place()) plan.format = word_format(dtype, plan.isa);
    add_tiles(plan);
    // An odd depth means copying the left rows, and short ones are copied faster as floats.
    if (plan.format == Format::bf16_pairs && plan.depth() % 2 == 1 && plan.depth() < 16) {
      plan.format = Format::f32;
      add_tiles(plan);
    }
  }

  void add_tiles(Plan plan) {
    const Supply supply = plan.supply;
    const bool lying = plan.reads_right_in_place();
    const TileFamily& family = tile_family(plan.isa, plan.format);
    if (lying && !(plan.right().outer_contiguous &&
                   (family.reads_ragged || plan.columns() % family.lanes == 0))) {
      return;
    }
    const bool far = right_is_far(plan);
    // The hardware follows a batch of small matrices unaided.
    const bool small = plan.columns() * plan.depth() * plan.element_bytes() <= caches().l1 / 2;
    const bool streams = supply == Supply::streamed;
    if (streams ? small || !(far || waits_if_cold(plan)) : lying && far && !small) return;

    // With more rows than this, fetching the right operand is a percent or two of the time.
    constexpr int64_t kManyRows = 384;
    plan.looks_ahead =
        (far || streams) && !small && (supply != Supply::packed || plan.rows() <= kManyRows);

    plan.panel_vectors = family.panel_vectors(plan.rows(), plan.columns());
    plan.column_step = plan.panel_vectors * family.lanes;
    plan.row_step = plan.transposes_sums() ? family.lanes : family.max_rows[plan.panel_vectors - 1];
    // A pair must be whole and adjacent: its second half may not come from the next row.
    const bool left_is_words = plan.format == Format::bf16_pairs
                                   ? plan.left().depth_contiguous && plan.depth() % 2 == 0
                                   : plan.element_bytes() == plan.word_bytes();
    for (const bool pack_left : {false, true}) {
      if (pack_left ? left_is_words && plan.left().depth_contiguous : !left_is_words) continue;
      plan.pack_left = pack_left;
      add_blocked_tiles(plan);
    }
  }

  void add_dots(const Problem& problem, bool swapped) {
    Plan plan{problem, execution_.isa, Method::dots, swapped};
    // Beyond this, tiles waste few lanes on the rows even if those become their columns.
    constexpr int64_t kMostRows = 96;
    if (!plan.right().depth_contiguous || plan.rows() > kMostRows) return;
    const DType dtype = problem.spec.dtype;
    const bool pairs = word_format(dtype, plan.isa) == Format::bf16_pairs &&
                       !dots_are_short(plan.rows(), plan.columns(), plan.depth(),
                                       tile_family(plan.isa, Format::f32).lanes);
    plan.format = pairs ? Format::bf16_pairs : stored_format(dtype);
    plan.pack_left = !plan.left().depth_contiguous ||
                     !(pairs || plan.element_bytes() == plan.word_bytes()) ||
                     // Aligned rows are worth a copy if they are read often.
                     (plan.columns() >= 64 && plan.rows() > 1);

    plan.looks_ahead = right_is_far(plan);
    plan.row_step = plan.rows();
    plan.column_step = 4 * kDotColumns;
    // The left block stays in the first cache, unless reducing the sums would then take over.
    const int64_t left_element = pairs ? 2 : plan.word_bytes();
    plan.block_depth =
        even_block(plan.depth(),
                   std::max(int64_t{2048}, caches().l1 * 2 / 3 / plan.rows()) / left_element, 32);
    plan.strip_rows = plan.rows();
    const int64_t most_columns = caches().l2 / 8 / (plan.rows() * plan.word_bytes());
    add_threaded(plan, plan.rows(), most_columns);
  }

  void add_axpy(const Problem& problem, bool swapped) {
    Plan plan{problem, execution_.isa, Method::axpy, swapped, stored_format(problem.spec.dtype)};
    if (!plan.right().outer_contiguous || plan.rows() > kMaxAxpyRows) return;
    plan.pack_left = !plan.left().depth_contiguous || plan.element_bytes() != plan.word_bytes();
    plan.row_step = plan.strip_rows = plan.rows();
    plan.column_step = kCacheLine / plan.element_bytes();
    plan.block_depth = even_block(plan.depth(), caches().l2 / 16 / plan.word_bytes(), 32);
    // The sums stay in the first cache.
    add_threaded(plan, plan.rows(), caches().l2 / 8 / (plan.rows() * plan.word_bytes()));
  }

  std::vector<Plan> ranked() && {
    std::ranges::sort(plans_, {}, &Plan::cycles);
    return std::move(plans_);
  }

 private:
  bool right_is_far(const Plan& plan) const {
    const int64_t matrices = plan.right().batch == 0 ? 1 : plan.problem.spec.batch;
    return matrices * plan.columns() * plan.depth() * plan.element_bytes() >
           caches().l2 * execution_.threads;
  }

  void add_blocked_tiles(Plan plan) {
    const Caches& cache = caches();
    const int64_t word = plan.word_bytes();
    const int64_t a_word = plan.format == Format::bf16_pairs ? 2 : 1;
    const int64_t width = plan.column_step;
    // Half of the second cache holds the right block; the rest is for what streams through.
    // A block that is soon done with is smaller, so that the next one fits beside it.
    const bool brief =
        plan.looks_ahead && plan.supply == Supply::packed && plan.rows() <= kStripRows;
    const int64_t budget = cache.l2 / (brief ? 4 : 2);
    // Each block of depth reads and writes c once, and each block of columns reads a once, so a
    // block twice as deep as it is wide moves the least. Where a is read in place that costs less
    // than c, and the block is deeper still.
    const bool cheap_left = plan.supply == Supply::packed && !plan.pack_left &&
                            !plan.left_is_depth_major() && !plan.looks_ahead;
    const int64_t depth_bytes = brief                  ? 512
                                : cache.l2 < (1 << 20) ? 1024
                                : cheap_left           ? 4096
                                                       : 2048;
    int64_t most_depth = depth_bytes / word;
    int64_t most_columns = plan.columns();
    plan.strip_rows = kStripRows;
    if (plan.supply == Supply::streamed) {
      // Runs of 2 KiB keep memory efficient, and 64 steps spread the cost of a tile's sums.
      most_columns = 2048 / plan.element_bytes();
      const int64_t run = std::min(most_columns, plan.columns()) * plan.element_bytes();
      most_depth = std::clamp<int64_t>(cache.l2 / 16 / run, 64,
                                       std::min<int64_t>(256, rows_that_fit(plan.right().depth)));
      plan.strip_rows = 4 * kStripRows;
    } else if (plan.supply == Supply::in_place) {
      most_depth = std::min(most_depth, rows_that_fit(plan.right().depth));
    }
    plan.block_depth =
        even_block(plan.depth(), most_depth * a_word, plan.supply == Supply::streamed ? 8 : 32);
    if (plan.left_is_depth_major() && !plan.pack_left &&
        plan.block_depth > rows_that_fit(plan.left().depth))
      return;
    const int64_t block_bytes = plan.words(plan.block_depth) * word;
    if (plan.supply == Supply::packed || plan.supply == Supply::in_place) {
      most_columns = std::min<int64_t>(budget / block_bytes, 4096);
      // A small product's strips are taller, to spread the cost of starting one.
      const int64_t row_bytes = block_bytes + std::min(most_columns, plan.columns()) * word;
      plan.strip_rows *= std::clamp<int64_t>(cache.l1 / 2 / (kStripRows * row_bytes), 1, 16);
    } else if (plan.supply == Supply::prepacked) {
      // Here the left strip stays in the second cache, and the panels stream past it once for each.
      plan.strip_rows = std::clamp(budget * 3 / 4 / block_bytes, kStripRows, 8 * kStripRows);
      most_columns = 2048;
      plan.chunk_columns = width * std::max<int64_t>(1, 1024 / block_bytes);
    }
    // Sums that wait in scratch memory for further blocks of depth are limited to a few MiB.
    const bool sums_wait = !plan.sums_in_c() && plan.block_depth < plan.depth();
    const int64_t most_rows = 2 * cache.l2 / (std::min(most_columns, plan.columns()) * word);
    add_threaded(plan, sums_wait ? std::max(most_rows, plan.strip_rows) : plan.rows(),
                 most_columns);
  }

  /// Cuts the product into tasks no larger than the limits, and further to occupy the threads.
  void add_threaded(Plan plan, int64_t most_rows, int64_t most_columns) {
    const int64_t row_steps = ceil_div(plan.rows(), plan.row_step);
    const int64_t column_steps = ceil_div(plan.columns(), plan.column_step);
    plan.row_parts = ceil_div(row_steps, std::max<int64_t>(1, ceil_div(most_rows, plan.row_step)));
    plan.column_parts =
        ceil_div(column_steps, std::max<int64_t>(1, ceil_div(most_columns, plan.column_step)));
    plan.cycles = estimate_cycles(plan);
    Plan best = plan;
    const auto consider = [&](Plan cut) {
      cut.cycles = estimate_threaded_cycles(cut);
      if (cut.cycles < best.cycles) best = cut;
    };
    const int threads = threads_for(plan.cycles / kCyclesANanosecond * 2, execution_.threads);
    for (int across = 1; across <= threads && threads > 1; ++across) {
      if (threads % across != 0) continue;
      Plan cut = plan;
      const int64_t batch = plan.problem.spec.batch;
      if (batch % threads != 0 && batch < 8 * threads) {
        cut.row_parts = std::min(row_steps, round_up(plan.row_parts, threads / across));
        cut.column_parts = std::min(column_steps, round_up(plan.column_parts, across));
      }
      cut.threads = static_cast<int>(std::min<int64_t>(threads, cut.tasks()));
      consider(cut);
    }
    if (threads > 1 && plan.method != Method::tiles && plan.tasks() == 1) {
      plan.threads = threads;
      plan.splits_depth = true;
      consider(plan);
    }
    best.strip_rows = best.supply == Supply::prepacked
                          ? even_block(best.task_rows(), best.strip_rows, best.row_step)
                          : std::min(best.strip_rows, best.task_rows());
    if (best.chunk_columns == 0) best.chunk_columns = best.task_columns();
    plans_.push_back(best);
  }

  Execution execution_;
  std::vector<Plan> plans_;
};

/// The problem with b replaced by a copy of padded rows.
Problem with_own_b(const Problem& problem, bool transposed) {
  MatmulSpec spec = problem.spec;
  const int64_t element = size_of(spec.dtype);
  spec.transpose_b = transposed;
  spec.b_strides.row = transposed ? spec.k : spec.n;
  if (*spec.b_strides.row * element > 4 * kCacheLine) {
    spec.b_strides.row = round_up(*spec.b_strides.row, kCacheLine / element);
  }
  if (problem.b.batch != 0) spec.b_strides.batch.reset();
  return Problem(spec);
}

}  // namespace

Problem::Problem(const MatmulSpec& valid)
    : spec(valid),
      a(operand_of(spec.m, spec.k, spec.transpose_a, spec.a_strides, size_of(spec.dtype))),
      b(operand_of(spec.n, spec.k, !spec.transpose_b, spec.b_strides, size_of(spec.dtype))),
      c_row(spec.c_strides.row.value_or(spec.n) * size_of(spec.dtype)),
      c_batch(spec.c_strides.batch ? *spec.c_strides.batch * size_of(spec.dtype) : spec.m * c_row) {
}

int64_t Plan::footprint() const {
  return problem.spec.batch * ((rows() + columns()) * depth() + rows() * columns()) *
         element_bytes();
}

int64_t Plan::task_rows() const {
  return ceil_div(ceil_div(rows(), row_step), row_parts) * row_step;
}

int64_t Plan::task_columns() const {
  return ceil_div(ceil_div(columns(), column_step), column_parts) * column_step;
}

bool Plan::left_is_dense() const {
  return method == Method::tiles && left().depth_contiguous && format != Format::bf16_pairs &&
         block_depth == depth() && left().outer == depth() * element_bytes();
}

bool Plan::looks_left() const {
  const int64_t bytes = problem.spec.batch * rows() * depth() * element_bytes();
  return method == Method::tiles && !looks_ahead && bytes > caches().l2 / 2 * threads &&
         rows() > strip_rows && words(block_depth) >= 32;
}

bool Plan::transposes_sums() const { return swapped && problem.c_row != element_bytes(); }

bool Plan::sums_in_c() const {
  const MatmulSpec& spec = problem.spec;
  if (method != Method::tiles || transposes_sums()) return false;
  if (element_bytes() == word_bytes()) return spec.beta == 0 || spec.beta == 1;
  // Tiles of pairs can round their own sums, if they finish them too.
  return format == Format::bf16_pairs && spec.beta == 0 && block_depth == depth() && !swapped &&
         (spec.activation == Activation::none || spec.activation == Activation::relu);
}

bool Plan::is_bare() const {
  const Activation activation = problem.spec.activation;
  return sums_in_c() && !swapped && !pack_left && supply != Supply::packed && !looks_ahead &&
         block_depth == depth() && rows() * depth() * element_bytes() <= caches().l2 / 2 &&
         row_parts * column_parts == 1 && (!problem.spec.bias || element_bytes() == word_bytes()) &&
         (activation == Activation::none || activation == Activation::relu);
}

std::string Plan::name() const {
  constexpr std::array kSupplies = {"small", "streamed", "packed", "prepacked"};
  std::string text = kSupplies[static_cast<size_t>(supply)];
  if (method != Method::tiles) text = method == Method::dots ? "dot" : "axpy";
  if (swapped) text += ", swapped";
  if (format == Format::bf16_pairs) text += ", bf16 pairs";
  return text;
}

std::vector<Plan> candidate_plans(const Problem& problem, bool constant_b, Execution resolved) {
  Planner planner(resolved);
  if (constant_b) {
    planner.add_tiles(problem, false, Supply::prepacked);
    planner.add_all(with_own_b(problem, true), false);
    planner.add_all(with_own_b(problem, false), false);
  } else {
    planner.add_all(problem, true);
  }
  return std::move(planner).ranked();
}

int64_t padded_stride(int64_t bytes) {
  const int64_t lines = ceil_div(bytes, kCacheLine);
  return (lines % 8 == 0 ? lines + 1 : lines) * kCacheLine;
}

}  // namespace kernels::gemm
