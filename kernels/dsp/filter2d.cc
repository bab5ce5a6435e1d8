// An image is filtered a patch at a time, from a copy with its border of zeros. The inside of a
// wide one is read where it lies.
#include <algorithm>

#include "kernels/core/buffer.h"
#include "kernels/core/error.h"
#include "kernels/core/overlap.h"
#include "kernels/core/threads.h"
#include "kernels/dsp/dsp.h"
#include "kernels/dsp/history.h"
#include "kernels/dsp/sums.h"

namespace kernels {

template <class T>
struct Filter2d<T>::Plan {
  dsp::SumLoops<T> loops;
  std::vector<T> weights;
  int64_t size, height, width;
  int threads;
  /// Outputs of a patch, and the pitch of its copy.
  int64_t patch_rows, patch_columns, pitch;
  Buffer<T> patches;

  Plan(std::span<const T> values, int64_t side, int64_t rows, int64_t columns, Execution execution)
      : loops(dsp::sum_loops<T>(execution.isa)),
        weights(values.begin(), values.end()),
        size(side),
        height(rows),
        width(columns) {
    const double vectors = static_cast<double>(height) * ceil_div(width, loops.lanes);
    threads = std::min<int64_t>(threads_for(vectors * (size * size / 7.0 + 1), execution.threads),
                                ceil_div(height, dsp::kTileRows));
    // Rows of a few pages stream well, and a patch of them stays in the second-level cache.
    patch_columns = round_up(ceil_div(width, ceil_div(width * sizeof(T), 8192)), loops.lanes);
    // An odd number of cache lines keeps a tile's rows in different sets.
    constexpr int64_t kLine = 64 / sizeof(T);
    pitch = (ceil_div(patch_columns + size - 1, kLine) | 1) * kLine;
    patch_rows = round_up(std::max<int64_t>(size * 4, 8192 / (pitch * sizeof(T))), dsp::kTileRows);
    patches = Buffer<T>(threads * (patch_rows + size - 1) * pitch);
    std::fill_n(patches.data(), patches.size(), T{0});
  }

  void run(const T* in, T* out, Range rows, int thread) const {
    const int64_t before = size / 2;
    const int64_t after = size - 1 - before;
    const Range inner{std::max(rows.begin, before), std::min(rows.end, height - after)};
    // The edges' short copies must be few beside the inside, and a tile's rows must not all fall in
    // the same few cache sets.
    const int64_t row_bytes = width * sizeof(T);
    if (inner.size() < dsp::kTileRows || width - size < 24 * loops.lanes || row_bytes % 2048 == 0)
      return through_patches(in, out, rows, {0, width}, thread);
    through_patches(in, out, {rows.begin, inner.begin}, {0, width}, thread);
    const dsp::Stencil<T> stencil{weights.data(), size * size, size, width, width};
    const int64_t bands = inner.size() / dsp::kTileRows;
    for (int64_t band = 0; band < bands; ++band) {
      const int64_t top = inner.begin + band * dsp::kTileRows;
      const Range lines{top, band + 1 < bands ? top + dsp::kTileRows : inner.end};
      loops.stencil(stencil, in + (top - before) * width, out + top * width + before, lines.size(),
                    width - size + 1);
      through_patches(in, out, lines, {0, before}, thread);
      through_patches(in, out, lines, {width - after, width}, thread);
    }
    through_patches(in, out, {inner.end, rows.end}, {0, width}, thread);
  }

  void through_patches(const T* in, T* out, Range rows, Range span, int thread) const {
    T* patch = &patches[thread * (patch_rows + size - 1) * pitch];
    const dsp::Stencil<T> stencil{weights.data(), size * size, size, pitch, width};
    for (int64_t next = rows.begin; next < rows.end; next += patch_rows) {
      const int64_t count = std::min(patch_rows, rows.end - next);
      for (int64_t left = span.begin; left < span.end; left += patch_columns) {
        const int64_t columns = std::min(patch_columns, span.end - left);
        for (int64_t row = 0; row < count + size - 1; ++row) {
          const int64_t source = next + row - size / 2;
          const bool inside = source >= 0 && source < height;
          const dsp::Signal<T> line{in + (inside ? source * width : 0), inside ? width : 0};
          line.copy(left - size / 2, columns + size - 1, patch + row * pitch);
        }
        loops.stencil(stencil, patch, out + next * width + left, count, columns);
      }
    }
  }
};

template <class T>
Filter2d<T>::Filter2d(std::span<const T> weights, int64_t size, int64_t height, int64_t width,
                      Execution execution)
    : plan_(nullptr, nullptr) {
  constexpr int64_t kMostSide = int64_t{1} << 30;
  require(size >= 1 && size <= kMostSide && std::ssize(weights) == size * size,
          "filter2d: weights has ", weights.size(), " values; it needs the square of size, ", size,
          ", which must be 1 or more");
  require(std::min(height, width) >= 1 && std::max(height, width) <= kMostSide,
          "filter2d: height is ", height, " and width ", width, "; each must be from 1 to 2^30");
  plan_ = detail::make_opaque<Plan>(weights, size, height, width, execution.resolved());
}

template <class T>
void Filter2d<T>::operator()(std::span<const T> in, std::span<T> out) {
  const Plan& plan = *plan_;
  require(std::ssize(in) == plan.height * plan.width && out.size() == in.size(),
          "filter2d: in has ", in.size(), " values and out ", out.size(), "; each needs ",
          plan.height, "x", plan.width);
  require(!overlap(in, out), "filter2d: in and out overlap");
  parallel(plan.threads, [&](Team team) {
    plan.run(in.data(), out.data(), team.share(plan.height, dsp::kTileRows), team.index);
  });
}

template class Filter2d<float>;
template class Filter2d<double>;

}  // namespace kernels
