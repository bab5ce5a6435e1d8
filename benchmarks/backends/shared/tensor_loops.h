// Plain loops over strided arrays, for the peers that have none of their own.
#pragma once

#include <functional>

#include "benchmarks/backends/shared/parts.h"
#include "benchmarks/module/module.h"
#include "benchmarks/workloads/tensor.h"

namespace bench {

/// A row-major output and two strided inputs, as runs along the last axis after merging axes.
struct Runs {
  Shape shape;
  Shape x_strides;
  Shape y_strides;

  Runs(const Shape& whole, const Shape& x, const Shape& y) {
    for (int axis = 0; axis < whole.rank(); ++axis) {
      const int last = shape.rank() - 1;
      if (last >= 0 && whole[axis] == 1) continue;
      if (last >= 0 && (shape[last] == 1 || (x_strides[last] == x[axis] * whole[axis] &&
                                             y_strides[last] == y[axis] * whole[axis]))) {
        shape[last] *= whole[axis];
        x_strides[last] = x[axis];
        y_strides[last] = y[axis];
      } else {
        shape.push_back(whole[axis]);
        x_strides.push_back(x[axis]);
        y_strides.push_back(y[axis]);
      }
    }
  }

  /// Calls `run(position, x offset, y offset, count)` for the runs within a range of positions.
  template <class Run>
  void for_each(kernels::Range part, const Run& run) const {
    const int last = shape.rank() - 1;
    Shape index = shape;
    int64_t x = 0;
    int64_t y = 0;
    const auto move = [&](int axis, int64_t steps) {
      x += steps * x_strides[axis];
      y += steps * y_strides[axis];
    };
    for (int64_t axis = last, rest = part.begin; axis >= 0; rest /= shape[axis--])
      move(axis, index[axis] = rest % shape[axis]);
    for (int64_t position = part.begin; position < part.end;) {
      const int64_t count = std::min(shape[last] - index[last], part.end - position);
      run(position, x, y, count);
      position += count;
      move(last, -std::exchange(index[last], 0));
      for (int axis = last - 1; axis >= 0; --axis) {
        move(axis, 1);
        if (++index[axis] < shape[axis]) break;
        move(axis, -std::exchange(index[axis], 0));
      }
    }
  }
};

}  // namespace bench
