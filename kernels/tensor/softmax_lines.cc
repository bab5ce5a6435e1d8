// softmax and logsumexp. A line is read once for its greatest value and its sum of exponentials,
// which is rescaled whenever the greatest grows.
#include <cmath>

#include "kernels/tensor/lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/softmax_lines.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/functions-inl.h"
#include "kernels/tensor/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

/// The exponentials of a run this long wait in the first cache for their sum.
template <class Lane>
constexpr int64_t kRun = 16384 / sizeof(Lane);

/// e^(x − shift), for x ≤ shift.
template <class D>
HWY_INLINE hn::Vec<D> weight(D d, hn::Vec<D> x, hn::Vec<D> shift) {
  if constexpr (kIsFloat<D>) {
    return exp2_flushed(d, hn::Mul(hn::Sub(x, shift), hn::Set(d, std::numbers::log2e_v<float>)));
  } else {
    const auto e = reduce_exponent(d, at_least(hn::Sub(x, shift), hn::Set(d, -750)));
    return scale_by_power<true>(d, hn::MulAdd(e.slope, e.r, hn::Set(d, 1)), e.rounded);
  }
}

/// Shifts start here and not at −∞, so that a −∞ entry weighs 0 and not NaN.
template <class D>
HWY_INLINE hn::Vec<D> lowest(D d) {
  return hn::Set(d, std::numeric_limits<hn::TFromD<D>>::lowest());
}

/// A log-sum came out as NaN: it is +∞ if that entry was the only cause.
template <class T>
HWY_NOINLINE Compute<T> settle_infinity(const T* x, int64_t length, int64_t stride) {
  for (int64_t at = 0; at < length; ++at) {
    if (std::isnan(static_cast<Compute<T>>(x[at * stride]))) return NAN;
  }
  return INFINITY;
}

/// In every lane: the greatest of the run and `floor`.
template <class T>
HWY_INLINE auto greatest_of_run(const T* x, int64_t count, Vector<Compute<T>> floor) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  const Tag<Lane> d;
  int64_t at = 0;
  for (; at + 4 * kWidth <= count; at += 4 * kWidth) {
    floor = hn::Max(
        floor, max_of<4>([&](int part) KERNELS_LAMBDA { return load(d, x + at + part * kWidth); }));
  }
  for_each_vector<Lane>(at, count, [&](int64_t next, auto... rest) KERNELS_LAMBDA {
    floor = hn::Max(floor, load_or_lowest(d, x + next, rest...));
  });
  return hn::MaxOfLanes(d, floor);
}

/// The sum of a run's weights, which it leaves in `weights`, as whole vectors if it is padded.
template <bool kPadded = true, class T>
HWY_INLINE Compute<T> weigh_run(const T* x, int64_t count, Vector<Compute<T>> shift,
                                Compute<T>* weights, const void* next_written) {
  const Tag<Compute<T>> d;
  auto total = hn::Zero(d);
  for_each_vector<Compute<T>>(0, count, [&](int64_t at, auto... rest) KERNELS_LAMBDA {
    // The next run is fetched while this one keeps the arithmetic busy.
    prefetch(x + at, count * sizeof(T));
    prefetch(next_written, at * sizeof(T));
    const auto value = weight(d, load_or_lowest(d, x + at, rest...), shift);
    kPadded ? store(value, d, weights + at) : store(value, d, weights + at, rest...);
    total = hn::Add(total, value);
  });
  return hn::ReduceSum(d, total);
}

/// While its elements stay in the second cache, a softmax is best done in three passes, with the
/// weights kept in the output: there is one exponential an element, not two.
template <class T>
bool suits_three_passes(int64_t elements) {
  return std::is_same_v<T, Compute<T>> && 2 * elements * int64_t{sizeof(T)} <= caches().l2;
}

template <class T>
void softmax_cached_row(const T* x, int64_t length, T* out) {
  const Tag<T> d;
  const auto shift = greatest_of_run(x, length, lowest(d));
  double total = 0;
  for (int64_t first = 0; first < length; first += kRun<T>)
    total += weigh_run<false>(x + first, std::min(kRun<T>, length - first), shift, out + first,
                              out + first + kRun<T>);
  const auto scale = hn::Set(d, 1 / static_cast<T>(total));
  for_each_vector<T>(0, length, [&](int64_t at, auto... count) KERNELS_LAMBDA {
    store(hn::Mul(load(d, out + at, count...), scale), d, out + at, count...);
  });
}

template <bool kSoftmax, class T>
void weigh_rows(const tensor::LineBatch& shared_batch) {
  using Lane = Compute<T>;
  const tensor::LineBatch batch = shared_batch;
  const Tag<Lane> d;
  alignas(64) Lane weights[kRun<Lane>];
  for (int64_t row = 0; row < batch.count; ++row) {
    const T* x = static_cast<const T*>(batch.x) + row * batch.length;
    if constexpr (kSoftmax && std::is_same_v<T, Lane>) {
      if (batch.length > kRun<Lane> && suits_three_passes<T>(batch.length)) {
        softmax_cached_row(x, batch.length, static_cast<T*>(batch.out) + row * batch.length);
        continue;
      }
    }
    auto shift = lowest(d);
    double total = 0;
    for (int64_t first = 0; first < batch.length; first += kRun<Lane>) {
      const int64_t count = std::min(kRun<Lane>, batch.length - first);
      const auto greatest = greatest_of_run(x + first, count, shift);
      if (first > 0) total *= hn::GetLane(weight(d, shift, greatest));
      shift = greatest;
      total += weigh_run(x + first, count, shift, weights,
                         kSoftmax && batch.length <= kRun<Lane>
                             ? static_cast<T*>(batch.out) + row * batch.length
                             : x);
    }

    if constexpr (kSoftmax) {
      T* out = static_cast<T*>(batch.out) + row * batch.length;
      const auto scale = hn::Set(d, 1 / static_cast<Lane>(total));
      const bool kept = batch.length <= kRun<Lane>;
      for_each_vector<Lane>(0, batch.length, [&](int64_t at, auto... count) KERNELS_LAMBDA {
        store(hn::Mul(kept ? load(d, weights + at) : weight(d, load(d, x + at, count...), shift),
                      scale),
              d, out + at, count...);
      });
    } else {
      const Lane result = hn::GetLane(hn::Add(shift, log(d, hn::Set(d, static_cast<Lane>(total)))));
      static_cast<Lane*>(batch.out)[row] =
          std::isnan(result) ? settle_infinity(x, batch.length, 1) : result;
    }
  }
}

/// Leaves each line's greatest value and its sum of weights, as whole vectors.
template <class T>
HWY_NOINLINE void weigh_strip(const T* x, int64_t stride, int64_t rows, int64_t width,
                              Compute<T>* shifts, Compute<T>* totals) {
  using Lane = Compute<T>;
  const Tag<Lane> d;
  for (int64_t at = 0; at < width; at += kLanes<Lane>) {
    store(lowest(d), d, shifts + at);
    store(hn::Zero(d), d, totals + at);
  }
  // A group's rows are read twice from the first cache, whose sets hold this many aliased lines.
  constexpr int64_t kGroup = 8;
  for (int64_t first = 0; first < rows; first += kGroup) {
    const int64_t group = std::min(kGroup, rows - first);
    for_each_vector<Lane>(0, width, [&](int64_t at, auto... count) KERNELS_LAMBDA {
      const T* from = x + first * stride + at;
      const auto before = load(d, shifts + at);
      auto shift = before;
      for (int64_t row = 0; row < group; ++row)
        shift = hn::Max(shift, load(d, from + row * stride, count...));
      auto total = hn::Zero(d);
      for (int64_t row = 0; row < group; ++row) {
        prefetch(from, (row + kGroup) * stride * sizeof(T));
        total = hn::Add(total, weight(d, load(d, from + row * stride, count...), shift));
      }
      if (first > 0) total = hn::MulAdd(load(d, totals + at), weight(d, before, shift), total);
      store(shift, d, shifts + at);
      store(total, d, totals + at);
    });
  }
}

template <class T>
HWY_NOINLINE void softmax_cached_strip(const T* x, int64_t stride, int64_t rows, int64_t width,
                                       T* out, T* shifts, T* totals) {
  const Tag<T> d;
  // Each pass takes a few rows at a time, so that a line's state is loaded once for them.
  const auto pass = [&](const auto& body) KERNELS_LAMBDA {
    for_each_row_group<4>(0, rows, [&](int64_t row, auto group) KERNELS_LAMBDA {
      for_each_vector<T>(0, width, [&](int64_t at, auto... count) KERNELS_LAMBDA {
        body(row * stride + at, at, group, count...);
      });
    });
  };
  for (int64_t at = 0; at < width; at += kLanes<T>) {
    store(lowest(d), d, shifts + at);
    store(hn::Zero(d), d, totals + at);
  }
  pass([&](int64_t index, int64_t at, auto group, auto... count) KERNELS_LAMBDA {
    const auto greatest = max_of<group>(
        [&](int row) KERNELS_LAMBDA { return load(d, x + index + row * stride, count...); });
    store(hn::Max(greatest, load(d, shifts + at)), d, shifts + at);
  });
  pass([&](int64_t index, int64_t at, auto group, auto... count) KERNELS_LAMBDA {
    const auto shift = load(d, shifts + at);
    const auto sum = sum_of<group>([&](int row) KERNELS_LAMBDA {
      const auto value = weight(d, load(d, x + index + row * stride, count...), shift);
      store(value, d, out + index + row * stride, count...);
      return value;
    });
    store(hn::Add(sum, load(d, totals + at)), d, totals + at);
  });
  for (int64_t at = 0; at < width; at += kLanes<T>)
    store(hn::Div(hn::Set(d, 1), load(d, totals + at)), d, totals + at);
  pass([&](int64_t index, int64_t at, auto group, auto... count) KERNELS_LAMBDA {
    const auto scale = load(d, totals + at);
    unroll<group>([&](auto row) KERNELS_LAMBDA {
      T* to = out + index + row * stride;
      store(hn::Mul(load(d, to, count...), scale), d, to, count...);
    });
  });
}

template <bool kSoftmax, class T>
void weigh_columns(const tensor::LineBatch& shared_batch) {
  using Lane = Compute<T>;
  const tensor::LineBatch batch = shared_batch;
  const Tag<Lane> d;
  alignas(64) Lane shifts[kStrip<Lane>];
  alignas(64) Lane totals[kStrip<Lane>];
  for (int64_t column = 0; column < batch.count; column += kStrip<Lane>) {
    const T* x = static_cast<const T*>(batch.x) + column;
    const int64_t width = std::min(kStrip<Lane>, batch.count - column);
    if constexpr (kSoftmax && std::is_same_v<T, Lane>) {
      if (suits_three_passes<T>(batch.length * width)) {
        softmax_cached_strip(x, batch.stride, batch.length, width,
                             static_cast<T*>(batch.out) + column, shifts, totals);
        continue;
      }
    }
    weigh_strip(x, batch.stride, batch.length, width, shifts, totals);
    if constexpr (kSoftmax) {
      for (int64_t at = 0; at < width; at += kLanes<Lane>)
        store(hn::Div(hn::Set(d, 1), load(d, totals + at)), d, totals + at);
      for (int64_t row = 0; row < batch.length; ++row) {
        T* out = static_cast<T*>(batch.out) + row * batch.stride + column;
        for_each_vector<Lane>(0, width, [&](int64_t at, auto... count) KERNELS_LAMBDA {
          const auto value =
              weight(d, load(d, x + row * batch.stride + at, count...), load(d, shifts + at));
          store(hn::Mul(value, load(d, totals + at)), d, out + at, count...);
        });
      }
    } else {
      Lane* out = static_cast<Lane*>(batch.out) + column;
      for (int64_t at = 0; at < width; at += kLanes<Lane>) {
        const int64_t count = std::min<int64_t>(kLanes<Lane>, width - at);
        const auto result = hn::Add(load(d, shifts + at), log(d, load(d, totals + at)));
        store(result, d, out + at, count);
        if (HWY_LIKELY(hn::AllFalse(d, hn::IsNaN(result)))) continue;
        for (int64_t line = at; line < at + count; ++line) {
          if (std::isnan(out[line]))
            out[line] = settle_infinity(x + line, batch.length, batch.stride);
        }
      }
    }
  }
}

}  // namespace

template <bool kSoftmax, class T>
tensor::LineOperation weighing_operation() {
  constexpr int kWidth = kLanes<Compute<T>>;
  return {weigh_rows<kSoftmax, T>,
          weigh_columns<kSoftmax, T>,
          sizeof(T),
          kSoftmax ? sizeof(T) : sizeof(Compute<T>),
          /*small_slab=*/(kSoftmax ? 3 : 6) * kWidth,
          /*few_columns=*/kWidth * 3 / 4,
          0.03 * sizeof(Compute<T>)};
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::tensor {

LineOperation softmax_lines(Isa isa, DType dtype) {
  return visit_floating(dtype, [&]<class T>(T /*zero*/) {
    return KERNELS_FOR_ISA(isa, weighing_operation<true, T>());
  });
}

LineOperation logsumexp_lines(Isa isa, DType dtype) {
  return visit_floating(dtype, [&]<class T>(T /*zero*/) {
    return KERNELS_FOR_ISA(isa, weighing_operation<false, T>());
  });
}

}  // namespace kernels::tensor
#endif
