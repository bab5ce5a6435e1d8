// Products of real polynomials modulo x^2n + 1, which are those of complex ones modulo x^n − i: the
// first n samples are the real parts, and the rest the imaginary parts. The modulus is factored
// again and again, in place, and the spectrum is used in the order in which that leaves it.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/buffer.h"
#include "kernels/core/integers.h"
#include "kernels/dsp/negacyclic_loops.h"

namespace kernels::dsp {

/// Convolves blocks with fixed taps. What passes a block's end wraps round to its start, negated.
template <class T>
class Negacyclic {
 public:
  struct Recipe {
    int64_t length = 0;
    /// The outer radix, and then the inner ones.
    std::vector<int> radices = {};
    /// For a block.
    double cycles = 0;
  };

  /// The recipes for vectors of `lanes`, up to the first power of two from `most`.
  static std::vector<Recipe> recipes(int lanes, int64_t most);

  /// The taps are no more than the recipe's length.
  Negacyclic(const NegacyclicLoops<T>& loops, const Recipe& recipe, std::span<const T> taps);

  /// Writes all but the first `skipped` results, a multiple of the lanes, to `out`, which may be
  /// `in`. `scratch` is as long as a block.
  void run(const T* in, T* out, int64_t skipped, T* scratch) const;

 private:
  struct Level {
    int radix;
    /// Pairs in each of the blocks that it leaves.
    int64_t leg;
    std::vector<std::complex<T>> twiddles;
  };

  /// Takes `blocks` of a level through all later levels and back, depth first.
  void descend(size_t level, Range blocks, T* pairs, const T* response) const;

  NegacyclicLoops<T> loops_;
  std::vector<Level> levels_;
  /// Pairs that go through their levels together, in the nearest cache.
  int64_t near_pairs_;
  std::vector<std::complex<T>> coarse_;
  Buffer<T> fine_, response_;
};

}  // namespace kernels::dsp
