#include <cmath>
#include <numbers>

#include "kernels/core/buffer.h"
#include "kernels/core/overlap.h"
#include "kernels/dsp/dsp.h"
#include "kernels/dsp/sums.h"
#include "kernels/fft/planner.h"

namespace kernels {

template <class T>
struct Stft<T>::Plan {
  using Complex = std::complex<T>;

  dsp::SumLoops<T> loops;
  Buffer<T> window;
  int64_t hop;
  int threads;
  double frame_nanoseconds;
  fft::StagePointer<T> transform;
  /// Frames that are windowed and transformed together.
  int64_t group;
  /// A thread's scratch has its frames, and then the transform's two parts.
  int64_t frames_size, scratch_size;
  Buffer<Complex> scratch;

  Plan(std::span<const T> weights, int64_t step, Execution execution)
      : loops(dsp::sum_loops<T>(execution.isa)),
        window(std::ssize(weights)),
        hop(step),
        threads(execution.threads) {
    require(!weights.empty(), "stft: window is empty");
    require(hop >= 1, "stft: hop is ", hop, "; it must be 1 or more");
    std::ranges::copy(weights, window.data());
    // Enough frames to fill the lanes of a transform that takes a frame in each, if they are short.
    const int64_t wanted = window.size() <= 1024 ? 32 : 1;
    fft::Planner<T> planner(execution.isa, 1);
    const fft::Offer<T> offer = planner.real_rows(window.size(), false, wanted);
    frame_nanoseconds = offer.cycles / fft::kCyclesPerNanosecond;
    transform = offer.build();
    group = round_up(ceil_div(512, window.size()), transform->grain);
    frames_size = fft::whole_lines(ceil_div(group * window.size(), 2));
    scratch_size = frames_size + fft::whole_lines(transform->shared_size) +
                   fft::whole_lines(transform->own_size);
    scratch = Buffer<Complex>(scratch_size * threads);
  }

  void run(const T* in, Complex* out, Range frames, bool far, int thread) const {
    const int64_t length = window.size();
    const int64_t bins = length / 2 + 1;
    Complex* mine = &scratch[thread * scratch_size];
    Complex* shared = mine + frames_size;
    for (int64_t first = frames.begin; first < frames.end; first += group) {
      const int64_t count = std::min(group, frames.end - first);
      for (int64_t frame = 0; frame < count; ++frame)
        loops.multiply(in + (first + frame) * hop, window.data(),
                       fft::as_real(mine) + frame * length, length);
      if (far) {
        // The samples that the next frames add, which would otherwise queue behind the results.
        const int64_t end = (first + 2 * count - 1) * hop + length;
        for (int64_t at = end - count * std::min(hop, length); at < end; at += 64 / sizeof(T))
          __builtin_prefetch(in + at, 0, 2);
      }
      const Complex* next = out + (first + count) * bins;
      fft::Lookahead ahead =
          fft::lookahead(next, next, count * bins * sizeof(Complex), count * transform->work);
      transform->run(
          fft::as_real(mine), fft::as_real(out + first * bins), count,
          {{}, shared, shared + fft::whole_lines(transform->shared_size), far ? &ahead : nullptr});
    }
  }
};

template <class T>
Stft<T>::Stft(std::span<const T> window, int64_t hop, Execution execution)
    : plan_(detail::make_opaque<Plan>(window, hop, execution.resolved())) {}

template <class T>
int64_t Stft<T>::frames(int64_t samples) const {
  const int64_t length = plan_->window.size();
  require(samples >= length, "stft: the window of ", length,
          " samples is longer than the signal of ", samples);
  return (samples - length) / plan_->hop + 1;
}

template <class T>
int64_t Stft<T>::bins() const {
  return plan_->window.size() / 2 + 1;
}

template <class T>
void Stft<T>::operator()(std::span<const T> in, std::span<std::complex<T>> out) {
  const int64_t count = frames(std::ssize(in));
  require(std::ssize(out) == count * bins(), "stft: out has ", out.size(), " values; it needs ",
          count, " frames of ", bins(), " bins");
  require(!overlap(in, out), "stft: in and out overlap");
  const int threads = threads_for(count * plan_->frame_nanoseconds, plan_->threads);
  const bool far = std::ssize(std::as_bytes(out)) > caches().l2;
  parallel(std::min<int64_t>(threads, count), [&](Team team) {
    plan_->run(in.data(), out.data(), team.share(count), far, team.index);
  });
}

template <class T>
std::vector<T> hann_window(int64_t length) {
  require(length >= 1, "hann_window: length is ", length, "; it must be 1 or more");
  std::vector<T> window(length);
  for (int64_t i = 0; i < length; ++i) {
    const long double sine = std::sin(std::numbers::pi_v<long double> * i / length);
    window[i] = static_cast<T>(sine * sine);
  }
  return window;
}

template class Stft<float>;
template class Stft<double>;
template std::vector<float> hann_window(int64_t);
template std::vector<double> hann_window(int64_t);

}  // namespace kernels
