// Real transforms of contiguous rows, on complex ones.
#include "kernels/fft/planner.h"
#include "kernels/fft/roots.h"

namespace kernels::fft {
namespace {

/// An even length: adjacent samples are the parts of a complex row half as long.
template <class T>
class Folded final : public Stage<T> {
 public:
  using Complex = std::complex<T>;

  Folded(const Loops<T>& loops, int64_t length, bool inverse, StagePointer<T> inner)
      : loops_(loops),
        half_(length / 2),
        inverse_(inverse),
        inner_(std::move(inner)),
        kept_(inverse || inner_->grain > 1 ? whole_lines(inner_->grain * half_) : 0),
        factors_(half_ / 2) {
    const Roots<T> roots(length, inverse);
    const T scale = inverse ? 1 : -0.5;
    for (int64_t k = 1; k <= half_ / 2; ++k) {
      const Complex root = roots(k);
      factors_[k - 1] = {-scale * root.imag(), scale * root.real()};
    }
    // Rows of half + 1 bins are seldom aligned, so the passes work in scratch while it is near.
    if (kept_ == 0 && half_ * static_cast<int64_t>(sizeof(Complex)) <= caches().l2 / 8)
      kept_ = whole_lines(half_);
    this->shared_size = kept_ + inner_->shared_size;
    this->own_size = inner_->own_size;
    this->grain = inner_->grain;
    this->work = inner_->work;
    this->name = "half(" + inner_->name + ")";
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    const int64_t bins = half_ + 1;
    Range mine = crew.team.share(half_ / 2, 8);
    mine = {mine.begin + 1, mine.end + 1};
    for (int64_t first = 0; first < count; first += this->grain) {
      const int64_t rows = std::min(this->grain, count - first);
      if (inverse_) {
        for (int64_t row = 0; row < rows; ++row) {
          const Complex* from = as_complex(in) + (first + row) * bins;
          Complex* to = crew.shared + row * half_;
          loops_.fold(from, to, half_, mine, factors_.data(), 1);
          if (crew.team.index > 0) continue;
          to[0] = {from[0].real() + from[half_].real(), from[0].real() - from[half_].real()};
        }
        crew.team.barrier();
        inner_->run(as_real(crew.shared), out + first * 2 * half_, rows, crew.beyond(kept_));
      } else {
        Complex* halves = kept_ > 0 ? crew.shared : as_complex(out) + first * bins;
        inner_->run(in + first * 2 * half_, as_real(halves), rows, crew.beyond(kept_));
        for (int64_t row = 0; row < rows; ++row) {
          const Complex* from = halves + row * half_;
          Complex* to = as_complex(out) + (first + row) * bins;
          loops_.fold(from, to, half_, mine, factors_.data(), 0.5);
          if (crew.team.index > 0) continue;
          const Complex sums = from[0];
          to[0] = sums.real() + sums.imag();
          to[half_] = sums.real() - sums.imag();
        }
        crew.team.barrier();
      }
    }
  }

 private:
  const Loops<T>& loops_;
  int64_t half_;
  bool inverse_;
  StagePointer<T> inner_;
  int64_t kept_;
  Buffer<Complex> factors_;
};

/// An odd length, as a complex transform of which half the bins are wanted or given. Rows are never
/// paired into one complex row, which would let one's NaN or rounding error into the other.
template <class T>
class Widened final : public Stage<T> {
 public:
  using Complex = std::complex<T>;

  Widened(const Loops<T>& loops, int64_t length, bool inverse, StagePointer<T> inner)
      : loops_(loops),
        length_(length),
        inverse_(inverse),
        inner_(std::move(inner)),
        kept_(whole_lines(inner_->grain * length)) {
    this->shared_size = 2 * kept_ + inner_->shared_size;
    this->own_size = inner_->own_size;
    this->grain = inner_->grain;
    this->work = inner_->work;
    this->name = "widened(" + inner_->name + ")";
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    const int64_t bins = length_ / 2 + 1;
    Complex* source = crew.shared;
    Complex* result = source + kept_;
    const Range my_bins = crew.team.share(bins);
    for (int64_t first = 0; first < count; first += this->grain) {
      const int64_t rows = std::min(this->grain, count - first);
      const auto [begin, end] = crew.team.share(rows * length_);
      const auto copy_bins = [&](const Complex* from, Complex* to) {
        std::copy_n(from + my_bins.begin, my_bins.size(), to + my_bins.begin);
      };
      if (inverse_) {
        // The signal is twice the real part of the lower bins' sum, with the first halved.
        const Range zeros = crew.team.share(length_ - bins);
        for (int64_t row = 0; row < rows; ++row) {
          Complex* to = source + row * length_;
          copy_bins(as_complex(in) + (first + row) * bins, to);
          std::fill_n(as_real(to + bins + zeros.begin), 2 * zeros.size(), T{0});
          if (my_bins.begin == 0 && my_bins.end > 0) to[0] = to[0].real() / 2;
        }
      } else {
        loops_.zip(in + first * length_ + begin, nullptr, source + begin, end - begin);
      }
      crew.team.barrier();
      inner_->run(as_real(source), as_real(result), rows, crew.beyond(2 * kept_));
      if (inverse_) {
        loops_.unzip(result + begin, 2, out + first * length_ + begin, nullptr, end - begin);
      } else {
        for (int64_t row = 0; row < rows; ++row)
          copy_bins(result + row * length_, as_complex(out) + (first + row) * bins);
      }
      crew.team.barrier();
    }
  }

 private:
  const Loops<T>& loops_;
  int64_t length_;
  bool inverse_;
  StagePointer<T> inner_;
  int64_t kept_;
};

}  // namespace

template <class T>
Offer<T> Planner<T>::real_rows(int64_t length, bool inverse, int64_t count) {
  Offer<T> best;
  offer_dense(best, length, inverse ? FftKind::real_inverse : FftKind::real_forward);
  const double sweep = 1.5 + memory_cycles(2.0 * length * sizeof(T));
  if (length % 2 == 0) {
    const Offer<T> inner = complex_rows({length / 2, inverse, count});
    // The widest vector that a quarter of the row fills.
    const Loops<T>* loops = widths_.back();
    for (const Loops<T>* each : widths_) {
      if (each->lanes <= length / 4 && each->lanes > loops->lanes) loops = each;
    }
    const int64_t steps = length / 4 < loops->lanes ? length : ceil_div(length / 4, loops->lanes);
    best.consider(inner.cycles + 3 * sweep * steps + kCallCycles, [=] {
      return std::make_unique<Folded<T>>(*loops, length, inverse, inner.build());
    });
    return best;
  }
  const Loops<T>& loops = widest();
  const int64_t bins = length / 2 + 1;
  const Offer<T> inner =
      complex_rows({length, inverse, count, inverse ? bins : length, inverse ? length : bins});
  best.consider(inner.cycles + 1.5 * sweep * length / loops.lanes + kCallCycles, [=, &loops] {
    return std::make_unique<Widened<T>>(loops, length, inverse, inner.build());
  });
  offer_paired(best, length, inverse);
  return best;
}

template Offer<float> Planner<float>::real_rows(int64_t, bool, int64_t);
template Offer<double> Planner<double>::real_rows(int64_t, bool, int64_t);

}  // namespace kernels::fft
