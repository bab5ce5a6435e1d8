// The passes of linear attention that are not matrix products.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/dtype.h"
#include "kernels/core/execution.h"

namespace kernels::attention {

/// One head's rows.
struct Head {
  const std::byte* q;
  const std::byte* k;
  const std::byte* v;
  std::byte* out;
};

/// A chunk of rows of q, k and v, and where their floats go. Strides count floats, and the rows
/// written are padded with zeros to whole vectors.
struct Features {
  const void* q;
  const void* k;
  const void* v;
  int64_t rows;
  int64_t head_size;
  /// φ(q), already divided by its denominator.
  float* queries;
  int64_t queries_row;
  /// φ(k) and v.
  float* keys;
  float* values;
  int64_t row;
  /// Σφ(k) over the rows so far.
  float* key_sum;
};

struct LinearKernels {
  /// Writes the keys, and adds them to their sum.
  void (*keys)(const Features&);
  /// Writes the queries, for the sum as it stands.
  void (*queries)(const Features&);
  /// Does both, a row at a time.
  void (*causal)(const Features&);
  /// Writes the values. Returns whether any is a NaN or infinite.
  bool (*values)(const Features&);
  /// Zeroes what lies right of the diagonal in a square that starts on a whole vector.
  void (*mask)(float* square, int64_t row, int64_t rows);
};

/// A chunk of c rows adds 2c multiplies an element to the 2 · head_size that any method needs, and
/// loads and stores the state once: one vector is the best width, and no target has a wider one.
inline constexpr int64_t kCausalChunk = 16;

LinearKernels linear_kernels(Isa isa, DType dtype);

}  // namespace kernels::attention
