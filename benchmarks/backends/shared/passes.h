// The passes that a library without fusion leaves to its caller, vectorised and threaded as a
// careful caller would have them. They run on one thread inside a parallel region.
#pragma once

#include "benchmarks/api/case.h"

namespace bench {

/// out = act(sums + bias) for `rows` rows of `columns`. `bias` may be null and `out` may be `sums`.
template <class T>
void finish_rows(const kernels::Compute<T>* sums, const T* bias, Activation activation,
                 int64_t rows, int64_t columns, T* out);

/// 16-bit values as floats.
template <class T>
void widen(const T* from, int64_t count, float* to);

/// Calls `body(index)` for each of `count` independent library calls of `flops` each: side by side
/// where they are many or small, and otherwise in turn, each on the library's own threads.
template <class Body>
void for_each_call(int64_t count, double flops, int threads, const Body& body) {
  const bool balanced = count % threads == 0 || count >= 8 * threads || flops < 1e6;
  if (threads == 1 || count == 1 || !balanced || count * flops < 2e5) {
    for (int64_t index = 0; index < count; ++index) body(index);
    return;
  }
#pragma omp parallel for
  for (int64_t index = 0; index < count; ++index) body(index);
}

}  // namespace bench
