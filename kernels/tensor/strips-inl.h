// Loop shapes that the operations along an axis share.

#include <algorithm>

#include "kernels/core/integers.h"
#include "kernels/core/prefetch.h"
#include "kernels/tensor/lines.h"

#if defined(KERNELS_TENSOR_STRIPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_TENSOR_STRIPS_INL_H
#undef KERNELS_TENSOR_STRIPS_INL_H
#else
#define KERNELS_TENSOR_STRIPS_INL_H
#endif

#include "kernels/core/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// Lines side by side are walked row by row, in strips this wide: long enough runs for the
/// prefetchers, and a few arrays of per-line state still fit the first cache.
template <class Lane>
inline constexpr int64_t kStrip = 8192 / sizeof(Lane);

/// Calls `body(at)` for each whole vector of [begin, end), then `body(at, count)` for the rest.
template <class Lane, class Body>
HWY_INLINE void for_each_vector(int64_t begin, int64_t end, const Body& body) {
  int64_t at = begin;
  for (; at + kLanes<Lane> <= end; at += kLanes<Lane>) body(at);
  if (at < end) body(at, end - at);
}

/// Calls `body(row, group)` for groups of kGroup rows of [begin, end), then for single rows, with
/// the group's size as a compile-time constant. A line's state is loaded once a group.
template <int kGroup, class Body>
HWY_INLINE void for_each_row_group(int64_t begin, int64_t end, const Body& body) {
  int64_t row = begin;
  for (; row + kGroup <= end; row += kGroup) body(row, std::integral_constant<int, kGroup>());
  if constexpr (kGroup > 2) {
    for (; row + 2 <= end; row += 2) body(row, std::integral_constant<int, 2>());
  }
  if (kGroup > 1 && row < end) body(row, std::integral_constant<int, 1>());
}

/// As `load`, with −∞ in the lanes beyond `count`.
template <class D, class Stored, class... Count>
HWY_INLINE hn::Vec<D> load_or_lowest(D d, const Stored* from, Count... count) {
  if constexpr (sizeof...(count) == 0) {
    return load(d, from);
  } else {
    return hn::IfThenElse(hn::FirstN(d, count...), load(d, from, count...), hn::Neg(hn::Inf(d)));
  }
}

/// Combines `term(0)` … `term(kCount − 1)` pairwise.
template <int kCount, int kFirst = 0, class Term, class Combine>
HWY_INLINE auto pairwise(const Term& term, const Combine& combine) {
  if constexpr (kCount == 1) {
    return term(kFirst);
  } else {
    // In this order, so that loads go up through memory as the prefetchers expect.
    const auto first = pairwise<kCount / 2, kFirst>(term, combine);
    return combine(first, pairwise<kCount - kCount / 2, kFirst + kCount / 2>(term, combine));
  }
}

template <int kCount, class Term>
HWY_INLINE auto sum_of(const Term& term) {
  return pairwise<kCount>(
      term, [](auto left, auto right) KERNELS_LAMBDA { return hn::Add(left, right); });
}

/// What it makes of a NaN is unspecified.
template <int kCount, class Term>
HWY_INLINE auto max_of(const Term& term) {
  return pairwise<kCount>(
      term, [](auto left, auto right) KERNELS_LAMBDA { return hn::Max(left, right); });
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
