// A real row of odd length as a matrix of height × width. Its left and right halves are the parts
// of a complex matrix, so the first step has half the columns. Only the upper half of the rows that
// result is kept, as the others mirror them, so the second step has half the columns too.
#include "kernels/fft/planner.h"
#include "kernels/fft/roots.h"

namespace kernels::fft {
namespace {

struct PairedLayout {
  int64_t height, width;
  /// The columns of each step, padded to whole vectors.
  int64_t first_pitch, second_pitch;
};

template <class T>
class Paired final : public Stage<T> {
 public:
  using Complex = std::complex<T>;

  Paired(const Loops<T>& loops, const PairedLayout& layout, bool inverse, StagePointer<T> first,
         StagePointer<T> second)
      : loops_(loops),
        height_(layout.height),
        width_(layout.width),
        first_pitch_(layout.first_pitch),
        second_pitch_(layout.second_pitch),
        kept_rows_(height_ / 2 + 1),
        inverse_(inverse),
        first_(std::move(first)),
        second_(std::move(second)),
        first_size_(whole_lines(height_ * first_pitch_)),
        size_(first_size_ + whole_lines(width_ * second_pitch_)),
        factors_(kept_rows_ * 2 * first_pitch_) {
    const Roots<T> roots(height_ * width_, inverse);
    // The right half is the imaginary part; the padding beyond the width is to be zero.
    const Complex left_scale = inverse ? 1 : 0.5;
    const Complex right_scale(0, inverse ? 1 : -0.5);
    Complex* next = factors_.data();
    for (int64_t k = 0; k < kept_rows_; ++k) {
      for (int64_t column = 0; column < 2 * first_pitch_; ++column) {
        const Complex scale = column < first_pitch_ ? left_scale : right_scale;
        *next++ = column < width_ ? scale * roots(k * column) : 0;
      }
    }
    this->shared_size = size_ + std::max(first_->shared_size, second_->shared_size);
    this->own_size =
        std::max({first_->own_size, second_->own_size, 2 * first_pitch_ * loops.lanes});
    this->work = first_->work + second_->work;
    this->name = "paired(" + first_->name + " then " + second_->name + ")";
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    const int64_t length = height_ * width_;
    Complex* first = crew.shared;
    Complex* second = first + first_size_;
    const auto step = [&](const Stage<T>& stage, Complex* matrix) {
      crew.team.barrier();
      stage.run(as_real(matrix), as_real(matrix), 1, crew.beyond(size_));
    };
    for (int64_t row = 0; row < count; ++row) {
      if (inverse_) {
        read_bins(as_complex(in + row * (length + 1)), second, crew.team);
        step(*second_, second);
        turn(first, second, crew);
        step(*first_, first);
        write_samples(first, out + row * length, crew.team);
      } else {
        read_samples(in + row * length, first, crew.team);
        step(*first_, first);
        turn(first, second, crew);
        step(*second_, second);
        write_bins(second, as_complex(out + row * (length + 1)), crew.team);
      }
      crew.team.barrier();
    }
  }

 private:
  void read_samples(const T* in, Complex* first, Team team) const {
    const Range mine = team.share(height_);
    const int64_t right = width_ - first_pitch_;
    for (int64_t row = mine.begin; row < mine.end; ++row) {
      const T* from = in + row * width_;
      Complex* to = first + row * first_pitch_;
      loops_.zip(from, from + first_pitch_, to, right);
      loops_.zip(from + right, nullptr, to + right, first_pitch_ - right);
    }
  }

  void write_samples(const Complex* first, T* out, Team team) const {
    const Range mine = team.share(height_);
    const int64_t right = width_ - first_pitch_;
    for (int64_t row = mine.begin; row < mine.end; ++row) {
      const Complex* from = first + row * first_pitch_;
      T* to = out + row * width_;
      loops_.unzip(from, 1, to, to + first_pitch_, right);
      loops_.unzip(from + right, 1, to + right, nullptr, first_pitch_ - right);
    }
  }

  /// Between the steps' matrices, a vector's worth of rows at a time.
  void turn(Complex* first, Complex* second, const Crew<T>& crew) const {
    const int64_t lanes = loops_.lanes;
    const int64_t pitch = 2 * first_pitch_;
    const Range mine = crew.team.share(second_pitch_, lanes);
    for (int64_t top = mine.begin; top < mine.end; top += lanes) {
      if (inverse_) loops_.transpose(second + top, second_pitch_, crew.own, pitch, width_, lanes);
      for (int64_t k = top; k < top + lanes; ++k) {
        Complex* apart = crew.own + (k - top) * pitch;
        // Padding must not hold whatever was there, which may be NaN or subnormal.
        if (inverse_) std::fill(apart + width_, apart + pitch, Complex());
        if (k < kept_rows_) {
          loops_.separate(first + k * first_pitch_,
                          first + (k == 0 ? 0 : height_ - k) * first_pitch_, apart,
                          &factors_[k * pitch], first_pitch_, inverse_);
        } else if (!inverse_) {
          std::fill_n(as_real(apart), 2 * width_, T{0});
        }
      }
      if (!inverse_) loops_.transpose(crew.own, pitch, second + top, second_pitch_, lanes, width_);
    }
  }

  /// Row q of the second matrix starts at bin q · height. The rows after the middle one are beyond
  /// the last bin, and mirror the gaps between the rows before it.
  void write_bins(const Complex* second, Complex* bins, Team team) const {
    const Range rows = team.share(width_ / 2 + 1);
    for (int64_t q = rows.begin; q < rows.end; ++q)
      std::copy_n(second + q * second_pitch_, kept_rows_, bins + q * height_);
    const auto [begin, end] = team.share(width_ / 2);
    loops_.mirror(second + (width_ - 1 - begin) * second_pitch_ + kept_rows_ - 1, second_pitch_,
                  bins + begin * height_ + kept_rows_, height_, end - begin, kept_rows_ - 1);
    if (rows.begin == 0 && rows.end > 0) bins[0].imag(0);
  }

  void read_bins(const Complex* bins, Complex* second, Team team) const {
    const int64_t half = width_ / 2;
    const Range rows = team.share(width_);
    for (int64_t q = rows.begin; q < rows.end; ++q) {
      Complex* to = second + q * second_pitch_;
      if (q <= half) {
        std::copy_n(bins + q * height_, kept_rows_, to);
      } else {
        loops_.mirror(bins + (width_ - q) * height_, 0, to, 0, 1, kept_rows_);
      }
      if (q == 0) to[0].imag(0);
      std::fill(to + kept_rows_, to + second_pitch_, Complex());
    }
  }

  const Loops<T>& loops_;
  int64_t height_, width_, first_pitch_, second_pitch_, kept_rows_;
  bool inverse_;
  StagePointer<T> first_, second_;
  int64_t first_size_, size_;
  Buffer<Complex> factors_;
};

}  // namespace

template <class T>
void Planner<T>::offer_paired(Offer<T>& best, int64_t length, bool inverse) {
  const Loops<T>& loops = widest();
  const int lanes = loops.lanes;
  const double sweep = 1.5 + memory_cycles(4.0 * length * sizeof(T));
  const auto split = [&](int64_t height, int64_t width) {
    const PairedLayout layout{height, width, round_up(width / 2 + 1, lanes),
                              round_up(height / 2 + 1, lanes)};
    if (layout.first_pitch > width) return;
    const Offer<T> first = first_axis(height, layout.first_pitch, inverse);
    const Offer<T> second = first_axis(width, layout.second_pitch, inverse);
    const int64_t vectors = (height * layout.first_pitch + width * layout.second_pitch) / lanes;
    // Each matrix is swept twice, and every row of either costs a call.
    best.consider(
        first.cycles + second.cycles + 2 * sweep * vectors + (2 * height + width) * kCallCycles / 2,
        [=, &loops] {
          return std::make_unique<Paired<T>>(loops, layout, inverse, first.build(), second.build());
        });
  };
  for (int64_t side = 3; side * side <= length; side += 2) {
    if (length % side != 0) continue;
    split(side, length / side);
    split(length / side, side);
  }
}

template void Planner<float>::offer_paired(Offer<float>&, int64_t, bool);
template void Planner<double>::offer_paired(Offer<double>&, int64_t, bool);

}  // namespace kernels::fft
