#include "kernels/matmul/cost.h"

#include <algorithm>
#include <cmath>

#include "kernels/core/integers.h"
#include "kernels/matmul/skinny.h"

namespace kernels::gemm {
namespace {

// Cycles for one of each: a least-squares fit to the logarithm of the times of every candidate plan
// of 1500 random products, on Zen 5. First the core's work.
constexpr double kMultiplyCycles = 0.95;
constexpr double kTiles = 11.18;
constexpr double kSumVectors = 0.47;
constexpr double kSplitLoads = 0.12;
constexpr double kConflictingLoads = 0.04;
constexpr double kWideningLoads = 0.05;
constexpr double kLookaheadSteps = 0.27;
constexpr double kStridedLeftSteps = 0.57;
constexpr double kFirstTouchSteps = 0.26;
constexpr double kCopiedVectors = 2.6;
constexpr double kCopiedRows = 1.45;
constexpr double kTransposedVectors = 4.45;
constexpr double kTransposedPairs = 6.98;
constexpr double kFarPackedLines = 1.3;
constexpr double kDotCycles = 0.97;
constexpr double kDotSplitLoads = 0.22;
constexpr double kDotSums = 0.73;
constexpr double kDotTiles = 5.3;
constexpr double kAxpyCycles = 0.73;
constexpr double kAxpySplitLoads = 0.13;
constexpr double kAxpySteps = 0.63;
constexpr double kFinishedVectors = 2.19;
constexpr double kSmoothVectors = 8.62;
constexpr double kFinishedRows = 4.73;
constexpr double kTransposedSums = 3.69;
constexpr double kScatteredLines = 4.01;
constexpr double kCalls = 115.85;
// Memory's work, which goes on meanwhile.
constexpr double kSecondCacheLines = 0.76;
constexpr double kFarLines = 1.72;
constexpr double kFarTileLines = 0.83;
constexpr double kFarDotLines = 0.77;
// Not fitted: a tenth of the wait for a line from memory, among a few others.
constexpr double kColdRiskLines = 1.5;

/// Rows this far apart fall into few of the first cache's sets.
bool conflicts(int64_t stride) { return stride % 1024 == 0; }

class Counter {
 public:
  explicit Counter(const Plan& plan)
      : plan_(plan),
        family_(tile_family(plan.isa, plan.format)),
        rows_(plan.rows()),
        columns_(plan.columns()),
        depth_(plan.words(plan.depth())),
        blocks_(ceil_div(plan.depth(), plan.block_depth)),
        vectors_(vectors(plan.columns())),
        far_(plan.footprint() > caches().l2) {}

  double cycles() && {
    if (plan_.method == Method::tiles) count_tiles();
    if (plan_.method == Method::dots) count_dots();
    if (plan_.method == Method::axpy) count_axpy();
    if (plan_.supply == Supply::packed)
      count_packing(plan_.right(), columns_, true, plan_.row_parts);
    if (plan_.pack_left)
      count_packing(plan_.left(), rows_, plan_.left_is_depth_major(), plan_.column_parts);
    count_epilogue();
    count_memory();
    if (!plan_.is_bare()) core_ += kCalls * plan_.row_parts * plan_.column_parts * blocks_;
    // The two overlap, but never wholly.
    return plan_.problem.spec.batch * std::sqrt(core_ * core_ + memory_ * memory_);
  }

 private:
  double vectors(double count) const { return std::ceil(count / family_.lanes); }
  double lines(double elements) const { return elements * plan_.element_bytes() / kCacheLine; }
  /// The share of the right operand's vectors that straddle two cache lines.
  double split(int64_t stride) const {
    const int64_t bytes =
        family_.lanes * (plan_.format == Format::bf16_pairs ? 4 : plan_.element_bytes());
    return stride % bytes == 0 ? 0 : 1.0 * bytes / kCacheLine;
  }

  void count_tiles() {
    const double panels = std::floor(vectors_ / plan_.panel_vectors);
    count_panels(panels, plan_.panel_vectors);
    const int rest = static_cast<int>(vectors_ - panels * plan_.panel_vectors);
    if (rest > 0) count_panels(1, rest);
    core_ += kSumVectors * rows_ * vectors_ * blocks_;
    // Sums that leave the second cache between blocks of depth are fetched as a packed operand is.
    if (plan_.task_rows() * plan_.task_columns() * plan_.word_bytes() > caches().l2 / 2) {
      core_ += kFarPackedLines * rows_ * columns_ * plan_.word_bytes() / kCacheLine * (blocks_ - 1);
    }
    core_ += kCalls * blocks_ * std::ceil(rows_ / plan_.strip_rows) / 2;
  }

  void count_panels(double panels, int width) {
    const double row_tiles = std::ceil(rows_ / family_.max_rows[width - 1]);
    const double height = rows_ / row_tiles;
    const double steps = panels * row_tiles * depth_;
    // Two multiplies and two loads a cycle, and a sum waits for its last multiply.
    const double latency =
        (plan_.format == Format::bf16_pairs ? 6 : 4) / (height * width <= 4 ? 2.0 : 1.0);
    core_ +=
        kMultiplyCycles * steps * std::max({height * width / 2, (height + width) / 2, latency});
    core_ += kTiles * panels * row_tiles * blocks_;
    if (plan_.reads_right_in_place()) {
      const int64_t stride = plan_.right().depth;
      core_ += kSplitLoads * steps * width * split(stride);
      if (conflicts(stride) && depth_ > 16) core_ += kConflictingLoads * steps * width;
      if (plan_.element_bytes() == 2) core_ += kWideningLoads * steps * width;
      // The hardware follows short steps down a panel poorly, and the first tile waits for them.
      if (plan_.footprint() > caches().l1 && height < 4)
        core_ += kFirstTouchSteps * panels * depth_ * width;
    }
    if ((plan_.looks_ahead && plan_.supply != Supply::prepacked) || plan_.looks_left())
      core_ += kLookaheadSteps * steps;
    if (!plan_.pack_left && plan_.left_is_depth_major()) {
      const int64_t stride = plan_.left().depth;
      const int64_t block_lines = plan_.block_depth * (stride > kCacheLine ? 2 : 0);
      if (block_lines > 64 && far_)
        core_ += kStridedLeftSteps * depth_ * lines(rows_) * plan_.column_parts * panels * width /
                 vectors_;
      if (conflicts(stride) && depth_ > 16) core_ += kConflictingLoads * 4 * steps;
    }
  }

  void count_dots() {
    if (plan_.format != Format::bf16_pairs &&
        dots_are_short(plan_.rows(), plan_.columns(), plan_.depth(), family_.lanes)) {
      core_ += rows_ * vectors_ * (family_.lanes / 2.0 + std::max(depth_, 4.0));
      return;
    }
    const double row_tiles = std::ceil(rows_ / (family_.max_vectors == 4 ? 6 : 3));
    const double height = rows_ / row_tiles;
    const double tiles = row_tiles * std::ceil(columns_ / kDotColumns);
    const double steps = tiles * vectors(depth_);
    const double latency = rows_ == 1 ? 3 : plan_.format == Format::bf16_pairs ? 6 : 4;
    core_ += kDotCycles * steps * std::max(height * kDotColumns / 2, latency);
    core_ += kDotSplitLoads * steps *
             (kDotColumns * split(plan_.right().outer) +
              (plan_.pack_left ? 0 : height * split(plan_.left().outer)));
    core_ += kDotSums * tiles * blocks_ * height * kDotColumns;
    core_ += kDotTiles * tiles * blocks_;
  }

  void count_axpy() {
    if (plan_.right().depth == plan_.columns() * plan_.element_bytes() &&
        axpy_rows_are_short(plan_.columns(), plan_.depth(), family_.lanes)) {
      core_ += depth_ / std::floor(family_.lanes / columns_) * (rows_ + 1) + 2 * kCalls;
      return;
    }
    core_ += kAxpyCycles * vectors_ * depth_ * (rows_ + (plan_.element_bytes() == 2 ? 1 : 0.5)) / 2;
    core_ += kAxpySplitLoads * vectors_ * depth_ * split(plan_.right().depth);
    core_ += kAxpySteps * depth_ * (rows_ + 1) * plan_.column_parts;
    core_ += kSumVectors * rows_ * vectors_ * std::min(depth_, 4.0);
    core_ += kCalls * plan_.column_parts;
  }

  void count_packing(const Operand& operand, double count, bool depth_major, double times) {
    if (!(depth_major ? operand.outer_contiguous : operand.depth_contiguous)) {
      core_ += (plan_.format == Format::bf16_pairs ? kTransposedPairs : kTransposedVectors) *
               times * vectors(count) * std::ceil(2 * depth_ / family_.lanes) * family_.lanes / 2;
    } else if (!depth_major && plan_.left_is_dense()) {
      core_ += kCopiedVectors * times * vectors(count * depth_);
    } else {
      core_ += kCopiedVectors * times *
               (depth_major ? depth_ * vectors(count) : count * vectors(depth_));
      core_ += kCopiedRows * times *
               (depth_major
                    ? depth_ * std::ceil(count / (&operand == &plan_.left() ? plan_.strip_rows
                                                                            : plan_.task_columns()))
                    : count * blocks_);
    }
    if (far_) core_ += kFarPackedLines * times * lines(count * plan_.depth());
  }

  void count_epilogue() {
    const MatmulSpec& spec = plan_.problem.spec;
    const bool smooth = spec.activation == Activation::gelu || spec.activation == Activation::silu;
    const bool tiles = plan_.method == Method::tiles;
    const bool row_bias = spec.bias && (plan_.swapped || !tiles);
    const bool one_row = tiles && !row_bias && columns_ < 4 * family_.lanes;
    const double finished = one_row ? vectors(rows_ * columns_) : rows_ * vectors_;
    if (smooth) core_ += kSmoothVectors * finished;
    if (smooth || row_bias || (!plan_.sums_in_c() && !plan_.transposes_sums())) {
      core_ += kFinishedVectors * finished;
      core_ += kFinishedRows * (one_row ? 0 : rows_);
    }
    if (plan_.transposes_sums()) {
      core_ += kTransposedSums * vectors(rows_) * vectors_ * family_.lanes;
      if (plan_.element_bytes() == 2) core_ += kFinishedVectors * vectors(rows_ * columns_);
      if (rows_ > plan_.strip_rows && plan_.footprint() > caches().l1)
        core_ += kScatteredLines * lines(rows_ * columns_);
    }
  }

  void count_memory() {
    const double right = lines(columns_ * plan_.depth());
    const double widened = plan_.supply == Supply::prepacked && plan_.format == Format::f32 &&
                                   plan_.element_bytes() == 2
                               ? 2
                               : 1;
    const double all = right * widened + lines(rows_ * (plan_.depth() + 2 * columns_));
    if (plan_.footprint() > caches().l1) memory_ += (far_ ? kFarLines : kSecondCacheLines) * all;
    // A plan that prefetches is preferred where that costs little.
    if (plan_.supply == Supply::in_place && waits_if_cold(plan_)) core_ += kColdRiskLines * right;
    if (far_ && plan_.method == Method::dots && rows_ > 1) memory_ += kFarDotLines * right;
    if (far_ && plan_.method == Method::tiles && plan_.reads_right_in_place())
      memory_ += kFarTileLines * right;
  }

  const Plan& plan_;
  const TileFamily& family_;
  double rows_, columns_, depth_, blocks_, vectors_;
  bool far_;
  /// Cycles so far, for one matrix.
  double core_ = 0;
  double memory_ = 0;
};

}  // namespace

bool waits_if_cold(const Plan& plan) {
  return plan.method == Method::tiles && plan.rows() <= 96 &&
         plan.columns() * plan.depth() * plan.element_bytes() > 2 * caches().l1;
}

double estimate_cycles(const Plan& plan) { return Counter(plan).cycles(); }

double estimate_threaded_cycles(const Plan& plan) {
  // Between cores that share no cache; neighbours take half of it.
  constexpr double kFork = 5000;
  // A line that another core wrote, fetched among others, and a row of c that two cores share:
  // their prefetchers run past the cut and take each other's lines.
  constexpr double kForeignLine = 16;
  constexpr double kSharedRow = 150;
  const double all = estimate_cycles(plan);
  if (plan.splits_depth) {
    const double lines = plan.rows() * ceil_div(plan.columns() * plan.word_bytes(), kCacheLine);
    return kFork + all / plan.threads + kForeignLine * lines * (plan.threads - 1);
  }
  const int64_t tasks = plan.tasks();
  double share = 1.0 * ceil_div(tasks, plan.threads) / tasks;
  if (tasks <= 2 * plan.threads) {
    // With few tasks the largest one decides.
    share *= std::min(plan.task_rows(), plan.rows()) * plan.row_parts / (1.0 * plan.rows());
    share *=
        std::min(plan.task_columns(), plan.columns()) * plan.column_parts / (1.0 * plan.columns());
  }
  const int64_t matrices = plan.problem.spec.batch;
  // Cut columns break an axpy's long streams.
  if (plan.method == Method::axpy && plan.column_parts > 1) share *= 1.3;
  const bool shares_rows =
      matrices * (plan.swapped ? plan.column_parts : plan.row_parts) < plan.threads;
  return kFork + all * share + (shares_rows ? kSharedRow * plan.problem.spec.m : 0);
}

}  // namespace kernels::gemm
