// fftconv and stft composed of FFTW's real transforms, with blocks and frames shared among threads.
#include "benchmarks/workloads/dsp.h"

#include <omp.h>

#include <bit>

#include "benchmarks/backends/fftw/fftw.h"

namespace bench {
namespace {

using Kind = FftCase::Kind;

/// A thread's aligned arrays.
template <class T>
struct Desk {
  std::shared_ptr<T[]> samples, spectrum;
};

template <class T>
std::vector<Desk<T>> desks(const Request& request, int64_t samples, int64_t bins) {
  std::vector<Desk<T>> result(request.settings().threads);
  for (Desk<T>& desk : result) desk = {fftw_array<T>(samples), fftw_array<T>(2 * bins)};
  return result;
}

/// Calls `body(task, desk)` for each task, on all threads if they have some thousands of points.
template <class T, class Body>
void share_tasks(const std::vector<Desk<T>>& all, int64_t tasks, int64_t points, const Body& body) {
  if (all.size() > 1 && tasks > 1 && tasks * points >= 4096) {
#pragma omp parallel for num_threads(all.size())
    for (int64_t task = 0; task < tasks; ++task) body(task, all[omp_get_thread_num()]);
  } else {
    for (int64_t task = 0; task < tasks; ++task) body(task, all[0]);
  }
}

/// Overlap-save, or one transform if it holds the whole result: the length of least n log n work.
std::pair<int64_t, int64_t> length_and_overlap(const FirCase& c, int threads) {
  std::pair<int64_t, int64_t> best;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t power = 16; power < 16 * (c.outputs + 1); power *= 2) {
    for (const int64_t length : {power, power / 4 * 5, power / 2 * 3}) {
      if (length <= c.taps) continue;
      const int64_t overlap = length >= c.outputs ? 0 : c.taps - 1;
      const int64_t blocks = (c.outputs - 1) / (length - overlap) + 1;
      const int64_t rounds = blocks * length >= 4096 ? (blocks - 1) / threads + 1 : blocks;
      // Powers of two are FFTW's best, and it slows once a block leaves the second-level cache.
      const double rate = (length == power ? 1 : 1.15) * (length > 1 << 15 ? 1.3 : 1);
      const double cost = rounds * (length * std::log2(length) * rate + 1000);
      if (cost >= least) continue;
      least = cost;
      best = {length, overlap};
    }
  }
  return best;
}

template <class T>
void multiply_spectra(T* __restrict x, const T* by, int64_t bins) {
  for (int64_t k = 0; k < 2 * bins; k += 2) {
    const T real = x[k] * by[k] - x[k + 1] * by[k + 1];
    x[k + 1] = x[k] * by[k + 1] + x[k + 1] * by[k];
    x[k] = real;
  }
}

const Operation kFftconv(
    "fftconv", for_real([]<class T>(const Request& request, T) -> Prepared {
      const FirCase c(request);
      const auto sizes = length_and_overlap(c, request.settings().threads);
      const int64_t length = sizes.first;
      const int64_t overlap = sizes.second;
      const int64_t bins = length / 2 + 1;
      const auto& fftw = request.module<FftwModule>();
      const FftwPlan forward =
          fftw.plan<T>({.shape = {length}, .kind = Kind::r2c, .preserve_input = false});
      const FftwPlan backward =
          fftw.plan<T>({.shape = {length}, .kind = Kind::c2r, .preserve_input = false});
      const auto all = desks<T>(request, length, bins);
      const auto response = fftw_array<T>(2 * bins);
      for (int64_t i = 0; i < c.taps; ++i) all[0].samples[i] = request.buffers.in<T>(1)[i] / length;
      forward.run(all[0].samples.get(), response.get());

      const auto run = [=](const Buffers& b) {
        const int64_t hop = length - overlap;
        share_tasks(
            all, (c.outputs - 1) / hop + 1, length, [&](int64_t block, const Desk<T>& desk) {
              const int64_t start = block * hop - overlap;
              const int64_t first = std::max<int64_t>(start, 0);
              T* samples = desk.samples.get();
              T* next = std::fill_n(samples, first - start, T{0});
              next =
                  std::copy(b.in<T>(0) + first, b.in<T>(0) + std::min(start + length, c.n), next);
              std::fill(next, samples + length, T{0});
              forward.run(samples, desk.spectrum.get());
              multiply_spectra(desk.spectrum.get(), response.get(), bins);
              backward.run(desk.spectrum.get(), samples);
              std::copy_n(samples + overlap, std::min(hop, c.outputs - block * hop),
                          b.out<T>() + block * hop);
            });
      };
      return {.run = run,
              .kernel = "overlap-save " + std::to_string(length) + ", " + backward.rigor};
    }));

const Operation kStft(
    "stft", for_real([]<class T>(const Request& request, T) -> Prepared {
      const StftCase c(request);
      // Short frames go to FFTW several at a time. Rows of window/2 + 1 bins are not all aligned as
      // its vector code needs, so it writes to an array of its own.
      const int64_t group = std::clamp<int64_t>(1024 / c.window, 1, c.frames);
      const FftwPlan plan = request.module<FftwModule>().plan<T>(
          {.shape = {c.window}, .batch = group, .kind = Kind::r2c, .preserve_input = false});
      const auto all = desks<T>(request, group * c.window, group * c.bins);
      const auto run = [=, window = c.hann<T>()](const Buffers& b) {
        share_tasks(all, (c.frames - 1) / group + 1, group * c.window,
                    [&](int64_t task, const Desk<T>& desk) {
                      const int64_t first = std::min(task * group, c.frames - group);
                      for (int64_t frame = 0; frame < group; ++frame) {
                        const T* x = b.in<T>(0) + (first + frame) * c.hop;
                        std::transform(window.begin(), window.end(), x,
                                       &desk.samples[frame * c.window], std::multiplies());
                      }
                      plan.run(desk.samples.get(), desk.spectrum.get());
                      const int64_t repeated = 2 * (task * group - first) * c.bins;
                      std::copy_n(&desk.spectrum[repeated], 2 * group * c.bins - repeated,
                                  b.out<T>() + 2 * task * group * c.bins);
                    });
      };
      return {.run = run, .kernel = plan.rigor};
    }));

}  // namespace
}  // namespace bench
