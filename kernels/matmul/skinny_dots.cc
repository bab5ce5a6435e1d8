// Skinny products as dot products.
#include "kernels/matmul/skinny.h"

#include <bit>

#include "kernels/core/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/skinny_dots.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using gemm::kDotColumns;
using gemm::Skinny;

/// A step holds each row's vector and its kDotColumns sums, and one vector of `many`.
constexpr int kDotRows = (kRegisters - 1) / (kDotColumns + 1);

/// The sum of a vector's 128-bit blocks.
template <class D>
HWY_INLINE auto fold_blocks(D /*d*/, hn::Vec<D> values) {
  if constexpr (hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) == 16) {
    return values;
  } else {
    const hn::Half<D> half;
    return fold_blocks(half, hn::Add(hn::LowerHalf(half, values), hn::UpperHalf(half, values)));
  }
}

template <class D>
HWY_INLINE hn::Vec<D> add_interleaved(D d, hn::Vec<D> first, hn::Vec<D> second) {
  return hn::Add(hn::InterleaveLower(d, first, second), hn::InterleaveUpper(d, first, second));
}

/// Stores, or adds to `to`, the sum of the lanes of each of four vectors.
template <class T>
HWY_INLINE void reduce_four(const Vector<T>* sums, bool accumulate, T* to) {
  const Tag<T> d;
  const hn::Full128<T> block;
  const auto emit = [&](Vector<T> blocks, T* first) KERNELS_LAMBDA {
    const auto total = fold_blocks(d, blocks);
    hn::StoreU(accumulate ? hn::Add(total, hn::LoadU(block, first)) : total, block, first);
  };
  const auto low = add_interleaved(d, sums[0], sums[1]);
  const auto high = add_interleaved(d, sums[2], sums[3]);
  if constexpr (std::is_same_v<T, double>) {
    emit(low, to);
    emit(high, to + 2);
  } else {
    const Tag<double> pairs;
    const auto first = hn::BitCast(pairs, low);
    const auto second = hn::BitCast(pairs, high);
    emit(hn::Add(hn::BitCast(d, hn::InterleaveLower(pairs, first, second)),
                 hn::BitCast(d, hn::InterleaveUpper(pairs, first, second))),
         to);
  }
}

/// Dot products that are no longer than kSlot lanes, of which a vector holds several.
template <class Stored, int kSlot>
struct ShortDots {
  using T = Compute<Stored>;
  static constexpr int kWidth = kLanes<T>;
  static constexpr int kRuns = kWidth / kSlot;

  /// A slot for each of `run(first)` and those after it.
  template <class Element, class D, class Run>
  static HWY_INLINE hn::Vec<D> slots(D d, int64_t depth, int first, const Run& run) {
    if constexpr (hn::MaxLanes(D()) == kSlot) {
      return load(d, as<Element>(run(first)), depth);
    } else {
      const hn::Half<D> half;
      return hn::Combine(d, slots<Element>(half, depth, first + hn::MaxLanes(half) / kSlot, run),
                         slots<Element>(half, depth, first, run));
    }
  }

  /// The sums of each kCount neighbouring lanes of as many vectors, in order.
  template <int kCount>
  static HWY_INLINE Vector<T> sum_slots(Vector<T> left, const Vector<T>* right) {
    if constexpr (kCount == 1) {
      return hn::Mul(left, *right);
    } else {
      const Tag<T> d;
      const auto low = sum_slots<kCount / 2>(left, right);
      const auto high = sum_slots<kCount / 2>(left, right + kCount / 2);
      return hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
    }
  }

  static void multiply(const Skinny dots) {
    if constexpr (kSlot < kWidth) {
      if (dots.depth > kSlot) return ShortDots<Stored, 2 * kSlot>::multiply(dots);
    }
    const Tag<T> d;
    // Where a vector's runs lie within a vector's length, one load and one shuffle bring them all.
    const int64_t stride = dots.many_row / int64_t{sizeof(Stored)};
    const int64_t span = (kRuns - 1) * stride + dots.depth;
    const bool together = kRuns > 1 && span <= kWidth;
    const hn::RebindToSigned<Tag<T>> integers;
    const auto lane = hn::Iota(integers, 0);
    const auto place = hn::And(lane, hn::Set(integers, kSlot - 1));
    const auto used = hn::RebindMask(d, hn::Lt(place, hn::Set(integers, dots.depth)));
    const auto starts = hn::Mul(hn::ShiftRight<std::countr_zero(unsigned{kSlot})>(lane),
                                hn::Set(integers, together ? stride : 0));
    const auto spread =
        hn::IndicesFromVec(d, hn::And(hn::Add(starts, place), hn::Set(integers, kWidth - 1)));

    for (int64_t row = 0; row < dots.rows; ++row) {
      const auto left = slots<T>(d, dots.depth, 0, [&](int /*slot*/) KERNELS_LAMBDA {
        return dots.few + row * dots.few_row;
      });
      const auto emit = [&](int64_t column, const auto& runs_from, auto... count) KERNELS_LAMBDA {
        Vector<T> right[kSlot];
        unroll<kSlot>([&](auto index)
                          KERNELS_LAMBDA { right[index] = runs_from(column + index * kRuns); });
        T* out = as<T>(dots.sums + row * dots.sums_row) + column;
        const auto sums = sum_slots<kSlot>(left, right);
        store(dots.accumulate ? hn::Add(sums, load(d, out, count...)) : sums, d, out, count...);
      };
      const auto shuffled = [&](int64_t column) KERNELS_LAMBDA {
        const auto runs = load(d, as<Stored>(dots.many + column * dots.many_row), span);
        return hn::IfThenElseZero(used, hn::TableLookupLanes(runs, spread));
      };
      const auto singly = [&](int64_t column) KERNELS_LAMBDA {
        return slots<Stored>(d, dots.depth, 0, [&](int slot) KERNELS_LAMBDA {
          return dots.many + (column + slot) * dots.many_row;
        });
      };
      const auto up_to_last = [&](int64_t column) KERNELS_LAMBDA {
        return slots<Stored>(d, dots.depth, 0, [&](int slot) KERNELS_LAMBDA {
          return dots.many + std::min(column + slot, dots.columns - 1) * dots.many_row;
        });
      };
      int64_t column = 0;
      for (; together && column + kWidth <= dots.columns; column += kWidth) emit(column, shuffled);
      for (; column + kWidth <= dots.columns; column += kWidth) emit(column, singly);
      if (column < dots.columns) emit(column, up_to_last, dots.columns - column);
    }
  }
};

template <class Stored>
struct DotTiles {
  using T = Compute<Stored>;
  using V = Vector<T>;
  static constexpr bool kPairs = std::is_same_v<Stored, Pair>;
  using Word = std::conditional_t<kPairs, Pair, T>;
  static constexpr int kRuns = 8;
  static constexpr int kElements = kLanes<T> * (kPairs ? 2 : 1);
  static constexpr int64_t kManyBytes = kLanes<T> * sizeof(Stored);

  static constexpr int64_t kStepBytes = kDotColumns * kManyBytes;

  /// Rows [row, row + kRows) against a range of columns. `ahead` may be null.
  template <int kRows>
  static void run(const Skinny& dots, int64_t row, Range columns, gemm::Lookahead* ahead) {
    const auto few_rows = evenly_spaced<kRows>(dots.few_row);
    const int64_t steps = dots.depth / kElements;
    const int64_t rest = dots.depth % kElements;
    for (int64_t column = columns.begin; column < columns.end; column += kDotColumns) {
      const std::byte* few = dots.few + row * dots.few_row;
      const std::byte* many = dots.many + column * dots.many_row;
      // Past the last column it is repeated, into the padding of the sums.
      RowOffsets<kDotColumns> many_rows;
      unroll<kDotColumns>([&](auto index) KERNELS_LAMBDA {
        many_rows[index] = std::min<int64_t>(index, dots.columns - 1 - column) * dots.many_row;
      });
      Tile<Stored, kRows, kDotColumns> tile;
      const auto step = [&](auto... count) KERNELS_LAMBDA {
        V left[kRows];
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i) left[i] = load_words<Word>(few + few_rows[i], count...);
#pragma GCC unroll 8
        for (int j = 0; j < kDotColumns; ++j) {
          V right = load_words<Stored>(many + many_rows[j], count...);
          if constexpr (kRows > 1) keep_in_register(right);
#pragma GCC unroll 8
          for (int i = 0; i < kRows; ++i) {
            tile.sums[i][j] = multiply_add<Stored>(left[i], right, tile.sums[i][j]);
          }
        }
        few += sizeof(V);
        many += kManyBytes;
        asm("" : "+r"(few), "+r"(many));
      };
      if (ahead != nullptr) {
        gemm::Lookahead cursor = *ahead;
        for (int64_t left = steps; left > 0; --left) {
          prefetch_run<kStepBytes>(cursor.next);
          cursor.advance();
          step();
        }
        // The last, partial step has its share too.
        if (rest != 0) {
          prefetch_run<kStepBytes>(cursor.next);
          cursor.advance();
        }
        *ahead = cursor;
      } else {
        for (int64_t left = steps; left > 0; --left) step();
      }
      if (rest != 0) step(rest);
      std::byte* out = dots.sums + row * dots.sums_row + column * sizeof(T);
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        reduce_four(tile.sums[i], dots.accumulate, as<T>(out + i * dots.sums_row));
      }
    }
  }

  /// One row against the first `length` columns of each of kRuns equal runs, side by side. Each
  /// run is then one long stream, and memory is fastest when the hardware follows several.
  static void run_streams(const Skinny& dots, int64_t length) {
    const auto runs = evenly_spaced<kRuns>(length * dots.many_row);
    const int64_t steps = dots.depth / kElements;
    const int64_t rest = dots.depth % kElements;

    for (int64_t column = 0; column < length; ++column) {
      const std::byte* few = dots.few;
      const std::byte* many = dots.many + column * dots.many_row;
      Tile<Stored, 1, kRuns> tile;
      const auto step = [&](auto... count) KERNELS_LAMBDA {
        const V left = load_words<Word>(few, count...);
        tile.each([&](V& sum, int /*row*/, int run) KERNELS_LAMBDA {
          prefetch_widened<Stored>(many + runs[run]);
          sum = multiply_add<Stored>(left, load_words<Stored>(many + runs[run], count...), sum);
        });
        few += sizeof(V);
        many += kManyBytes;
      };
      for (int64_t left = steps; left > 0; --left) step();
      if (rest != 0) step(rest);
      std::array<T, kRuns> totals;
      for (int run = 0; run < kRuns; run += 4) reduce_four(tile.sums[0] + run, false, &totals[run]);
      for (int run = 0; run < kRuns; ++run) {
        T& sum = as<T>(dots.sums)[run * length + column];
        sum = dots.accumulate ? sum + totals[run] : totals[run];
      }
    }
  }

  template <int... kIndex>
  static constexpr auto table(std::integer_sequence<int, kIndex...> /*indices*/) {
    return std::array{&run<kIndex + 1>...};
  }

  static void multiply(const Skinny& dots) {
    static constexpr auto kTable = table(std::make_integer_sequence<int, kDotRows>());
    if constexpr (!kPairs) {
      if (gemm::dots_are_short(dots.rows, dots.columns, dots.depth, kElements))
        return ShortDots<Stored, 16 / sizeof(T)>::multiply(dots);
    }
    if (dots.rows == 1 && dots.depth >= 4 * kElements) {
      const int64_t length = dots.columns / kRuns;
      run_streams(dots, length);
      if (length * kRuns < dots.columns) run<1>(dots, 0, {length * kRuns, dots.columns}, nullptr);
      return;
    }
    if (dots.rows <= kDotRows && dots.ahead == 0) {
      return kTable[dots.rows - 1](dots, 0, {0, dots.columns}, nullptr);
    }
    const int64_t tiles = ceil_div(dots.rows, kDotRows);
    const int64_t height = dots.rows / tiles;
    const int64_t taller = dots.rows % tiles;
    // A group of columns stays in the first cache for all its tiles, and they share the
    // prefetching of a later one, in the order that it lies in.
    const int64_t steps = ceil_div(dots.depth, kElements);
    const int64_t group = kDotColumns * std::clamp<int64_t>((tiles > 1 ? 32 : 256) / steps, 1, 16);
    const int64_t run_bytes = dots.depth * (kManyBytes / kElements);
    gemm::Lookahead pace;
    if (dots.ahead != 0) {
      const int64_t all_steps = tiles * steps * group / kDotColumns;
      pace = gemm::Lookahead::over(dots.many + dots.ahead, dots.many_row, group, run_bytes,
                                   all_steps, kStepBytes);
    }
    for (int64_t column = 0; column < dots.columns; column += group) {
      gemm::Lookahead ahead = pace.moved(dots.ahead != 0 ? column * dots.many_row : 0);
      for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
        const int64_t rows = height + (tile < taller ? 1 : 0);
        kTable[rows - 1](dots, row, {column, std::min(column + group, dots.columns)},
                         dots.ahead != 0 ? &ahead : nullptr);
        row += rows;
      }
    }
  }
};

}  // namespace

gemm::SkinnyKernel dot_kernel_for(gemm::Format format) {
  using Halves = std::conditional_t<kHasPairs, Pair, BFloat16>;
  constexpr std::array kKernels = {&DotTiles<float>::multiply, &DotTiles<double>::multiply,
                                   &DotTiles<Float16>::multiply, &DotTiles<BFloat16>::multiply,
                                   &DotTiles<Halves>::multiply};
  return kKernels[static_cast<size_t>(format)];
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::gemm::SkinnyKernel kernels::gemm::dot_kernel(Isa isa, Format format) {
  return KERNELS_FOR_ISA(isa, dot_kernel_for(format));
}
#endif
