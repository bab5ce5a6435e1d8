// The loops that serve every elementwise function.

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

/// One run of `count` outputs. `result(at)` gives the vector from `at` on, and `result(at, n)` the
/// first n lanes of it. `kUnroll` vectors go round the loop together.
template <int kUnroll, class D, class Stored, class Result>
HWY_INLINE void map_run(D d, Stored* out, int64_t count, bool streams, const Result& result) {
  constexpr int kWidth = hn::MaxLanes(D());
  constexpr int kStep = kUnroll * kWidth;
  // Long runs start with a short step that aligns the stores.
  const bool align = count >= 16 * kWidth;
  const bool bypass = streams && align;
  int64_t misaligned = align ? reinterpret_cast<uintptr_t>(out) / sizeof(Stored) % kWidth : 0;
  for (int64_t at = 0; at < count; misaligned = 0) {
    if constexpr (kUnroll <= 2) {
      // A store straight after its load suits the second cache best.
      for (; misaligned == 0 && bypass && at + kWidth <= count; at += kWidth)
        stream(result(at), d, out + at);
      for (; misaligned == 0 && at + kStep <= count; at += kStep) {
        unroll<kUnroll>([&](auto part) KERNELS_LAMBDA {
          store(result(at + part * kWidth), d, out + at + part * kWidth);
        });
      }
    }
    for (; kUnroll > 2 && misaligned == 0 && at + kStep <= count; at += kStep) {
      hn::Vec<D> values[kUnroll];
      unroll<kUnroll>([&](auto part) KERNELS_LAMBDA { values[part] = result(at + part * kWidth); });
      if (HWY_UNLIKELY(bypass)) {
        unroll<kUnroll>([&](auto part)
                            KERNELS_LAMBDA { stream(values[part], d, out + at + part * kWidth); });
      } else {
        unroll<kUnroll>([&](auto part)
                            KERNELS_LAMBDA { store(values[part], d, out + at + part * kWidth); });
      }
    }
    const int64_t lanes = std::min<int64_t>(kWidth - misaligned, count - at);
    if (lanes > 0) store(result(at, lanes), d, out + at, lanes);
    at += lanes;
  }
}

/// out = function(x, alpha) over a block of `Stored` values, in lanes of `Lane`.
template <class Stored, class Lane, int kUnroll, class Function>
HWY_INLINE void map_block(const tensor::Block& shared_block, const Function& function) {
  // A copy, which the stores can't alias.
  const tensor::Block block = shared_block;
  const Tag<Lane> d;
  const auto alpha = hn::Set(d, static_cast<Lane>(block.alpha));
  for (int64_t row = 0; row < block.rows; ++row) {
    const Stored* x =
        static_cast<const Stored*>(block.inputs[0].data) + row * block.inputs[0].stride;
    map_run<kUnroll>(d, static_cast<Stored*>(block.out) + row * block.out_stride, block.columns,
                     block.stream, [&](int64_t at, auto... count) KERNELS_LAMBDA {
                       return function(load(d, x + at, count...), alpha);
                     });
  }
}

/// A block of a function that costs no more than its loads. `result_of(row)` is as map_run's
/// `result`. Short rows have loops of their own, with next to nothing to set up.
template <class Stored, class D, class ResultOf>
HWY_INLINE void map_cheap_block(D d, const tensor::Block& block, const ResultOf& result_of) {
  constexpr int kWidth = hn::MaxLanes(D());
  const int64_t columns = block.columns;
  const auto out_of = [&](int64_t row) KERNELS_LAMBDA {
    return static_cast<Stored*>(block.out) + row * block.out_stride;
  };
  if (columns < kWidth) {
    for (int64_t row = 0; row < block.rows; ++row)
      store(result_of(row)(0, columns), d, out_of(row), columns);
  } else if (columns < 16 * kWidth) {
    for (int64_t row = 0; row < block.rows; ++row) {
      const auto result = result_of(row);
      Stored* const out = out_of(row);
      // The last vector overlaps the one before, and is read first in case out is an input.
      const auto last = result(columns - kWidth);
      for (int64_t at = 0; at < columns - kWidth; at += kWidth) store(result(at), d, out + at);
      store(last, d, out + columns - kWidth);
    }
  } else {
    for (int64_t row = 0; row < block.rows; ++row)
      map_run<2>(d, out_of(row), columns, block.stream, result_of(row));
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
