// Copies a matrix into the words and the order that the tiles read, widening or pairing on the way.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/dtype.h"
#include "kernels/core/execution.h"

namespace kernels::gemm {

/// Rows of contiguous elements, `stride` bytes apart.
struct Source {
  const void* data;
  int64_t stride;
  int64_t rows;
  int64_t columns;
};

/// Rows of words, `row` bytes apart, cut every `width` columns into panels `panel` bytes apart.
struct Panels {
  void* data;
  int64_t row;
  /// A multiple of the lanes; by default there is one panel.
  int64_t width = int64_t{1} << 60;
  int64_t panel = 0;
  /// Whether each row's last vector is written whole, with zeros. If not, only its words are.
  bool padded = true;
};

/// Which neighbouring bf16 elements of the source share a word. A missing partner is zero.
enum class Pairing : int32_t { none, columns, rows };

using Pack = void (*)(const Source&, const Panels&);

struct Packers {
  Pack copy;
  /// The source's columns become rows.
  Pack transpose;
};

/// Without pairing, words are doubles for f64 and floats for the other types.
Packers packers(Isa isa, DType dtype, Pairing pairing = Pairing::none);

}  // namespace kernels::gemm
