#include <bit>
#include <cmath>

#include "kernels/tensor/lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/argmax_lines.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

template <class T>
HWY_NOINLINE int64_t first_nan(const T* x) {
  int64_t at = 0;
  while (!std::isnan(static_cast<Compute<T>>(x[at]))) ++at;
  return at;
}

/// Lanes follow only the greatest value of each group of vectors, and which group held it; the
/// winning group is searched afterwards. The last group overlaps the one before it.
template <int kGroup, class T>
HWY_INLINE int64_t argmax_of_row(const T* x, int64_t length) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  constexpr int64_t kSpan = kGroup * kWidth;
  const Tag<Lane> d;
  const hn::RebindToSigned<Tag<Lane>> integers;
  auto best = hn::Neg(hn::Inf(d));
  auto where = hn::Zero(integers);
  auto nan = hn::MaskFalse(d);
  const int64_t groups = ceil_div(length, kSpan);
  for (int64_t group = 0; group < groups; ++group) {
    const T* from = x + std::min(group * kSpan, length - kSpan);
    Vector<Lane> values[kGroup];
    unroll<kGroup>([&](auto part) KERNELS_LAMBDA { values[part] = load(d, from + part * kWidth); });
    unroll<(kGroup + 1) / 2>([&](auto pair) KERNELS_LAMBDA {
      nan = hn::Or(nan, hn::IsEitherNaN(values[pair], values[kGroup - 1 - pair]));
    });
    const auto greatest = max_of<kGroup>([&](int part) KERNELS_LAMBDA { return values[part]; });
    where = hn::IfThenElse(hn::RebindMask(integers, hn::Gt(greatest, best)),
                           hn::Set(integers, group), where);
    best = hn::Max(best, greatest);
  }
  if (HWY_UNLIKELY(!hn::AllFalse(d, nan))) return first_nan(x);

  const auto top = hn::MaxOfLanes(d, best);
  const int64_t group =
      hn::ReduceMin(integers, hn::IfThenElse(hn::RebindMask(integers, hn::Eq(best, top)), where,
                                             hn::Set(integers, groups)));
  const int64_t first = std::min(group * kSpan, length - kSpan);
  uint64_t equal = 0;
  unroll<kGroup>([&](auto part) KERNELS_LAMBDA {
    equal |= hn::BitsFromMask(d, hn::Eq(load(d, x + first + part * kWidth), top))
             << (part * kWidth);
  });
  return first + std::countr_zero(equal);
}

template <class T>
void argmax_rows(const tensor::LineBatch& batch) {
  using Lane = Compute<T>;
  constexpr int kWidth = kLanes<Lane>;
  const Tag<Lane> d;
  const int64_t length = batch.length;
  const auto* x = static_cast<const T*>(batch.x);
  for (int64_t& out : std::span(static_cast<int64_t*>(batch.out), batch.count)) {
    if (length >= 4 * kWidth) {
      out = argmax_of_row<4>(x, length);
    } else if (length >= kWidth) {
      out = argmax_of_row<1>(x, length);
    } else {
      const auto values = load_or_lowest(d, x, length);
      out = hn::AllFalse(d, hn::IsNaN(values))
                ? hn::FindKnownFirstTrue(d, hn::Eq(values, hn::MaxOfLanes(d, values)))
                : first_nan(x);
    }
    x += length;
  }
}

template <class T>
void argmax_columns(const tensor::LineBatch& shared_batch) {
  using Lane = Compute<T>;
  using Index = hwy::MakeSigned<Lane>;
  const tensor::LineBatch batch = shared_batch;
  const Tag<Lane> d;
  const Tag<Index> integers;
  alignas(64) Lane bests[kStrip<Lane>];
  alignas(64) Index places[kStrip<Lane>];
  for (int64_t column = 0; column < batch.count; column += kStrip<Lane>) {
    const T* x = static_cast<const T*>(batch.x) + column;
    const int64_t width = std::min(kStrip<Lane>, batch.count - column);
    for_each_vector<Lane>(0, width, [&](int64_t at, auto... count) KERNELS_LAMBDA {
      store(load(d, x + at, count...), d, bests + at);
      store(hn::Zero(integers), integers, places + at);
    });
    for_each_row_group<8>(1, batch.length, [&](int64_t row, auto group) KERNELS_LAMBDA {
      for_each_vector<Lane>(0, width, [&](int64_t at, auto... count) KERNELS_LAMBDA {
        Vector<Lane> values[int{group}];
        auto nan = hn::MaskFalse(d);
        unroll<group>([&](auto step) KERNELS_LAMBDA {
          values[step] = load(d, x + (row + step) * batch.stride + at, count...);
        });
        unroll<(group + 1) / 2>([&](auto pair) KERNELS_LAMBDA {
          nan = hn::Or(nan, hn::IsEitherNaN(values[pair], values[group - 1 - pair]));
        });
        const auto best = load(d, bests + at);
        auto top = max_of<group>([&](int step) KERNELS_LAMBDA { return values[step]; });
        auto better = hn::Gt(top, best);
        auto place = load(integers, places + at);
        const auto mark = [&](int step, auto found) KERNELS_LAMBDA {
          place =
              hn::IfThenElse(hn::RebindMask(integers, found), hn::Set(integers, row + step), place);
        };
        // From the last row back, so that the first of equals stays.
        unroll<group>([&](auto back) KERNELS_LAMBDA {
          mark(group - 1 - back, hn::MaskedEq(better, values[group - 1 - back], top));
        });
        if (HWY_UNLIKELY(!hn::AllFalse(d, nan))) {
          nan = hn::AndNot(hn::IsNaN(best), nan);
          for (int step = group; step-- > 0;)
            mark(step,
                 hn::And(nan, hn::IsNaN(load(d, x + (row + step) * batch.stride + at, count...))));
          top = hn::IfThenElse(nan, hn::NaN(d), top);
          better = hn::Or(better, nan);
        }
        store(hn::IfThenElse(better, top, best), d, bests + at);
        store(place, integers, places + at);
      });
    });
    std::copy_n(places, width, static_cast<int64_t*>(batch.out) + column);
  }
}

}  // namespace

template <class T>
tensor::LineOperation argmax_operation() {
  constexpr int kWidth = kLanes<Compute<T>>;
  return {argmax_rows<T>,   argmax_columns<T>,         sizeof(T),
          sizeof(int64_t),  /*small_slab=*/4 * kWidth, /*few_columns=*/kWidth / 4 + 1,
          0.008 * sizeof(T)};
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::tensor::LineOperation kernels::tensor::argmax_lines(Isa isa, DType dtype) {
  return visit_floating(
      dtype, [&]<class T>(T /*zero*/) { return KERNELS_FOR_ISA(isa, argmax_operation<T>()); });
}
#endif
