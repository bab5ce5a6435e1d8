// The one loop that serves every elementwise function.

#include "kernels/tensor/blocks.h"

#if defined(KERNELS_TENSOR_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELS_TENSOR_MAP_INL_H
#undef KERNELS_TENSOR_MAP_INL_H
#else
#define KERNELS_TENSOR_MAP_INL_H
#endif

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// A store that bypasses the caches, to an address aligned to its size.
template <class D, class Stored>
HWY_INLINE void stream(hn::Vec<D> values, D d, Stored* to) {
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
    hn::Stream(values, d, to);
  } else {
    hn::Stream(narrow<Stored>(d, values), hn::Rebind<uint16_t, D>(), &to->bits);
  }
}

/// Rows of at most a vector, as broadcasting over a few channels gives.
template <class Stored, class D, class Function>
HWY_INLINE void map_short_rows(D d, const tensor::Block& block, const Function& function) {
  for (int64_t row = 0; row < block.rows; ++row) {
    const auto read = [&](const tensor::Block::Input& input) KERNELS_LAMBDA {
      const Stored* from = static_cast<const Stored*>(input.data) + row * input.stride;
      return input.broadcast ? hn::BroadcastLane<0>(load(d, from, 1))
                             : load(d, from, block.columns);
    };
    store(function(read(block.inputs[0]), read(block.inputs[1])), d,
          static_cast<Stored*>(block.out) + row * block.out_stride, block.columns);
  }
}

/// out = function(x, y) over a block of `Stored` values, in lanes of `Lane`. With one input, y is
/// alpha. `kUnroll` vectors go round the loop together.
template <class Stored, class Lane, int kInputs, int kUnroll, class Function>
HWY_INLINE void map_block(const tensor::Block& shared_block, const Function& function) {
  // A copy, which the stores can't alias.
  const tensor::Block block = shared_block;
  constexpr int kWidth = kLanes<Lane>;
  constexpr int kStep = kUnroll * kWidth;
  const Tag<Lane> d;
  const auto alpha = hn::Set(d, static_cast<Lane>(block.alpha));
  // A broadcast input is read from here, at an offset that a mask keeps at 0.
  alignas(64) Stored repeated[kInputs][kStep];

  if constexpr (kInputs == 2) {
    if (block.columns <= kWidth) return map_short_rows<Stored>(d, block, function);
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    const Stored* from[kInputs];
    int64_t moves[kInputs];
    unroll<kInputs>([&](auto input) KERNELS_LAMBDA {
      from[input] =
          static_cast<const Stored*>(block.inputs[input].data) + row * block.inputs[input].stride;
      moves[input] = -1;
      if (kInputs == 1 || !block.inputs[input].broadcast) return;
      using Bits = hwy::UnsignedFromSize<sizeof(Stored)>;
      const hn::Rebind<Bits, Tag<Lane>> bits;
      const auto value = hn::Set(bits, std::bit_cast<Bits>(*from[input]));
      unroll<kUnroll>([&](auto part) KERNELS_LAMBDA {
        hn::Store(value, bits, reinterpret_cast<Bits*>(repeated[input]) + part * kWidth);
      });
      from[input] = repeated[input];
      moves[input] = 0;
    });
    const auto result = [&](int64_t at, int part, auto... count) KERNELS_LAMBDA {
      const auto x = load(d, from[0] + (at & moves[0]) + part * kWidth, count...);
      if constexpr (kInputs == 1) return function(x, alpha);
      return function(
          x, load(d, from[kInputs - 1] + (at & moves[kInputs - 1]) + part * kWidth, count...));
    };

    Stored* const out = static_cast<Stored*>(block.out) + row * block.out_stride;
    // Long rows start with a short step that aligns the stores.
    const bool align = block.columns >= 32 * kWidth;
    const bool bypass = block.stream && align;
    for (int64_t at = 0; at < block.columns;) {
      const int64_t misaligned =
          align ? reinterpret_cast<uintptr_t>(out + at) / sizeof(Stored) % kWidth : 0;
      for (; misaligned == 0 && at + kStep <= block.columns; at += kStep) {
        Vector<Lane> values[kUnroll];
        unroll<kUnroll>([&](auto part) KERNELS_LAMBDA { values[part] = result(at, part); });
        if (bypass) {
          unroll<kUnroll>(
              [&](auto part) KERNELS_LAMBDA { stream(values[part], d, out + at + part * kWidth); });
        } else {
          unroll<kUnroll>([&](auto part)
                              KERNELS_LAMBDA { store(values[part], d, out + at + part * kWidth); });
        }
      }
      const int64_t count = std::min<int64_t>(kWidth - misaligned, block.columns - at);
      if (count > 0) store(result(at, 0, count), d, out + at, count);
      at += count;
    }
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
