// Estimates how long a plan takes, from counts of what it does.
#pragma once

#include <array>

#include "kernels/matmul/plan.h"

namespace kernels::gemm {

enum CostTerm {
  // The core's work.
  kMultiplyCycles,
  kTiles,
  kSumVectors,
  kSplitLoads,
  kConflictingLoads,
  kWideningLoads,
  kLookaheadSteps,
  kStridedLeftSteps,
  kFirstTouchSteps,
  kCopiedVectors,
  kCopiedRows,
  kTransposedVectors,
  kTransposedPairs,
  kFarPackedLines,
  kDotCycles,
  kDotSplitLoads,
  kDotSums,
  kDotTiles,
  kAxpyCycles,
  kAxpySplitLoads,
  kAxpySteps,
  kFinishedVectors,
  kSmoothVectors,
  kFinishedRows,
  kTransposedSums,
  kScatteredLines,
  kCalls,
  // Memory's work, which goes on meanwhile.
  kSecondCacheLines,
  kFarLines,
  kFarTileLines,
  kFarDotLines,
  kCostTerms
};

using CostCounts = std::array<double, kCostTerms>;

/// For all tasks together.
CostCounts cost_terms(const Plan& plan);

/// Cycles for all tasks on one core. It is the order of the estimates that matters.
double estimate_cycles(const Plan& plan);

/// Cycles until the last of the plan's threads is done.
double estimate_threaded_cycles(const Plan& plan);

}  // namespace kernels::gemm
