// Cuts an elementwise operation into blocks, and shares them among threads.
#pragma once

#include "kernels/tensor/blocks.h"
#include "kernels/tensor/layout.h"

namespace kernels::tensor {

/// What a transposing loop can do in place of the operation's own.
enum class Fusion { none, copy, add, multiply };

struct Map {
  BlockKernel kernel;
  int input_count;
  std::array<const void*, Loops::kMostInputs> inputs;
  void* out;
  int64_t element_size;
  double alpha = 1;
  /// An element's arithmetic, beyond moving it.
  double nanoseconds = 0;
  Fusion fusion = Fusion::none;
};

/// `y` may be null, and `execution` is resolved. Errors are in the name of `op`.
void run_map(std::string_view op, const Map& map, const ConstView& x, const ConstView* y,
             const View& out, const Execution& execution);

}  // namespace kernels::tensor
