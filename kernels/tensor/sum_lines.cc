#include "kernels/tensor/lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/sum_lines.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

/// A lane adds up at most this many terms before they move to a total in f64.
constexpr int64_t kMostTerms = 256;

/// Lane i holds the sum of the elements at i modulo the width.
template <class T>
HWY_INLINE auto lane_sums(const T* x, int64_t count) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  const Tag<Lane> d;
  Vector<Lane> parts[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  int64_t at = 0;
  // Pairs are added first, so that the loads and not the sums' latency set the pace.
  for (; at + 8 * kWidth <= count; at += 8 * kWidth) {
    unroll<4>([&](auto part) KERNELS_LAMBDA {
      const auto first = load(d, x + at + 2 * part * kWidth);
      parts[part] = hn::Add(parts[part], hn::Add(first, load(d, x + at + (2 * part + 1) * kWidth)));
    });
  }
  for (; at + 4 * kWidth <= count; at += 4 * kWidth) {
    unroll<4>([&](auto part) KERNELS_LAMBDA {
      parts[part] = hn::Add(parts[part], load(d, x + at + part * kWidth));
    });
  }
  auto total = sum_of<4>([&](int part) KERNELS_LAMBDA { return parts[part]; });
  for_each_vector<Lane>(at, count, [&](int64_t next, auto... rest) KERNELS_LAMBDA {
    total = hn::Add(total, load(d, x + next, rest...));
  });
  return total;
}

template <class T>
void sum_rows(const tensor::LineBatch& batch) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  constexpr int64_t kRun = 4 * kMostTerms * kWidth;
  const Tag<Lane> d;
  const int64_t length = batch.length;
  const auto* x = static_cast<const T*>(batch.x);
  auto* out = static_cast<Lane*>(batch.out);
  int64_t row = 0;
  // Short rows share the sum across lanes: one transpose for a vector of them.
  for (; length <= 32 * kWidth && row + kWidth <= batch.count; row += kWidth) {
    Vector<Lane> sums[kWidth];
    if (length < 8 * kWidth) {
      // All the rows take each step together, since a loop a row would be mostly overhead.
      unroll<kWidth>([&](auto line) KERNELS_LAMBDA { sums[line] = hn::Zero(d); });
      for_each_vector<Lane>(0, length, [&](int64_t at, auto... count) KERNELS_LAMBDA {
        const T* from = x + at;
        unroll<kWidth>([&](auto line) KERNELS_LAMBDA {
          sums[line] = hn::Add(sums[line], load(d, std::exchange(from, from + length), count...));
        });
      });
    } else {
      Vector<Lane> held[kWidth];
      for (int line = 0; line < kWidth; ++line) held[line] = lane_sums(x + line * length, length);
      unroll<kWidth>([&](auto line) KERNELS_LAMBDA { sums[line] = held[line]; });
    }
    x += kWidth * length;
    transpose(d, sums);
    store(sum_of<kWidth>([&](int lane) KERNELS_LAMBDA { return sums[lane]; }), d, out + row);
  }
  for (; row < batch.count; ++row, x += length) {
    double total = 0;
    for (int64_t at = 0; at < length; at += kRun)
      total += hn::ReduceSum(d, lane_sums(x + at, std::min(kRun, length - at)));
    out[row] = static_cast<Lane>(total);
  }
}

/// Writes whole vectors to `sums`.
template <class T>
HWY_NOINLINE void sum_strip(const T* x, int64_t stride, int64_t rows, int64_t width,
                            Compute<T>* sums) {
  using Lane = Compute<T>;
  const Tag<Lane> d;

  const int64_t padded = round_up(width, kLanes<Lane>);
  const auto clear = [&] {
    for (int64_t at = 0; at < padded; at += kLanes<Lane>) store(hn::Zero(d), d, sums + at);
  };
  double totals[kStrip<Lane>];
  if (rows > kMostTerms) std::fill_n(totals, padded, 0.0);
  for (int64_t first = 0; first == 0 || first < rows; first += kMostTerms) {
    clear();
    const int64_t last = std::min(rows, first + kMostTerms);
    const auto add = [&](int64_t row, auto group) KERNELS_LAMBDA {
      for_each_vector<Lane>(0, width, [&](int64_t at, auto... count) KERNELS_LAMBDA {
        const auto part = sum_of<group>([&](int step) KERNELS_LAMBDA {
          return load(d, x + (row + step) * stride + at, count...);
        });
        store(hn::Add(part, load(d, sums + at)), d, sums + at);
      });
    };

    // The caches are fastest as one stream. A narrow row would wait for the last one's sums, and a
    // strip of longer rows restarts the prefetchers, so those take several rows at once.
    width == stride&& width > 8 * kLanes<Lane> ? for_each_row_group<1>(first, last, add)
                                               : for_each_row_group<8>(first, last, add);
    if (rows <= kMostTerms) return;
    for (int64_t at = 0; at < padded; ++at) totals[at] += sums[at];
  }
  std::copy_n(totals, padded, sums);
}

template <class T>
void sum_columns(const tensor::LineBatch& batch) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  const Tag<Lane> d;
  const auto* x = static_cast<const T*>(batch.x);
  auto* out = static_cast<Lane*>(batch.out);
  alignas(64) Lane sums[kStrip<Lane>];

  // A vector's count of narrow rows make one wide row of whole vectors.
  const int64_t width = batch.count;
  if (batch.stride == width && width % kWidth != 0 && width < 4 * kWidth &&
      batch.length >= 8 * kWidth) {
    const int64_t wide_rows = batch.length / kWidth;
    alignas(64) Lane rest[4 * kWidth] = {};
    alignas(64) Lane folded[4 * kWidth];
    sum_strip(x, width * kWidth, wide_rows, width * kWidth, sums);
    sum_strip(sums, width, kWidth, width, folded);
    sum_strip(x + wide_rows * kWidth * width, width, batch.length % kWidth, width, rest);
    for (int64_t at = 0; at < width; ++at) out[at] = folded[at] + rest[at];
    return;
  }
  for (int64_t first = 0; first < width; first += kStrip<Lane>) {
    const int64_t here = std::min(kStrip<Lane>, width - first);
    sum_strip(x + first, batch.stride, batch.length, here, sums);
    for_each_vector<Lane>(0, here, [&](int64_t at, auto... count) KERNELS_LAMBDA {
      store(load(d, sums + at), d, out + first + at, count...);
    });
  }
}

}  // namespace

template <class T>
tensor::LineOperation sum_operation() {
  return {sum_rows<T>,
          sum_columns<T>,
          sizeof(T),
          sizeof(Compute<T>),
          /*small_slab=*/kLanes<Compute<T>> + 1,
          /*few_columns=*/0,
          0.006 * sizeof(T)};
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::tensor::LineOperation kernels::tensor::sum_lines(Isa isa, DType dtype) {
  return visit_floating(
      dtype, [&]<class T>(T /*zero*/) { return KERNELS_FOR_ISA(isa, sum_operation<T>()); });
}
#endif
