// Cuts the output into blocks of consecutive pixels, and finds the input that each one reads.
#pragma once

#include "kernels/conv/algorithm.h"

namespace kernels::conv {

/// Whole images, or whole rows of one image, or a part of one row.
struct Block {
  Range images;
  Range rows;
  Range columns;

  int64_t pixels() const { return images.size() * rows.size() * columns.size(); }
};

/// The input positions that a range of outputs reads. The padding lies outside [0, size).
inline Range window_of(const ConvAxis& axis, Range outputs) {
  return {outputs.begin * axis.stride - axis.pad,
          (outputs.end - 1) * axis.stride - axis.pad + axis.extent()};
}

class Blocks {
 public:
  /// Blocks of at most about `most_pixels` outputs, whose windows hold at most about `most_window`
  /// input pixels if `least_pixels` allows, and whose number suits the threads.
  Blocks(const Geometry& geometry, int64_t least_pixels, int64_t most_pixels, int64_t most_window,
         int threads);

  int64_t count() const { return ceil_div(all_images_, images_) * row_parts_ * column_parts_; }
  Block at(int64_t index) const;

  /// A block that is no smaller than any.
  const Block& largest() const { return largest_; }
  int64_t window_height() const { return window_height_; }
  int64_t window_width() const { return window_width_; }
  int64_t window_pixels() const { return images_ * window_height_ * window_width_; }

 private:
  void cut(const Geometry& geometry, int64_t pixels, int threads);

  int64_t all_images_, out_height_, out_width_;
  /// A row is cut at multiples of a vector.
  int64_t column_step_;
  int64_t images_ = 1, row_parts_ = 1, column_parts_ = 1;
  Block largest_ = {};
  int64_t window_height_ = 0, window_width_ = 0;
};

}  // namespace kernels::conv
