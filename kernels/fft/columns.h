// Transforms down the columns of a matrix, a column in each complex lane. No lane ever meets
// another, so there are no shuffles but those of the complex products.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/buffer.h"
#include "kernels/core/threads.h"
#include "kernels/fft/costs.h"
#include "kernels/fft/loops.h"

namespace kernels::fft {

template <class T>
class Columns {
 public:
  using Complex = std::complex<T>;

  Columns(const Loops<T>& loops, const ColumnRecipe& recipe, bool inverse);

  /// `in` is only read, and may be `out`.
  void run(Strip<T> in, Strip<T> out, int64_t vectors, Complex* scratch, Lookahead* ahead) const;

  /// Complex values of scratch for a strip of `vectors`.
  int64_t scratch_size(int64_t vectors) const;
  /// The vectors that butterflies take, over all passes, for one vector of columns.
  int64_t work() const;
  /// As `16·12`, or `chirp(16·16)`.
  std::string name() const;

 private:
  struct Level {
    int radix;
    /// Butterflies in a block, and so the length of the blocks that it leaves.
    int64_t count;
    typename Loops<T>::PassLoop loop;
    Buffer<Complex> twiddles, roots;
  };
  struct Descent;

  void transform(Strip<T> in, Strip<T> out, int64_t vectors, Complex* scratch, bool inverse,
                 Lookahead* ahead) const;
  void plan_convolution();

  const Loops<T>* loops_;
  int64_t length_, padded_;
  bool inverse_;
  int64_t first_level_values_;
  std::vector<Level> levels_;
  Buffer<Complex> chirp_, response_;
};

/// A matrix's columns cut into strips that stay in cache through all their passes.
template <class T>
class Strips {
 public:
  /// `width` is at least a vector. There are at least `threads` strips if the width allows.
  Strips(const Loops<T>& loops, int64_t height, int64_t width, int threads);

  int64_t count() const { return count_; }
  int64_t most_vectors() const { return ceil_div(vectors_, count_); }

  /// Calls `body(vectors, strip of in, strip of out, lookahead)` for this thread's strips. If the
  /// matrix is `far`, the lookahead fetches the next strip of `in` during `work` vectors a column.
  template <class Body>
  void for_each(Team team, const std::complex<T>* in, std::complex<T>* out, bool far, int64_t work,
                const Body& body) const {
    const Range mine = team.share(count_);
    for (int64_t index = mine.begin; index < mine.end; ++index) {
      const Range vectors = share_of(vectors_, count_, index);
      const int64_t column = std::min(vectors.begin * lanes_, width_ - lanes_);
      const int64_t last = width_ - lanes_ - column;
      Lookahead ahead;
      const bool fetch = far && index + 1 < mine.end;
      if (fetch) {
        const int64_t bytes = sizeof(*in);
        ahead = {.next = reinterpret_cast<const char*>(in + vectors.end * lanes_),
                 .rows = height_,
                 .row_bytes = most_vectors() * lanes_ * bytes,
                 .pitch = width_ * bytes,
                 .rate = ceil_div(height_ * Lookahead::kCost, work * vectors.size())};
      }
      body(vectors, Strip<T>{const_cast<std::complex<T>*>(in) + column, width_, last},
           Strip<T>{out + column, width_, last}, fetch ? &ahead : nullptr);
    }
  }

 private:
  int64_t lanes_, height_, width_, vectors_, count_;
};

/// A strip of scratch memory, padded to whole vectors.
template <class T>
Strip<T> dense_strip(std::complex<T>* data, int64_t pitch) {
  return {data, pitch, pitch};
}

}  // namespace kernels::fft
