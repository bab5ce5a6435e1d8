// Complex transforms of contiguous rows, and those that have no useful factors.
#include "kernels/fft/planner.h"
#include "kernels/fft/roots.h"

namespace kernels::fft {
namespace {

/// A short transform of any kind as a product with its real matrix.
template <class T>
class Dense final : public Stage<T> {
 public:
  Dense(const Loops<T>& loops, int64_t length, FftKind kind)
      : loops_(loops),
        inputs_(input_values(length, kind)),
        outputs_(output_values(length, kind)),
        matrix_(inputs_ * round_up(outputs_, 2 * loops.lanes)) {
    const Roots<T> roots(length, is_inverse(kind));
    std::fill_n(matrix_.data(), matrix_.size(), T{0});
    const int in_parts = kind == FftKind::real_forward ? 1 : 2;
    const int out_parts = kind == FftKind::real_inverse ? 1 : 2;
    for (int64_t row = 0; row < inputs_; ++row) {
      const int64_t j = row / in_parts;
      // A bin also stands for its mirror image, unless it is its own.
      const T weight = out_parts == 1 && j > 0 && 2 * j < length ? 2 : 1;
      for (int64_t column = 0; column < outputs_; ++column) {
        std::complex<T> root = weight * roots(j * (column / out_parts));
        if (row % in_parts == 1) root = {-root.imag(), root.real()};
        matrix_[row * (matrix_.size() / inputs_) + column] =
            column % out_parts == 0 ? root.real() : root.imag();
      }
    }
    this->name = "matrix";
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    const Range mine = crew.team.share(count);
    loops_.dense(in + mine.begin * inputs_, out + mine.begin * outputs_, mine.size(), inputs_,
                 outputs_, matrix_.data());
    crew.team.barrier();
  }

 private:
  const Loops<T>& loops_;
  int64_t inputs_, outputs_;
  Buffer<T> matrix_;
};

/// Each row is one butterfly.
template <class T>
class Short final : public Stage<T> {
 public:
  Short(const Loops<T>& loops, int64_t length, bool inverse)
      : loops_(loops), length_(length), inverse_(inverse) {
    this->grain = loops.lanes;
    this->name = "one butterfly";
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    const Range mine = crew.team.share(count, loops_.lanes);
    const int64_t first = mine.begin * length_;
    loops_.short_rows[length_](as_complex(in) + first, as_complex(out) + first, mine.size(),
                               inverse_);
    crew.team.barrier();
  }

 private:
  const Loops<T>& loops_;
  int64_t length_;
  bool inverse_;
};

/// Bluestein's algorithm on whole rows.
template <class T>
class Chirped final : public Stage<T> {
 public:
  using Complex = std::complex<T>;

  Chirped(const Loops<T>& loops, const RowProblem& problem, int64_t padded, StagePointer<T> forward,
          StagePointer<T> backward)
      : loops_(loops),
        problem_(problem),
        padded_(padded),
        forward_(std::move(forward)),
        backward_(std::move(backward)),
        chirp_(chirp<T>(problem.length, problem.inverse)),
        response_(padded) {
    this->shared_size = 2 * whole_lines(padded) + forward_->shared_size;
    this->own_size = forward_->own_size;
    this->work = 2 * forward_->work;
    this->name = "chirp(" + forward_->name + ")";

    const Buffer<Complex> scratch(this->shared_size + this->own_size);
    std::fill_n(scratch.data(), padded, Complex());
    for (int64_t j = 0; j < problem.outputs; ++j) scratch[j] = std::conj(chirp_[j]);
    for (int64_t j = 1; j < problem.inputs; ++j) scratch[padded - j] = std::conj(chirp_[j]);
    forward_->run(as_real(scratch.data()), as_real(response_.data()), 1,
                  {{}, scratch.data() + whole_lines(padded), scratch.data() + this->shared_size});
    for (int64_t k = 0; k < padded; ++k) response_[k] /= static_cast<T>(padded);
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    Complex* signal = crew.shared;
    Complex* spectrum = signal + whole_lines(padded_);
    const Crew<T> inner = crew.beyond(2 * whole_lines(padded_));
    const auto multiply = [&](const Complex* a, const Complex* b, Complex* to, int64_t size) {
      const auto [begin, end] = crew.team.share(size, 8);
      loops_.multiply(a + begin, b + begin, nullptr, to + begin, end - begin);
      crew.team.barrier();
    };
    for (int64_t row = 0; row < count; ++row) {
      const Range zeros = crew.team.share(padded_ - problem_.inputs);
      std::fill_n(as_real(signal + problem_.inputs + zeros.begin), 2 * zeros.size(), T{0});
      multiply(as_complex(in) + row * problem_.length, chirp_.data(), signal, problem_.inputs);
      forward_->run(as_real(signal), as_real(spectrum), 1, inner);
      multiply(spectrum, response_.data(), spectrum, padded_);
      backward_->run(as_real(spectrum), as_real(signal), 1, inner);
      multiply(signal, chirp_.data(), as_complex(out) + row * problem_.length, problem_.outputs);
    }
  }

 private:
  const Loops<T>& loops_;
  RowProblem problem_;
  int64_t padded_;
  StagePointer<T> forward_, backward_;
  Buffer<Complex> chirp_, response_;
};

}  // namespace

template <class T>
void Planner<T>::offer_dense(Offer<T>& best, int64_t length, FftKind kind) {
  // Beyond this the matrix leaves the first-level cache, and long sums lose accuracy.
  constexpr int64_t kMostValues = 96;
  const int64_t inputs = input_values(length, kind);
  if (inputs > kMostValues) return;
  const Loops<T>& loops = widest();
  const int64_t vectors = ceil_div(output_values(length, kind), 2 * loops.lanes);
  // A load for each product and each input, at two a cycle.
  best.consider(4 + inputs * (vectors + 1) * 0.55,
                [=, &loops] { return std::make_unique<Dense<T>>(loops, length, kind); });
}

template <class T>
Offer<T> Planner<T>::factored_rows(int64_t length, bool inverse, int64_t count) {
  Offer<T> best;
  offer_dense(best, length, inverse ? FftKind::inverse : FftKind::forward);
  for (const Loops<T>* loops : widths_) {
    // Narrow vectors are for short rows, and for those whose other factor is a large prime.
    if (loops == &widest() || length < 1024 || best.cycles == kImpossible)
      offer_two_steps(best, *loops, length, inverse);
    if (length <= kMaxRadix && loops->short_rows[length] != nullptr) {
      const int64_t lanes = loops->lanes;
      const double cycles = length * (butterfly_cycles(static_cast<int>(length)) - 0.8) +
                            0.5 * std::log2(lanes) * round_up(length, lanes);
      best.consider(cycles * ceil_div(count, lanes) / count,
                    [=] { return std::make_unique<Short<T>>(*loops, length, inverse); });
    }
  }
  if (length > 1) offer_across(best, {length}, 1, inverse, count);
  return best;
}

template <class T>
Offer<T> Planner<T>::complex_rows(const RowProblem& problem) {
  Offer<T> best = factored_rows(problem.length, problem.inverse, problem.count);
  const Loops<T>& loops = widest();
  const int64_t least = problem.inputs + problem.outputs - 1;
  // No transform takes less, so with a cheap enough way in hand there is no need to search.
  if (best.cycles < 2 * 0.6 * std::log2(least) * least / loops.lanes) return best;
  for (const int64_t padded : smooth_lengths(least)) {
    const Offer<T> forward = factored_rows(padded, false, 1);
    const double product = 1.5 + memory_cycles(4.0 * padded * sizeof(std::complex<T>));
    best.consider(2 * forward.cycles + 2.5 * product * padded / loops.lanes + 6 * kCallCycles,
                  [=, this, &loops] {
                    return std::make_unique<Chirped<T>>(loops, problem, padded, forward.build(),
                                                        factored_rows(padded, true, 1).build());
                  });
  }
  return best;
}

template void Planner<float>::offer_dense(Offer<float>&, int64_t, FftKind);
template void Planner<double>::offer_dense(Offer<double>&, int64_t, FftKind);
template Offer<float> Planner<float>::complex_rows(const RowProblem&);
template Offer<double> Planner<double>::complex_rows(const RowProblem&);

}  // namespace kernels::fft
