// What every device refuses of a transform's shape.
#pragma once

#include "kernels/fft/fft.h"

namespace kernels::fft {

inline bool is_real(FftKind kind) {
  return kind == FftKind::real_forward || kind == FftKind::real_inverse;
}

/// The shape without axes of one element, but for a real transform's last.
inline Shape squeezed(const Shape& shape, FftKind kind, int64_t batch) {
  require(shape.rank() >= 1 && shape.rank() <= 3, "fft: shape ", shape, " must have 1 to 3 axes");
  require(batch >= 1, "fft: batch is ", batch, "; it must be 1 or more");
  Shape result;
  double elements = batch;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    require(shape[axis] >= 1, "fft: shape ", shape, " has an empty axis");
    elements *= shape[axis];
    const bool last = axis == shape.rank() - 1;
    if (shape[axis] > 1 || (last && (is_real(kind) || result.rank() == 0)))
      result.push_back(shape[axis]);
  }
  require(elements <= 0x1p44, "fft: a batch of ", batch, " of shape ", shape, " is too large");
  return result;
}

}  // namespace kernels::fft
