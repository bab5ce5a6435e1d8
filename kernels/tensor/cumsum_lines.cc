#include "kernels/tensor/lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/cumsum_lines.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/map-inl.h"
#include "kernels/tensor/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

// Each result is a base, kept in f64, plus a running sum of at most this many steps.
constexpr int64_t kMostSteps = 256;

template <int kShift = 1, class D>
HWY_INLINE hn::Vec<D> prefix_sums(D d, hn::Vec<D> x) {
  if constexpr (kShift >= hn::MaxLanes(D())) {
    return x;
  } else {
    // As multiply-adds, whose pipes are otherwise idle while the shuffles share the adders'.
    const auto shifted = hn::SlideUpLanes(d, x, kShift);
    return prefix_sums<2 * kShift>(
        d, HWY_NATIVE_FMA ? hn::MulAdd(shifted, hn::Set(d, 1), x) : hn::Add(shifted, x));
  }
}

/// Rows of at most a vector, as many as fit in one at a time.
template <class T>
void cumsum_short_rows(const T* x, int64_t length, int64_t elements, T* out) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  const Tag<Lane> d;
  alignas(64) Lane places[kWidth];
  for (int lane = 0, place = 0; lane < kWidth; ++lane, place = place + 1 < length ? place + 1 : 0)
    places[lane] = place;
  const auto place = load(d, places);
  const int64_t step = round_down(kWidth, length);
  const auto scan = [&](Vector<Lane> sums) KERNELS_LAMBDA {
    unroll<std::bit_width(unsigned{kWidth}) - 1>([&](auto level) KERNELS_LAMBDA {
      if (1 << level < length)
        sums = hn::MaskedAddOr(sums, hn::Ge(place, hn::Set(d, 1 << level)), sums,
                               hn::SlideUpLanes(d, sums, 1 << level));
    });
    return sums;
  };
  // Whole vectors while there is room, unless their spare lanes would overwrite the input.
  int64_t at = 0;
  for (; at + kWidth <= elements && (x != out || step == kWidth); at += step)
    store(scan(load(d, x + at)), d, out + at);
  for (; at < elements; at += step) {
    const int64_t count = std::min(step, elements - at);
    store(scan(load(d, x + at, count)), d, out + at, count);
  }
}

template <class T>
void cumsum_rows(const tensor::LineBatch& shared_batch) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  const tensor::LineBatch batch = shared_batch;
  const Tag<Lane> d;
  if (batch.length <= kWidth)
    return cumsum_short_rows(static_cast<const T*>(batch.x), batch.length,
                             batch.count * batch.length, static_cast<T*>(batch.out));
  const auto last_lane =
      hn::IndicesFromVec(d, hn::Set(hn::RebindToSigned<Tag<Lane>>(), kWidth - 1));
  const bool align = batch.length >= 32 * kWidth;
  const bool bypass = batch.stream && align;
  for (int64_t row = 0; row < batch.count; ++row) {
    const T* x = static_cast<const T*>(batch.x) + row * batch.length;
    T* out = static_cast<T*>(batch.out) + row * batch.length;
    double total = 0;
    for (int64_t first = 0, last = 0; first < batch.length; first = last) {
      // In a long row the first run is a short one, which aligns the stores.
      const int64_t misaligned =
          align ? reinterpret_cast<uintptr_t>(out + first) / sizeof(T) % kWidth : 0;
      last = std::min(batch.length,
                      first + (misaligned != 0 ? kWidth - misaligned : kMostSteps * kWidth));
      const auto base = hn::Set(d, static_cast<Lane>(total));
      auto running = hn::Zero(d);
      for_each_vector<Lane>(first, last, [&](int64_t at, auto... count) KERNELS_LAMBDA {
        const auto sums = prefix_sums(d, load(d, x + at, count...));
        const auto result = hn::Add(hn::Add(sums, running), base);
        (sizeof...(count) == 0 && bypass) ? stream(result, d, out + at)
                                          : store(result, d, out + at, count...);
        running = hn::Add(running, hn::TableLookupLanes(sums, last_lane));
      });
      total += hn::GetLane(running);
    }
  }
}

/// Rows are taken whole up to this width, so that memory sees one stream each way.
constexpr int64_t kWidestStrip = 16384;

/// The state of lines side by side.
template <class T>
struct ColumnScan {
  using Lane = Compute<T>;
  static constexpr int kWidth = kLanes<Lane>;
  static constexpr Tag<Lane> d{};

  Lane* running;
  Lane* bases;
  int64_t width;
  int64_t stride;
  bool from_memory;

  /// The hardware's prefetchers start afresh at each row of a strip or a group.
  HWY_INLINE void look_ahead(const T* x, const T* out) const {
    if (!from_memory) return;
    prefetch(x, stride * sizeof(T));
    prefetch(out, stride * sizeof(T));
  }

  template <int kRows>
  HWY_INLINE void scan(const T* x, T* out) const {
    for_each_vector<Lane>(0, width, [&](int64_t at, auto... count) KERNELS_LAMBDA {
      Vector<Lane> sums[kRows + 1] = {load(d, running + at)};
      unroll<kRows>([&](auto row) KERNELS_LAMBDA {
        look_ahead(x + (row + kRows - 1) * stride + at, out + (row + kRows - 1) * stride + at);
        sums[row + 1] = hn::Add(sums[row], load(d, x + row * stride + at, count...));
      });
      store(sums[kRows], d, running + at);
      unroll<kRows>([&](auto row) KERNELS_LAMBDA {
        store(hn::Add(sums[row + 1], load(d, bases + at)), d, out + row * stride + at, count...);
      });
    });
  }
};

/// A row this narrow would wait for the stores of the last one's sums.
template <class T>
constexpr bool is_narrow(int64_t width) {
  return width <= (width % kLanes<Compute<T>> == 0 ? 4 : 10) * kLanes<Compute<T>>;
}

/// Whether lines of this length can be summed in the output itself, with no state beside it.
template <class T>
constexpr bool sums_in_place(int64_t length) {
  return std::is_same_v<T, double> || (std::is_same_v<T, float> && length <= 4 * kMostSteps);
}

/// Each row is the output's row before it plus the input's. Whole rows make one long run.
template <class T>
void add_down(const T* x, T* out, int64_t rows, int64_t width, int64_t stride) {
  const Tag<T> d;
  map_run<2>(d, out, width, false,
             [&](int64_t at, auto... count) KERNELS_LAMBDA { return load(d, x + at, count...); });
  const int64_t run = width == stride ? (rows - 1) * width : width;
  for (int64_t first = stride; first < rows * stride; first += std::max(run, stride)) {
    map_run<2>(d, out + first, run, false, [&](int64_t at, auto... count) KERNELS_LAMBDA {
      return hn::Add(load(d, out + first - stride + at, count...),
                     load(d, x + first + at, count...));
    });
  }
}

template <class T>
void cumsum_columns(const tensor::LineBatch& shared_batch) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  constexpr int64_t kMostRows = 4 * kMostSteps;
  const tensor::LineBatch batch = shared_batch;
  const int64_t stride = batch.stride;
  if constexpr (std::is_same_v<T, Lane>) {
    if (sums_in_place<T>(batch.length) && !is_narrow<T>(batch.count))
      return add_down(static_cast<const T*>(batch.x), static_cast<T*>(batch.out), batch.length,
                      batch.count, stride);
  }
  for (int64_t column = 0; column < batch.count; column += kWidestStrip) {
    const T* x = static_cast<const T*>(batch.x) + column;
    T* out = static_cast<T*>(batch.out) + column;
    const int64_t width = std::min(kWidestStrip, batch.count - column);
    const int64_t padded = round_up(width, kWidth);
    auto* const state = static_cast<Lane*>(batch.scratch);
    const bool wide = width > kStrip<Lane> / 2;
    const ColumnScan<T> lines{state, state + padded, width, stride,
                              batch.stream && (wide || width < stride)};
    auto* const totals = reinterpret_cast<double*>(state + 2 * padded);

    for (int64_t at = 0; at < 2 * padded; at += kWidth)
      store(hn::Zero(lines.d), lines.d, state + at);

    for (int64_t first = 0; first < batch.length; first += kMostRows) {
      if (first == kMostRows) std::fill_n(totals, padded, 0.0);
      for (int64_t at = 0; at < padded && first > 0; ++at)
        lines.bases[at] = static_cast<Lane>(totals[at] += std::exchange(lines.running[at], 0));
      const int64_t last = std::min(batch.length, first + kMostRows);
      int64_t row = first;
      for (; is_narrow<T>(width) && row + 4 <= last; row += 4)
        lines.template scan<4>(x + row * stride, out + row * stride);

      // Where the state crowds the first cache, two rows share each visit to it.
      for (; wide && row + 2 <= last; row += 2)
        lines.template scan<2>(x + row * stride, out + row * stride);
      for (; row < last; ++row) lines.template scan<1>(x + row * stride, out + row * stride);
    }
  }
}

}  // namespace

template <class T>
tensor::LineOperation cumsum_operation(const tensor::Lines& lines) {
  constexpr int kWidth = kLanes<Compute<T>>;
  const int64_t small_slab = lines.inner > 1 ? kWidth + 1 : 0;
  // Threads may share a wide slab's columns, so only a small one is sure to need no state.
  const bool stateless = sums_in_place<T>(lines.length) && !is_narrow<T>(lines.inner) &&
                         lines.elements() <= tensor::kMostElementsAlone;
  const int64_t widest =
      stateless ? 0
                : std::min(kWidestStrip,
                           lines.length * lines.inner < small_slab ? lines.count() : lines.inner);
  return {cumsum_rows<T>,    cumsum_columns<T>,
          sizeof(T),         sizeof(T),
          small_slab,        /*few_columns=*/kWidth / 4 + 1,
          0.015 * sizeof(T), widest > 1 ? (widest + 2 * kWidth) * 3 * int64_t{sizeof(double)} : 0};
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::tensor::LineOperation kernels::tensor::cumsum_lines(Isa isa, DType dtype,
                                                             const Lines& lines) {
  return visit_floating(
      dtype, [&]<class T>(T /*zero*/) { return KERNELS_FOR_ISA(isa, cumsum_operation<T>(lines)); });
}
#endif
