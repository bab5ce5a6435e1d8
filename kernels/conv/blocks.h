// Cuts the output into blocks of consecutive pixels, and finds the input that each one reads.
#pragma once

#include "kernels/conv/algorithm.h"
#include "kernels/conv/window.h"

namespace kernels::conv {

/// Whole images, or whole rows of one image, or a part of one row.
struct Block {
  Range images;
  Range rows;
  Range columns;

  int64_t pixels() const { return images.size() * rows.size() * columns.size(); }
};

class Blocks {
 public:
  /// Blocks of at most about `most_pixels` outputs, whose windows hold at most about `most_window`
  /// input pixels if `least_pixels` allows, and whose number suits the threads.
  Blocks(const Geometry& geometry, int64_t least_pixels, int64_t most_pixels, int64_t most_window,
         int threads, int64_t column_step);

  int64_t count() const { return ceil_div(all_images_, images_) * row_parts_ * column_parts_; }
  Block at(int64_t index) const;

  /// The input pixel that follows a block's window: about where the next block's new inputs start.
  static int64_t pixel_after(const Geometry& g, const Block& block) {
    const int64_t row =
        std::clamp<int64_t>(window_of(g.height, block.rows).end, 1, g.height.size) - 1;
    const int64_t column =
        std::clamp<int64_t>(window_of(g.width, block.columns).end, 0, g.width.size);
    return ((block.images.end - 1) * g.height.size + row) * g.width.size + column;
  }

  /// A block that is no smaller than any.
  const Block& largest() const { return largest_; }
  int64_t window_height() const { return window_height_; }
  int64_t window_width() const { return window_width_; }
  int64_t window_pixels() const { return images_ * window_height_ * window_width_; }

 private:
  void cut(const Geometry& geometry, int64_t pixels, int threads);

  int64_t all_images_, out_height_, out_width_;
  /// A row is cut at multiples of this.
  int64_t column_step_;
  int64_t images_ = 1, row_parts_ = 1, column_parts_ = 1;
  Block largest_ = {};
  int64_t window_height_ = 0, window_width_ = 0;
};

}  // namespace kernels::conv
