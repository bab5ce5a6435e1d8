#include "kernels/conv/blocks.h"

namespace kernels::conv {

Blocks::Blocks(const Geometry& geometry, int64_t least_pixels, int64_t most_pixels,
               int64_t most_window, int threads, int64_t column_step)
    : all_images_(geometry.images),
      out_height_(geometry.out_height),
      out_width_(geometry.out_width),
      column_step_(column_step) {
  const int64_t a_thread = ceil_div(geometry.images * geometry.out_pixels(), threads);
  int64_t pixels = std::max(least_pixels, std::min(most_pixels, a_thread));
  cut(geometry, pixels, threads);
  while (window_pixels() > most_window && pixels > least_pixels) {
    pixels = std::max(least_pixels, pixels * 3 / 4);
    cut(geometry, pixels, threads);
  }
  // With a long dilation a small block's window is nearly all margin, and each block would copy it.
  const double most_ratio =
      std::max(2.0, geometry.taps() / 2.0) * geometry.height.stride * geometry.width.stride;
  const bool dilated = geometry.height.dilation > 1 || geometry.width.dilation > 1;
  while (dilated &&
         window_pixels() >
             most_ratio * window_step(geometry.height, largest_.rows) * largest_.pixels() &&
         pixels < a_thread) {
    pixels = std::min(2 * pixels, a_thread);
    cut(geometry, pixels, threads);
  }
}

void Blocks::cut(const Geometry& geometry, int64_t pixels, int threads) {
  // Parts that the images don't already spread evenly come in multiples of the threads.
  const auto even = [&](int64_t parts, int64_t outer, int64_t most) {
    return outer % threads == 0 || outer > 8 * threads ? parts
                                                       : std::min(most, round_up(parts, threads));
  };
  images_ = column_parts_ = row_parts_ = 1;
  if (pixels >= geometry.out_pixels()) {
    const int64_t parts = ceil_div(geometry.images, pixels / geometry.out_pixels());
    images_ = ceil_div(geometry.images, parts == 1 ? 1 : even(parts, 1, geometry.images));
  } else if (pixels >= out_width_) {
    row_parts_ = even(ceil_div(out_height_, pixels / out_width_), geometry.images, out_height_);
  } else {
    row_parts_ = out_height_;
    // No part is narrower than a step, unless the row is.
    const int64_t most = std::max<int64_t>(1, out_width_ / column_step_);
    column_parts_ =
        even(std::min(most, ceil_div(out_width_, pixels)), geometry.images * out_height_, most);
  }
  const int64_t columns = column_parts_ == 1
                              ? out_width_
                              : ceil_div(out_width_ / column_step_, column_parts_) * column_step_ +
                                    out_width_ % column_step_;
  largest_ = {{0, images_}, {0, ceil_div(out_height_, row_parts_)}, {0, columns}};
  window_height_ = window_of(geometry.height, largest_.rows).size();
  window_width_ = window_of(geometry.width, largest_.columns).size();
}

Block Blocks::at(int64_t index) const {
  const int64_t first = index / (row_parts_ * column_parts_) * images_;
  const int64_t part = index % column_parts_;
  Range columns = share_of(round_down(out_width_, column_step_), column_parts_, part, column_step_);
  if (part == column_parts_ - 1) columns.end = out_width_;
  return {{first, std::min(first + images_, all_images_)},
          share_of(out_height_, row_parts_, index / column_parts_ % row_parts_),
          columns};
}

}  // namespace kernels::conv
