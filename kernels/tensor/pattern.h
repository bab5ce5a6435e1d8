// Reordering where the innermost loops are too short to fill a vector. A table says where each of
// a few consecutive outputs comes from, and serves the whole array.
#pragma once

#include <array>

#include "kernels/tensor/blocks.h"
#include "kernels/tensor/layout.h"

namespace kernels::tensor {

/// The sources of a group of consecutive outputs.
struct Pattern {
  static constexpr int kMostElements = 256;
  static constexpr int kMostLanes = 16;

  int64_t elements;
  /// From one group's sources to the next's.
  int64_t stride;
  /// In elements from the group's first source; padded to whole vectors with the last.
  alignas(64) std::array<int32_t, kMostElements + kMostLanes> offsets;
  /// Each vector is picked from this many windows of the source. With 0, elements move singly.
  int windows;
  /// A window's length: a vector's, unless all the sources lie closer together.
  int64_t window;
  /// [vector][window], in ascending order.
  std::array<int32_t, kMostElements> starts;
};

struct PatternKernels {
  int64_t lanes;
  /// Fills in the windows from the offsets.
  void (*find_windows)(Pattern&);
  /// Copies a block whose rows each start a group.
  void (*gather)(const Pattern&, const Block&);
  /// The same where each row's sources follow those of the row before.
  void (*transpose)(const Pattern&, const Block&);
};

const PatternKernels& pattern_kernels(Isa isa, int64_t element_size);

/// Loops whose innermost few were joined into one, along which some inputs follow a pattern.
struct PatternedLoops {
  Loops loops;
  /// For the inputs whose access is `strided` or `transposed`. Their groups are equally long.
  std::array<Pattern, Loops::kMostInputs> patterns;
};

/// Fills in `result` and returns true if patterns serve these loops better than rows and squares.
bool find_patterns(const Loops& loops, int inputs, const PatternKernels& kernels,
                   PatternedLoops& result);

}  // namespace kernels::tensor
