// A bitonic sorting network over an array of vectors, each lane being a line of its own, so that
// a comparison is a minimum and a maximum and nothing is shuffled. Sizes are powers of two, of
// kNetworkBlock or more. Of an array's elements only the first `used` matter: the rest hold the
// greatest key, and passes over them alone are skipped.

#include <bit>

#if defined(KERNELS_TENSOR_NETWORK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_TENSOR_NETWORK_INL_H
#undef KERNELS_TENSOR_NETWORK_INL_H
#else
#define KERNELS_TENSOR_NETWORK_INL_H
#endif

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// This many vectors are sorted in registers.
inline constexpr int kNetworkBlock = kRegisters / 2;

template <class V>
HWY_INLINE void order_pair(V& low, V& high) {
  const V least = hn::Min(low, high);
  high = hn::Max(low, high);
  low = least;
}

/// Sorts a bitonic sequence in registers.
template <int kCount, class V>
HWY_INLINE void clean_registers(V* v) {
  if constexpr (kCount > 1) {
    unroll<kCount / 2>([&](auto i) KERNELS_LAMBDA { order_pair(v[i], v[i + kCount / 2]); });
    clean_registers<kCount / 2>(v);
    clean_registers<kCount / 2>(v + kCount / 2);
  }
}

/// Batcher's odd-even merge of the sorted halves of v[0], v[kStep], …, which needs fewer
/// comparisons than the bitonic one.
template <int kCount, int kStep, class V>
HWY_INLINE void merge_registers(V* v) {
  if constexpr (kCount == 2) {
    order_pair(v[0], v[kStep]);
  } else {
    merge_registers<kCount / 2, 2 * kStep>(v);
    merge_registers<kCount / 2, 2 * kStep>(v + kStep);
    unroll<kCount / 2 - 1>(
        [&](auto i) KERNELS_LAMBDA { order_pair(v[(2 * i + 1) * kStep], v[(2 * i + 2) * kStep]); });
  }
}

template <int kCount, class V>
HWY_INLINE void sort_registers(V* v) {
  if constexpr (kCount > 1) {
    sort_registers<kCount / 2>(v);
    sort_registers<kCount / 2>(v + kCount / 2);
    merge_registers<kCount, 1>(v);
  }
}

template <class V, class Step>
HWY_INLINE void in_registers(V* data, const Step& step) {
  V v[kNetworkBlock];
  unroll<kNetworkBlock>([&](auto i) KERNELS_LAMBDA { v[i] = data[i]; });
  step(v);
  unroll<kNetworkBlock>([&](auto i) KERNELS_LAMBDA { data[i] = v[i]; });
}

/// The first log₂ kWays levels of a merge, which leave kWays bitonic parts in order. With kMirror
/// the input is two ascending halves; without, it is bitonic.
template <int kWays, bool kMirror, class V>
HWY_INLINE void split(V* data, int64_t size) {
  const int64_t part = size / kWays;
  for (int64_t at = 0; at < part; ++at) {
    const auto slot = [&](int way) KERNELS_LAMBDA -> V& {
      return data[way * part + (kMirror && way >= kWays / 2 ? part - 1 - at : at)];
    };
    V v[kWays];
    unroll<kWays>([&](auto way) KERNELS_LAMBDA { v[way] = slot(way); });
    unroll<kWays / 2>([&](auto way) KERNELS_LAMBDA {
      order_pair(v[way], v[kMirror ? kWays - 1 - way : way + kWays / 2]);
    });
    clean_registers<kWays / 2>(v);
    clean_registers<kWays / 2>(v + kWays / 2);
    unroll<kWays>([&](auto way) KERNELS_LAMBDA { slot(way) = v[way]; });
  }
}

/// Sorts a bitonic array or, with kMirror, two ascending halves. A pass takes at most eight
/// vectors at once, since at power-of-two distances they share a cache set.
template <bool kMirror, class V>
HWY_NOINLINE void merge_network(V* data, int64_t size, int64_t used) {
  const int64_t ways = std::min<int64_t>(8, size / kNetworkBlock);
  if (ways == 8) split<8, kMirror>(data, size);
  if (ways == 4) split<4, kMirror>(data, size);
  if (ways == 2) split<2, kMirror>(data, size);
  const int64_t part = size >> std::countr_zero<uint64_t>(ways);
  for (int64_t first = 0; first < std::min(size, used); first += part) {
    if (part > kNetworkBlock) {
      merge_network<false>(data + first, part, used - first);
    } else {
      in_registers(data + first, [](V* v) KERNELS_LAMBDA { clean_registers<kNetworkBlock>(v); });
    }
  }
}

template <class V>
HWY_NOINLINE void sort_network(V* data, int64_t size, int64_t used) {
  if (size == kNetworkBlock)
    return in_registers(data, [](V* v) KERNELS_LAMBDA { sort_registers<kNetworkBlock>(v); });
  sort_network(data, size / 2, used);
  if (used <= size / 2) return;
  sort_network(data + size / 2, size / 2, used - size / 2);
  merge_network<true>(data, size, used);
}

/// Leaves in `kept` the least half of two ascending arrays, ascending.
template <class V>
HWY_INLINE void keep_least(V* kept, const V* other, int64_t size) {
  for (int64_t at = 0; at < size; ++at) kept[at] = hn::Min(kept[at], other[size - 1 - at]);
  merge_network<false>(kept, size, size);
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
