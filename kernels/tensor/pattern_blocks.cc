#include <cstring>

#include "kernels/core/integers.h"
#include "kernels/tensor/pattern.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/pattern_blocks.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/bits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using tensor::Pattern;

/// A window costs about as much as moving a lane or two singly.
constexpr int most_windows(int lanes) { return lanes / 2 + 1; }

template <int kWidth>
void find_windows(Pattern& pattern) {
  constexpr int kMostWindows = most_windows(kWidth);
  const hn::CappedTag<int32_t, kWidth> d;
  const int64_t vectors = ceil_div(pattern.elements, kWidth);
  int32_t lowest = 0;
  int32_t highest = 0;
  for (int64_t at = 0; at < pattern.elements; ++at) {
    lowest = std::min(lowest, pattern.offsets[at]);
    highest = std::max(highest, pattern.offsets[at]);
  }
  pattern.window = std::min<int64_t>(kWidth, highest - lowest + 1);
  const auto last_start = hn::Set(d, static_cast<int32_t>(highest - pattern.window + 1));

  // Every vector finds its next window in one round, since a search alone is all latency.
  int32_t found[kMostWindows][Pattern::kMostElements / kWidth];
  int windows = 0;
  for (bool more = true; more; ++windows) {
    if (windows == kMostWindows) return void(pattern.windows = 0);
    more = false;
    for (int64_t vector = 0; vector < vectors; ++vector) {
      const auto offsets = hn::LoadU(d, &pattern.offsets[vector * kWidth]);
      const auto covered = hn::Set(d, windows == 0 ? lowest : found[windows - 1][vector] + kWidth);
      const auto start = hn::MinOfLanes(
          d, hn::IfThenElse(hn::Lt(offsets, covered), last_start, hn::Min(offsets, last_start)));
      found[windows][vector] = hn::GetLane(start);
      more |= !hn::AllTrue(d, hn::Lt(hn::Sub(offsets, start), hn::Set(d, kWidth)));
    }
  }
  pattern.windows = windows;
  for (int64_t vector = 0, at = 0; vector < vectors; ++vector) {
    for (int window = 0; window < windows; ++window) pattern.starts[at++] = found[window][vector];
  }
}

template <class Bits>
HWY_INLINE void gather_singly(const Pattern& pattern, const Bits* from, int64_t count, Bits* to) {
#pragma GCC unroll 4
  for (int64_t at = 0; at < count; ++at) {
    std::memcpy(to + at, from + pattern.offsets[at], sizeof(Bits));
    // Vector gathers are slower.
    asm("" ::: "memory");
  }
}

/// A vector's picks stay in registers for all the groups. Spare windows repeat the last.
template <class Bits, int kWindows>
void gather_windows(const Pattern& pattern, const tensor::Block& shared_block, int64_t groups) {
  const tensor::Block block = shared_block;
  constexpr int kWidth = kLanes<Carrier<Bits>>;
  const Tag<Carrier<Bits>> d;
  const hn::RebindToSigned<decltype(d)> indices;
  const hn::Rebind<Bits, decltype(d)> stored;
  const int64_t elements = pattern.elements;
  const int64_t length = pattern.window;
  const int64_t group_stride = pattern.stride;
  for (int64_t at = 0; at < elements; at += kWidth) {
    const auto narrow = hn::LoadU(hn::Rebind<int32_t, decltype(d)>(), &pattern.offsets[at]);
    hn::Vec<decltype(indices)> offsets;
    if constexpr (sizeof(Bits) == 8) {
      offsets = hn::PromoteTo(indices, narrow);
    } else {
      offsets = narrow;
    }
    // A window overwrites every lane from its start on, and later ones mend those beyond it.
    int64_t starts[kWindows];
    hn::Mask<decltype(d)> masks[kWindows];
    decltype(hn::IndicesFromVec(d, offsets)) picks[kWindows];
    unroll<kWindows>([&](auto window) KERNELS_LAMBDA {
      const int32_t start =
          pattern
              .starts[at / kWidth * pattern.windows + std::min<int>(window, pattern.windows - 1)];
      const auto lanes = hn::Sub(offsets, hn::Set(indices, start));
      starts[window] = start;
      masks[window] = hn::RebindMask(d, hn::Gt(lanes, hn::Set(indices, -1)));
      picks[window] = hn::IndicesFromVec(d, hn::And(lanes, hn::Set(indices, kWidth - 1)));
    });
    const int64_t count = std::min<int64_t>(kWidth, elements - at);
    for (int64_t row = 0; row < block.rows; ++row) {
      const Bits* from =
          static_cast<const Bits*>(block.inputs[0].data) + row * block.inputs[0].stride;
      Bits* to = static_cast<Bits*>(block.out) + row * block.out_stride;
      for (int64_t group = 0; group < groups; ++group) {
        auto result = hn::Zero(d);
        unroll<kWindows>([&](auto window) KERNELS_LAMBDA {
          const Bits* first = from + group * group_stride + starts[window];
          const auto picked = hn::TableLookupLanes(
              kAvx512 || length < kWidth ? load_bits(first, length) : load_bits(first),
              picks[window]);
          result = window == 0 ? picked : hn::IfThenElse(masks[window], picked, result);
        });
        Bits* out = to + group * elements + at;
        kAvx512 || count < kWidth ? store(to_bits<Bits>(result), stored, out, count)
                                  : store(to_bits<Bits>(result), stored, out);
      }
    }
  }
}

template <class Bits>
void gather(const Pattern& pattern, const tensor::Block& block) {
  constexpr int kMost = most_windows(kLanes<Carrier<Bits>>);
  constexpr std::array kByWindows = {gather_windows<Bits, 1>,
                                     gather_windows<Bits, 2>,
                                     gather_windows<Bits, std::min(3, kMost)>,
                                     gather_windows<Bits, std::min(4, kMost)>,
                                     gather_windows<Bits, std::min(6, kMost)>,
                                     gather_windows<Bits, std::min(6, kMost)>,
                                     gather_windows<Bits, kMost>};
  const int64_t count = block.columns;
  const int64_t groups = pattern.windows > 0 ? count / pattern.elements : 0;
  if (groups > 0)
    kByWindows[std::min<size_t>(pattern.windows, kByWindows.size()) - 1](pattern, block, groups);
  for (int64_t row = 0; row < block.rows && groups * pattern.elements < count; ++row) {
    const Bits* from =
        static_cast<const Bits*>(block.inputs[0].data) + row * block.inputs[0].stride;
    Bits* to = static_cast<Bits*>(block.out) + row * block.out_stride;
    for (int64_t group = groups, at = groups * pattern.elements; at < count;
         ++group, at += pattern.elements) {
      gather_singly(pattern, from + group * pattern.stride, std::min(pattern.elements, count - at),
                    to + at);
    }
  }
}

template <class Bits>
void transpose_groups(const Pattern& pattern, const tensor::Block& block) {
  const int64_t rows = block.rows;
  const int64_t count = block.columns;
  constexpr int kSide = kLanes<Carrier<Bits>>;
  const int64_t height = std::min<int64_t>(kSide, rows);
  for (int64_t column = 0, group = 0, index = 0; column < count; column += kSide) {
    const int64_t width = std::min<int64_t>(kSide, count - column);
    int64_t offsets[kSide];
    for (int lane = 0; lane < kSide; ++lane) {
      if (index == pattern.elements) {
        index = 0;
        group += pattern.stride;
      }
      offsets[lane] = lane < width ? group + pattern.offsets[index++] : 0;
    }
    // The last square overlaps the one before.
    for (int64_t next = 0; next < rows; next += kSide) {
      const int64_t row = std::min(next, rows - height);
      transpose_corner(static_cast<const Bits*>(block.inputs[0].data) + row, offsets, width, height,
                       height == kSide,
                       static_cast<Bits*>(block.out) + row * block.out_stride + column,
                       block.out_stride);
    }
  }
}

template <class Bits>
constexpr tensor::PatternKernels kKernels = {kLanes<Carrier<Bits>>,
                                             find_windows<kLanes<Carrier<Bits>>>, gather<Bits>,
                                             transpose_groups<Bits>};

}  // namespace

const tensor::PatternKernels& pattern_kernels_for(int64_t size) {
  return size == 2 ? kKernels<uint16_t> : size == 4 ? kKernels<uint32_t> : kKernels<uint64_t>;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const kernels::tensor::PatternKernels& kernels::tensor::pattern_kernels(Isa isa,
                                                                        int64_t element_size) {
  return KERNELS_FOR_ISA(isa, pattern_kernels_for(element_size));
}
#endif
