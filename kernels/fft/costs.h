// The planner's model of what a transform costs, in cycles of a core that issues about three
// vector operations in each. Nothing is measured, so a plan is the same from run to run.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "kernels/fft/loops.h"

namespace kernels::fft {

inline constexpr double kImpossible = 1e30;
inline constexpr double kCyclesPerNanosecond = 3.5;

/// What reading and writing a vector costs beyond the first-level cache, in a working set of
/// `bytes`.
double memory_cycles(double bytes);

/// Lengths of at least `least` with no prime factor beyond 7, up to the first power of two.
std::vector<int64_t> smooth_lengths(int64_t least);

/// How to transform columns of some length.
struct ColumnRecipe {
  /// For one vector of columns.
  double cycles = kImpossible;
  int64_t length = 0;
  /// The length of Bluestein's convolution; 0 if the length is factored itself.
  int64_t padded = 0;
  /// The factors of `padded` or else of `length`, in the order of their passes.
  std::vector<int> radices = {};
};

/// Finds the cheapest recipes, remembering the factorisations that it has tried.
template <class T>
class ColumnPlanner {
 public:
  ColumnRecipe plan(const Loops<T>& loops, int64_t length);

 private:
  struct Step {
    double cycles;
    int radix;
  };
  /// The best first pass, and the cycles a point of all the passes.
  Step first_step(const Loops<T>& loops, int64_t length);

  std::map<std::pair<int, int64_t>, Step> steps_;
};

/// Cycles a vector for a butterfly alone.
double butterfly_cycles(int radix);

/// A product of complex vectors is three operations.
inline constexpr double kTwiddleCycles = 0.9;

}  // namespace kernels::fft
