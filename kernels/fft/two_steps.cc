// A row of n = height × width points as a matrix: transforms down its columns, twiddles and a
// transpose, then transforms down the columns again. The output array holds the matrix between.
#include "kernels/fft/columns.h"
#include "kernels/fft/planner.h"
#include "kernels/fft/roots.h"

namespace kernels::fft {
namespace {

/// [column vector][radix − 1][lane], as Turn wants them.
template <class T>
Buffer<std::complex<T>> turn_twiddles(int lanes, int radix, int64_t width, bool inverse) {
  const Roots<T> roots(radix * width, inverse);
  Buffer<std::complex<T>> table(round_up(width, lanes) * (radix - 1));
  std::complex<T>* next = table.data();
  for (int64_t left = 0; left < width; left += lanes) {
    for (int k = 1; k < radix; ++k) {
      for (int lane = 0; lane < lanes; ++lane)
        *next++ = roots(k * (std::min(left, width - lanes) + lane));
    }
  }
  return table;
}

/// Both steps in registers.
template <class T>
class Whole final : public Stage<T> {
 public:
  Whole(int lanes, typename Loops<T>::Whole loop, bool inverse)
      : loop_(loop.run),
        values_(2 * loop.radix * loop.columns),
        twiddles_(turn_twiddles<T>(lanes, loop.radix, loop.columns, inverse)),
        turn_{loop.columns, inverse, twiddles_.data()} {
    this->name = "registers " + std::to_string(loop.radix) + "*" + std::to_string(loop.columns);
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    if (crew.team.size == 1) return loop_(turn_, as_complex(in), as_complex(out), count);
    const Range mine = crew.team.share(count);
    const int64_t skipped = mine.begin * values_;
    loop_(turn_, as_complex(in + skipped), as_complex(out + skipped), mine.size());
    crew.team.barrier();
  }

 private:
  typename Loops<T>::WholeLoop loop_;
  int64_t values_;
  Buffer<std::complex<T>> twiddles_;
  Turn<T> turn_;
};

/// The second step, after a first that a derived class supplies.
template <class T, class Derived>
class TwoSteps : public Stage<T> {
 public:
  using Complex = std::complex<T>;

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    const int64_t length = height_ * width_;
    for (int64_t row = 0; row < count; ++row) {
      Complex* matrix = as_complex(out) + row * length;
      static_cast<const Derived*>(this)->first_step(as_complex(in) + row * length, matrix, crew);
      crew.team.barrier();
      strips_.for_each(crew.team, matrix, matrix, far_, second_.work(),
                       [&](Range vectors, Strip<T> from, Strip<T> to, Lookahead* ahead) {
                         second_.run(from, to, vectors.size(), crew.own, far_ ? ahead : crew.ahead);
                       });
    }
    crew.team.barrier();
  }

 private:
  friend Derived;

  TwoSteps(const Loops<T>& loops, int64_t height, const ColumnRecipe& second, bool inverse,
           int team)
      : loops_(loops),
        height_(height),
        width_(second.length),
        far_(height * width_ * static_cast<int64_t>(sizeof(Complex)) > caches().l2 * 0.5),
        second_(loops, second, inverse),
        strips_(loops, width_, height, team) {
    this->own_size = second_.scratch_size(strips_.most_vectors());
    this->work = second_.work() * ceil_div(height, loops.lanes);
    this->name = " then " + second_.name();
  }

  const Loops<T>& loops_;
  int64_t height_, width_;
  bool far_;
  Columns<T> second_;
  Strips<T> strips_;
};

/// The first step is one butterfly, fused with its twiddles and transpose.
template <class T>
class Turned final : public TwoSteps<T, Turned<T>> {
 public:
  Turned(const Loops<T>& loops, int radix, const ColumnRecipe& second, bool inverse, int team)
      : TwoSteps<T, Turned>(loops, radix, second, inverse, team),
        vectors_(ceil_div(second.length, loops.lanes)),
        twiddles_(turn_twiddles<T>(loops.lanes, radix, second.length, inverse)),
        turn_{second.length, inverse, twiddles_.data()} {
    this->work += radix * vectors_;
    this->name.insert(0, "turn " + std::to_string(radix));
  }

  void first_step(const std::complex<T>* in, std::complex<T>* out, const Crew<T>& crew) const {
    // The last two vectors may overlap, so one thread has both.
    Range mine = crew.team.share(vectors_ - 1);
    if (crew.team.index == crew.team.size - 1) ++mine.end;
    this->loops_.turn[this->height_](turn_, in, out, mine, crew.ahead);
  }

 private:
  int64_t vectors_;
  Buffer<std::complex<T>> twiddles_;
  Turn<T> turn_;
};

/// The first step is a transform of any length, a strip at a time. A twiddle is the product of one
/// for the vector and one for the lane, so that their tables are far smaller than the data.
template <class T>
class Blocked final : public TwoSteps<T, Blocked<T>> {
 public:
  using Complex = std::complex<T>;

  Blocked(const Loops<T>& loops, const ColumnRecipe& first, const ColumnRecipe& second,
          bool inverse, int team)
      : TwoSteps<T, Blocked>(loops, first.length, second, inverse, team),
        first_(loops, first, inverse),
        strips_(loops, first.length, second.length, team),
        result_size_(whole_lines(first.length * (strips_.most_vectors() | 1) * loops.lanes)),
        fine_(first.length * loops.lanes),
        coarse_(first.length * ceil_div(second.length, loops.lanes)) {
    const int64_t height = first.length;
    const int64_t width = second.length;
    const Roots<T> roots(height * width, inverse);
    for (int64_t i = 0; i < fine_.size(); ++i)
      fine_[i] = roots(i / loops.lanes * (i % loops.lanes));
    Complex* next = coarse_.data();
    for (int64_t left = 0; left < width; left += loops.lanes) {
      for (int64_t k = 0; k < height; ++k) *next++ = roots(k * std::min(left, width - loops.lanes));
    }
    this->own_size =
        std::max(this->own_size, result_size_ + first_.scratch_size(strips_.most_vectors()));
    this->work += (first_.work() + height) * ceil_div(width, loops.lanes);
    this->name.insert(0, first_.name());
  }

  void first_step(const Complex* in, Complex* out, const Crew<T>& crew) const {
    const int64_t lanes = this->loops_.lanes;
    const int64_t height = this->height_;
    const auto strip = [&](Range vectors, Strip<T> from, Strip<T> /*to*/, Lookahead* ahead) {
      if (!this->far_) ahead = crew.ahead;
      // An odd pitch spreads a column of vectors over all cache sets.
      const int64_t pitch = (vectors.size() | 1) * lanes;
      first_.run(from, dense_strip(crew.own, pitch), vectors.size(), crew.own + result_size_,
                 ahead);
      for (int64_t vector = vectors.begin; vector < vectors.end; ++vector) {
        const int64_t column = std::min(vector * lanes, this->width_ - lanes);
        this->loops_.twiddle_transpose(crew.own + (vector - vectors.begin) * lanes, pitch,
                                       out + column * height, height, fine_.data(),
                                       coarse_.data() + vector * height, ahead);
      }
    };
    strips_.for_each(crew.team, in, out, this->far_, first_.work() + height, strip);
  }

 private:
  Columns<T> first_;
  Strips<T> strips_;
  int64_t result_size_;
  Buffer<Complex> fine_, coarse_;
};

}  // namespace

template <class T>
void Planner<T>::offer_two_steps(Offer<T>& best, const Loops<T>& loops, int64_t length,
                                 bool inverse) {
  const int lanes = loops.lanes;
  const double transpose = 0.4 * std::log2(lanes);
  for (const auto whole : loops.whole) {
    if (whole.run == nullptr || whole.radix * whole.columns != length) continue;
    best.consider((0.4 * std::log2(length) + kTwiddleCycles + transpose) * length / lanes,
                  [=] { return std::make_unique<Whole<T>>(lanes, whole, inverse); });
  }
  const double bytes = length * sizeof(std::complex<T>);
  const auto split = [&](int64_t height, int64_t width) {
    const ColumnRecipe second = columns_.plan(loops, width);
    const double first_vectors = height * ceil_div(width, lanes);
    const double second_vectors = width * ceil_div(height, lanes);
    // Each step reads and writes the whole array; ragged rows straddle cache lines as they do.
    const double traffic = memory_cycles(2 * bytes);
    const auto ragged = [&](int64_t side) { return side % lanes == 0 ? 0 : 0.6 + traffic / 4; };
    const double common = second.cycles * ceil_div(height, lanes) + 4 * kCallCycles +
                          second_vectors * (traffic + 2 * ragged(height)) +
                          first_vectors * (traffic + ragged(width) + transpose + kTwiddleCycles);
    if (height <= kMaxRadix && loops.turn[height] != nullptr &&
        (team_ == 1 || height >= team_ * lanes)) {
      // Its twiddles are as many as the data.
      const double table = memory_cycles(4 * bytes) / 2;
      best.consider(common + first_vectors * (butterfly_cycles(height) + table),
                    [=, &loops, team = team_] {
                      return std::make_unique<Turned<T>>(loops, height, second, inverse, team);
                    });
    }
    const ColumnRecipe first = columns_.plan(loops, height);
    // The squarest matrix has the smallest strips, which matters once they come from far.
    const double skew = (2 * bytes >= caches().l2 ? 1 : 0.05) *
                        std::abs(std::log2(static_cast<double>(height) / width));
    best.consider(common + first.cycles * ceil_div(width, lanes) + 4 * kCallCycles +
                      first_vectors * (1.5 + skew),
                  [=, &loops, team = team_] {
                    return std::make_unique<Blocked<T>>(loops, first, second, inverse, team);
                  });
  };
  for (int64_t side = std::max(lanes, 2); side * side <= length; ++side) {
    if (length % side != 0) continue;
    split(side, length / side);
    if (side * side < length) split(length / side, side);
  }
}

template void Planner<float>::offer_two_steps(Offer<float>&, const Loops<float>&, int64_t, bool);
template void Planner<double>::offer_two_steps(Offer<double>&, const Loops<double>&, int64_t, bool);

}  // namespace kernels::fft
