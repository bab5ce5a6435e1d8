// How the peers' own loops use threads.
#pragma once

#include <omp.h>

#include "kernels/core/integers.h"

namespace bench {

/// Calls `body(part)` on parts of [0, count): on all threads once `elements` repay a fork, and on
/// one inside a parallel region.
template <class Body>
void in_parts(int64_t count, int64_t elements, const Body& body) {
  if (elements < 32768 || count == 1 || omp_get_max_threads() == 1 || omp_in_parallel() != 0)
    return body(kernels::Range{0, count});
#pragma omp parallel
  body(kernels::share_of(count, omp_get_num_threads(), omp_get_thread_num()));
}

}  // namespace bench
