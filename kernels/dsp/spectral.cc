#include "kernels/dsp/spectral.h"

namespace kernels::dsp {
namespace {

/// Transforms both ways, `products` products of spectra, and a copy of the samples.
template <class T>
double round_trip_cycles(fft::Planner<T>& planner, int64_t length, int64_t products) {
  const double vectors = length / 2.0 / planner.widest().lanes;
  // Input, output, working arrays and twiddles are about six arrays of the length.
  const double memory = fft::memory_cycles((6.0 + 2 * products) * length * sizeof(T));
  return 2 * planner.real_rows(length, false, 1).cycles +
         (products + 1) * (vectors * (1.5 + memory) + fft::kCallCycles);
}

/// Even smooth lengths from `least` to the next power of two.
std::vector<int64_t> even_lengths(int64_t least) {
  std::vector<int64_t> lengths = fft::smooth_lengths(ceil_div(least, 2));
  for (int64_t& length : lengths) length *= 2;
  return lengths;
}

}  // namespace

template <class T>
Spectra<T>::Spectra(fft::Planner<T>& planner, int64_t length)
    : loops_(planner.widest()),
      length_(length),
      forward_(planner.real_rows(length, false, 1).build()),
      backward_(planner.real_rows(length, true, 1).build()),
      shared_size_(fft::whole_lines(std::max(forward_->shared_size, backward_->shared_size))),
      desk_(2 * pitch() + shared_size_ +
            fft::whole_lines(std::max(forward_->own_size, backward_->own_size))) {}

template <class T>
auto Spectra<T>::desk() const -> Desk {
  Complex* first = desk_.data();
  Complex* shared = first + 2 * pitch();
  return {fft::as_real(first), first + pitch(), {{}, shared, shared + shared_size_}};
}

template <class T>
auto Spectra<T>::responses(std::span<const T> taps, int64_t piece) const -> Buffer<Complex> {
  const int64_t pieces = ceil_div(std::ssize(taps), piece);
  Buffer<Complex> result(pieces * pitch());
  const Desk mine = desk();
  for (int64_t index = 0; index < pieces; ++index) {
    const Signal<T> part{&taps[index * piece], std::min(piece, std::ssize(taps) - index * piece)};
    Complex* response = &result[index * pitch()];
    forward(part.window(0, length_, mine.samples), response, mine);
    for (int64_t k = 0; k < bins(); ++k) response[k] /= static_cast<T>(length_);
  }
  return result;
}

template <class T>
Sizing Partitioned<T>::best_size(fft::Planner<T>& planner, int64_t taps, int64_t block) {
  Sizing best;
  if (block >= taps) return best;
  for (const int64_t length : even_lengths(2 * block)) {
    const double cycles = round_trip_cycles(planner, length, ceil_div(taps, block));
    if (cycles < best.cycles) best = {length, cycles};
  }
  return best;
}

template <class T>
Partitioned<T>::Partitioned(fft::Planner<T>& planner, std::span<const T> taps, int64_t length,
                            int64_t block)
    : spectra_(planner, length),
      block_(block),
      pieces_(ceil_div(std::ssize(taps), block)),
      responses_(spectra_.responses(taps, block)),
      ring_(responses_.size()),
      older_(spectra_.pitch()),
      window_(length) {
  reset();
}

template <class T>
void Partitioned<T>::reset() {
  std::fill_n(fft::as_real(ring_.data()), 2 * ring_.size(), T{0});
  std::fill_n(window_.data(), window_.size(), T{0});
  newest_ = filled_ = 0;
}

template <class T>
void Partitioned<T>::run(std::span<const T> in, T* out) {
  const auto desk = spectra_.desk();
  const int64_t pitch = spectra_.pitch();
  T* present = &window_[block_];
  while (!in.empty()) {
    if (filled_ == 0) {
      for (int64_t piece = 1, slot = newest_; piece < pieces_; ++piece) {
        slot = (slot == 0 ? pieces_ : slot) - 1;
        spectra_.multiply(&ring_[slot * pitch], &responses_[piece * pitch],
                          piece > 1 ? older_.data() : nullptr, older_.data());
      }
    }
    const int64_t count = std::min(std::ssize(in), block_ - filled_);
    std::copy_n(in.data(), count, present + filled_);
    // Samples that are yet to come reach no output that is taken now, but their rounding would.
    std::fill(present + filled_ + count, present + block_, T{0});
    spectra_.forward(window_.data(), &ring_[newest_ * pitch], desk);
    spectra_.multiply(&ring_[newest_ * pitch], responses_.data(), older_.data(), desk.spectrum);
    spectra_.backward(desk);
    out = std::copy_n(desk.samples + block_ + filled_, count, out);
    in = in.subspan(count);
    filled_ += count;
    if (filled_ < block_) continue;
    std::copy_n(present, block_, window_.data());
    newest_ = newest_ + 1 == pieces_ ? 0 : newest_ + 1;
    filled_ = 0;
  }
}

template class Spectra<float>;
template class Spectra<double>;
template class Partitioned<float>;
template class Partitioned<double>;

}  // namespace kernels::dsp
