#include "benchmarks/workloads/dsp.h"

#include "benchmarks/module/module.h"

namespace bench {
namespace {

/// Calls `body(i)` for i in [0, count), on all threads if that is more than a few microseconds.
template <class Body>
void for_each(int64_t count, double steps_each, const Body& body) {
  if (count > 1 && count * steps_each > 2e4) {
#pragma omp parallel for
    for (int64_t i = 0; i < count; ++i) body(i);
  } else {
    for (int64_t i = 0; i < count; ++i) body(i);
  }
}

template <class T>
struct Section {
  T b0, b1, b2, a1, a2;
  T first = 0, second = 0;

  T step(T in) {
    const T out = b0 * in + first;
    first = b1 * in + second - a1 * out;
    second = b2 * in - a2 * out;
    return out;
  }
};

/// Each sample goes through every section, which lets the sections' recursions overlap.
template <class T>
void sosfilt(Section<T>* __restrict sections, int64_t count, const T* x, T* __restrict y,
             int64_t n) {
  if (count == 1) {
    // A lone section is a local variable, and so stays in registers.
    Section<T> section = *sections;
    for (int64_t i = 0; i < n; ++i) y[i] = section.step(x[i]);
    *sections = section;
    return;
  }
  for (int64_t i = 0; i < n; ++i) {
    T sample = x[i];
    for (Section<T>& section : std::span(sections, count)) sample = section.step(sample);
    y[i] = sample;
  }
}

const Operation kBiquad("biquad", for_real([]<class T>(const Request& request, T) -> Prepared {
                          const BiquadCase c(request);
                          std::vector<Section<T>> rest;
                          for (int64_t i = 0; i < c.channels * c.sections; ++i) {
                            const T* row = request.buffers.in<T>(1) + i % c.sections * 6;
                            rest.push_back({row[0] / row[3], row[1] / row[3], row[2] / row[3],
                                            row[4] / row[3], row[5] / row[3]});
                          }
                          return {.run = [=, state = rest](const Buffers& b) mutable {
                            state = rest;
                            for (int64_t at = 0; at < c.n; at += c.block) {
                              const int64_t count = std::min(c.block, c.n - at);
                              for_each(c.channels, 5.0 * count * c.sections, [&](int64_t channel) {
                                // A copy, so that threads don't write to one cache line at every
                                // sample.
                                thread_local std::vector<Section<T>> mine;
                                mine.assign(&state[channel * c.sections],
                                            &state[channel * c.sections] + c.sections);
                                sosfilt(mine.data(), c.sections, b.in<T>(0) + channel * c.n + at,
                                        b.out<T>() + channel * c.n + at, count);
                                std::ranges::copy(mine, &state[channel * c.sections]);
                              });
                            }
                          }};
                        }));

/// y[i] += weight · x[i]: with the taps in the outer loop, the compiler can use vectors.
template <class T>
void add_scaled(T weight, const T* x, T* __restrict y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] += weight * x[i];
}

const Operation kFir("fir", for_real([]<class T>(const Request& request, T) -> Prepared {
                       const FirCase c(request);
                       return {.run = [=, line = std::vector<T>(c.taps - 1 + c.block)](
                                          const Buffers& b) mutable {
                         constexpr int64_t kChunk = 1024;
                         std::fill_n(line.begin(), c.taps - 1, T{0});
                         for (int64_t at = 0; at < c.n; at += c.block) {
                           const int64_t count = std::min(c.block, c.n - at);
                           T* x = line.data() + c.taps - 1;
                           std::copy_n(b.in<T>(0) + at, count, x);
                           for_each((count + kChunk - 1) / kChunk, kChunk * c.taps / 4.0,
                                    [&](int64_t chunk) {
                                      const int64_t size = std::min(kChunk, count - chunk * kChunk);
                                      T* y = b.out<T>() + at + chunk * kChunk;
                                      std::fill_n(y, size, T{0});
                                      for (int64_t j = 0; j < c.taps; ++j)
                                        add_scaled(b.in<T>(1)[j], x + chunk * kChunk - j, y, size);
                                    });
                           std::copy_n(line.begin() + count, c.taps - 1, line.begin());
                         }
                       }};
                     }));

const Operation kResample("resample", for_real([]<class T>(const Request& request, T) -> Prepared {
                            const ResampleCase c(request);
                            const int64_t length = (c.taps + c.up - 1) / c.up;
                            std::vector<T> phases(c.up * length);
                            for (int64_t i = 0; i < c.taps; ++i)
                              phases[i % c.up * length + i / c.up] = request.buffers.in<T>(1)[i];
                            return {.run = [=](const Buffers& b) {
                              for_each(c.outputs(), length, [&](int64_t m) {
                                const int64_t newest = m * c.down / c.up;
                                const T* taps = &phases[m * c.down % c.up * length];
                                const int64_t end = std::min(length, newest + 1);
                                T sum = 0;
                                for (int64_t j = std::max<int64_t>(0, newest - c.n + 1); j < end;
                                     ++j)
                                  sum += taps[j] * b.in<T>(0)[newest - j];
                                b.out<T>()[m] = sum;
                              });
                            }};
                          }));

const Operation kFilter2d("filter2d", for_real([]<class T>(const Request& request, T) -> Prepared {
                            return {.run = [c = Filter2dCase(request)](const Buffers& b) {
                              for_each(c.h, c.w * c.k * c.k / 4.0, [&](int64_t row) {
                                T* y = b.out<T>() + row * c.w;
                                std::fill_n(y, c.w, T{0});
                                for (int64_t i = 0; i < c.k; ++i) {
                                  const int64_t source = row + i - c.k / 2;
                                  if (source < 0 || source >= c.h) continue;
                                  for (int64_t j = 0; j < c.k; ++j) {
                                    const int64_t shift = j - c.k / 2;
                                    const int64_t first = std::max<int64_t>(0, -shift);
                                    add_scaled(b.in<T>(1)[i * c.k + j],
                                               b.in<T>(0) + source * c.w + first + shift, y + first,
                                               c.w - std::abs(shift));
                                  }
                                }
                              });
                            }};
                          }));

}  // namespace
}  // namespace bench
