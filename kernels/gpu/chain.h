// The memory through which the blocks of one launch hand sums on to later blocks (chain.cuh).
#pragma once

#include "kernels/core/integers.h"
#include "kernels/gpu/plan.h"

namespace kernels::gpu {

/// A 32-bit word of a sum, under the number of the launch that wrote it. So nothing has to be
/// cleared between launches, and a word needs no fence to be believed.
using Link = unsigned long long;

struct Chains {
  /// The launch's number, above the count of its blocks that have started.
  Link* tickets = nullptr;
  Link* links = nullptr;
  /// Sums in each chain.
  int64_t nodes = 0;

  Chains() = default;

  /// For `count` chains of `tiles` sums of `bytes` each, in a tree of this radix.
  Chains(Plan& plan, int64_t count, int64_t tiles, int64_t radix, int64_t bytes) {
    for (; tiles > 1; tiles = ceil_div(tiles, radix)) nodes += tiles;
    if (nodes == 0) return;
    tickets = plan.zeros<Link>(1 + count * nodes * bytes / 4);
    links = tickets + 1;
  }
};

}  // namespace kernels::gpu
