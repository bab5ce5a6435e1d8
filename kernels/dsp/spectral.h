// Partitioned convolution, on the FFT's stages.
#pragma once

#include <span>

#include "kernels/core/buffer.h"
#include "kernels/dsp/history.h"
#include "kernels/fft/planner.h"

namespace kernels::dsp {

/// Real transforms of one length, both ways, with their working arrays.
template <class T>
class Spectra {
 public:
  using Complex = std::complex<T>;

  struct Desk {
    T* samples;
    Complex* spectrum;
    fft::Crew<T> crew;
  };

  Spectra(fft::Planner<T>& planner, int64_t length);

  int64_t length() const { return length_; }
  int64_t bins() const { return length_ / 2 + 1; }
  /// The distance between spectra that are kept together.
  int64_t pitch() const { return fft::whole_lines(bins()); }

  Desk desk() const;

  void forward(const T* samples, Complex* spectrum, const Desk& desk) const {
    forward_->run(samples, fft::as_real(spectrum), 1, desk.crew);
  }

  /// From the desk's spectrum to its samples.
  void backward(const Desk& desk) const {
    backward_->run(fft::as_real(desk.spectrum), desk.samples, 1, desk.crew);
  }

  /// out = a · b + addend, where `addend` may be null.
  void multiply(const Complex* a, const Complex* b, const Complex* addend, Complex* out) const {
    loops_.multiply(a, b, addend, out, bins());
  }

  /// The spectra of `taps` cut into pieces of `piece`, scaled for the round trip.
  Buffer<Complex> responses(std::span<const T> taps, int64_t piece) const;

 private:
  const fft::Loops<T>& loops_;
  int64_t length_;
  fft::StagePointer<T> forward_, backward_;
  int64_t shared_size_;
  Buffer<Complex> desk_;
};

/// A transform length, and the cycles that a call would take with it.
struct Sizing {
  int64_t length = 0;
  double cycles = fft::kImpossible;
};

/// For blocks shorter than the filter: the taps are cut into pieces a block long, and each piece
/// meets the spectrum of an earlier block. A call that ends within a block transforms what there
/// is.
template <class T>
class Partitioned {
 public:
  static Sizing best_size(fft::Planner<T>& planner, int64_t taps, int64_t block);

  Partitioned(fft::Planner<T>& planner, std::span<const T> taps, int64_t length, int64_t block);

  void run(std::span<const T> in, T* out);
  void reset();
  int64_t length() const { return spectra_.length(); }

 private:
  Spectra<T> spectra_;
  int64_t block_, pieces_;
  /// The pieces' spectra, the last blocks' in a ring, and the sum over all but the newest.
  Buffer<std::complex<T>> responses_, ring_, older_;
  /// The block before, and the present one so far.
  Buffer<T> window_;
  int64_t newest_ = 0, filled_ = 0;
};

}  // namespace kernels::dsp
