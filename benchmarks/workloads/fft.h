// fft: discrete Fourier transforms. Input: x. Complex tensors have a last axis of 2.
#pragma once

#include "benchmarks/workloads/signal.h"

namespace bench {

struct FftCase {
  enum class Kind { c2c, r2c, c2r };
  static constexpr std::array<std::string_view, 3> kKindNames = {"c2c", "r2c", "c2r"};

  /// Of one real array, or one full complex array.
  Shape shape;
  int64_t batch;
  Kind kind;
  /// Whether the exponent is positive, as it always is for c2r.
  bool inverse;
  DType dtype;

  explicit FftCase(const Case& c)
      : shape(c.list("shape")),
        batch(c.integer("batch")),
        kind(c.choice<Kind>("kind", kKindNames)),
        inverse(c.flag("inverse") || kind == Kind::c2r),
        dtype(c.dtype()) {}

  /// The shape of one spectrum: a real signal's keeps n/2 + 1 bins of the last axis.
  Shape spectrum() const {
    Shape bins = shape;
    if (kind != Kind::c2c) bins[shape.rank() - 1] = shape.back() / 2 + 1;
    return bins;
  }

  /// Elements, real or complex, of one item's input and output.
  int64_t input_size() const { return (kind == Kind::r2c ? shape : spectrum()).elements(); }
  int64_t output_size() const { return (kind == Kind::c2r ? shape : spectrum()).elements(); }
};

}  // namespace bench
