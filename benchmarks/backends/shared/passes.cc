#include "benchmarks/backends/shared/passes.h"

#include "benchmarks/backends/shared/parts.h"
#include "kernels/core/math-inl.h"

namespace bench {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = kernels::HWY_NAMESPACE;

}  // namespace

template <class T>
void finish_rows(const kernels::Compute<T>* sums, const T* bias, Activation activation,
                 int64_t rows, int64_t columns, T* out) {
  constexpr int kLanes = simd::kLanes<kernels::Compute<T>>;
  const simd::Tag<kernels::Compute<T>> d;
  const auto finish = [=](int64_t at, int64_t column, auto... count) KERNELS_LAMBDA {
    auto value = simd::load(d, sums + at, count...);
    if (bias != nullptr) value = hn::Add(value, simd::load(d, bias + column, count...));
    simd::store(simd::activate(d, activation, value), d, out + at, count...);
  };
  in_parts(rows, rows * columns, [=](kernels::Range part) {
    // Without a bias the rows are one run.
    const int64_t run = bias != nullptr ? columns : part.size() * columns;
    for (int64_t first = part.begin * columns; first < part.end * columns; first += run) {
      int64_t column = 0;
      for (; column + kLanes <= run; column += kLanes) finish(first + column, column);
      if (column < run) finish(first + column, column, run - column);
    }
  });
}

template <class T>
void widen(const T* from, int64_t count, float* to) {
  in_parts(count, count, [=](kernels::Range part) {
    const simd::Tag<float> d;
    int64_t at = part.begin;
    for (; at + simd::kLanes<float> <= part.end; at += simd::kLanes<float>)
      simd::store(simd::load(d, from + at), d, to + at);
    simd::store(simd::load(d, from + at, part.end - at), d, to + at, part.end - at);
  });
}

template void finish_rows(const float*, const float*, Activation, int64_t, int64_t, float*);
template void finish_rows(const double*, const double*, Activation, int64_t, int64_t, double*);
template void finish_rows(const float*, const Float16*, Activation, int64_t, int64_t, Float16*);
template void finish_rows(const float*, const BFloat16*, Activation, int64_t, int64_t, BFloat16*);
template void widen(const Float16*, int64_t, float*);
template void widen(const BFloat16*, int64_t, float*);

}  // namespace bench
