#include "kernels/matmul/pack.h"

#include <utility>

#include "kernels/core/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/pack.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/interleave-inl.h"
#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using gemm::Pairing;
using gemm::Panels;
using gemm::Source;

/// Presents a source as a matrix of words.
template <class Stored, Pairing kPairing>
struct Reader {
  using T = Compute<Stored>;
  static constexpr int kRowsAWord = kPairing == Pairing::rows ? 2 : 1;
  static constexpr int kColumnsAWord = kPairing == Pairing::columns ? 2 : 1;

  static constexpr bool kOneForOne = kPairing == Pairing::none;

  Source source;

  int64_t rows() const { return ceil_div(source.rows, kRowsAWord); }
  int64_t columns() const { return ceil_div(source.columns, kColumnsAWord); }
  /// The columns that lie in whole vectors.
  int64_t whole_columns() const { return round_down(source.columns / kColumnsAWord, kLanes<T>); }

  const std::byte* address(int64_t row, int64_t column) const {
    return bytes_of(source.data) + row * kRowsAWord * source.stride +
           column * kColumnsAWord * sizeof(Stored);
  }

  /// A vector of the words from (row, column) on. Without kWhole it may reach past the last column.
  template <bool kWhole>
  HWY_INLINE Vector<T> read(int64_t row, int64_t column) const {
    using Element = std::conditional_t<kPairing == Pairing::columns, Pair, Stored>;
    const auto words = [&](const std::byte* from) KERNELS_LAMBDA {
      if constexpr (kWhole) return load_words<Element>(from);
      return load_words<Element>(from, source.columns - column * kColumnsAWord);
    };
    const auto first = words(address(row, column));
    if constexpr (kPairing == Pairing::rows) {
      // A widened bf16 is the upper half of its float.
      const Tag<uint32_t> bits;
      const auto low = hn::BitCast(Tag<T>(), hn::ShiftRight<16>(hn::BitCast(bits, first)));
      if (2 * row + 1 == source.rows) return low;
      return hn::Or(low, words(address(row, column) + source.stride));
    }
    return first;
  }
};

using FloatReader = Reader<float, Pairing::none>;

template <class Reader>
void copy(const Source& source, const Panels& panels) {
  using T = typename Reader::T;
  const Tag<T> d;
  Reader reader{source};
  const Panels to = panels;
  // Dense rows are one long row, which wastes no lanes.
  if (Reader::kOneForOne && reader.address(1, 0) == reader.address(0, source.columns) &&
      to.row == source.columns * int64_t{sizeof(T)} && to.panel == 0) {
    reader.source.columns *= std::exchange(reader.source.rows, 1);
  }
  const int64_t whole = reader.whole_columns();
  const int64_t rest = reader.columns() - whole;
  // Rows are often too short for the hardware to see a stream in them.
  constexpr int64_t kRowsAhead = 4;
  for (int64_t row = 0; row < reader.rows(); ++row) {
    std::byte* panel = static_cast<std::byte*>(to.data) + row * to.row;
    int64_t inset = 0;
    for (int64_t column = 0; column < whole; column += kLanes<T>) {
      for (int part = 0; part < Reader::kRowsAWord; ++part) {
        prefetch(reader.address(row + kRowsAhead, column) + part * source.stride);
      }
      store(reader.template read<true>(row, column), d, as<T>(panel) + inset);
      inset += kLanes<T>;
      if (inset == to.width) {
        inset = 0;
        panel += to.panel;
      }
    }
    if (rest == 0) continue;
    const auto last = reader.template read<false>(row, whole);
    if (to.padded) {
      store(last, d, as<T>(panel) + inset);
    } else {
      store(last, d, as<T>(panel) + inset, rest);
    }
  }
}

/// Transposes the leading whole vectors of a source whose rows are kCount words and dense, and
/// leaves the rest in the arguments.
template <int kCount, class T>
void split_dense(Source& source, Panels& to) {
  for (; source.rows >= kLanes<T>; source.rows -= kLanes<T>) {
    Vector<T> rows[kCount];
    load_interleaved<kCount>(static_cast<const T*>(source.data), rows);
    auto* out = static_cast<std::byte*>(to.data);
    unroll<kCount>([&](auto row)
                       KERNELS_LAMBDA { store(rows[row], Tag<T>(), as<T>(out + row * to.row)); });
    source.data = bytes_of(source.data) + kCount * sizeof(Vector<T>);
    to.data = out + sizeof(Vector<T>);
  }
}

/// The same for a source of kCount rows, which become dense rows of kCount words.
template <int kCount, class T>
void join_dense(Source& source, Panels& to) {
  for (; source.columns >= kLanes<T>; source.columns -= kLanes<T>) {
    Vector<T> rows[kCount];
    unroll<kCount>([&](auto row) KERNELS_LAMBDA {
      rows[row] = load(Tag<T>(), as<T>(bytes_of(source.data) + row * source.stride));
    });
    store_interleaved<kCount>(rows, static_cast<T*>(to.data));
    source.data = bytes_of(source.data) + sizeof(Vector<T>);
    to.data = static_cast<std::byte*>(to.data) + kCount * sizeof(Vector<T>);
  }
}

template <class Reader>
void transpose_words(const Source& source, const Panels& panels) {
  using T = typename Reader::T;
  constexpr int kSide = kLanes<T>;
  const Tag<T> d;
  Source from = source;
  Panels rest = panels;
  // A few dense channels take a fraction of a whole square's shuffles.
  if constexpr (std::is_same_v<Reader, FloatReader>) {
    unroll<8>([&](auto index) KERNELS_LAMBDA {
      constexpr int kCount = index + 1;
      constexpr int64_t kBytes = kCount * sizeof(T);
      if constexpr (interleaves(kCount)) {
        if (from.data != source.data) return;
        if (source.columns == kCount && source.stride == kBytes && source.rows >= kSide &&
            source.rows <= panels.width) {
          split_dense<kCount, T>(from, rest);
        } else if (source.rows == kCount && panels.row == kBytes && !panels.padded &&
                   source.columns >= kSide) {
          join_dense<kCount, T>(from, rest);
        }
      }
    });
  }
  const Reader reader{from};
  const Panels to = rest;
  const int64_t whole = reader.whole_columns();
  auto* panel = static_cast<std::byte*>(to.data);
  int64_t inset = 0;
  for (int64_t row = 0; row < reader.rows(); row += kSide) {
    const int64_t height = std::min<int64_t>(kSide, reader.rows() - row);
    for (int64_t column = 0; column < reader.columns(); column += kSide) {
      std::byte* out = panel + column * to.row + inset * sizeof(T);
      Vector<T> square[kSide];
      if (height == kSide && column < whole) {
#pragma GCC unroll 16
        for (int i = 0; i < kSide; ++i) {
          prefetch(reader.address(row + i + kSide, column));
          square[i] = reader.template read<true>(row + i, column);
        }
        transpose(d, square);
#pragma GCC unroll 16
        for (int i = 0; i < kSide; ++i) store(square[i], d, as<T>(out + i * to.row));
        continue;
      }
      const int64_t count = reader.columns() - column;
      const int64_t lanes = to.padded ? kSide : height;
      const auto read = [&](int i) KERNELS_LAMBDA {
        return i < height ? reader.template read<false>(row + i, column) : hn::Zero(d);
      };
      // Half the columns fit half the vectors, and take under half the shuffles.
      if constexpr (sizeof(square[0]) > 16) {
        if (count <= kSide / 2) {
#pragma GCC unroll 8
          for (int i = 0; i < kSide / 2; ++i)
            square[i] = hn::ConcatLowerLower(d, read(i + kSide / 2), read(i));
          transpose_within_halves<kSide / 2>(d, square);
#pragma GCC unroll 8
          for (int i = 0; i < kSide / 2; ++i) {
            if (i < count) store(square[i], d, as<T>(out + i * to.row), lanes);
          }
          continue;
        }
      }
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) square[i] = read(i);
      transpose(d, square);
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) {
        if (i < count) store(square[i], d, as<T>(out + i * to.row), lanes);
      }
    }
    inset += kSide;
    if (inset == to.width) {
      inset = 0;
      panel += to.panel;
    }
  }
}

template <class Stored, Pairing kPairing = Pairing::none>
gemm::Packers packers_of() {
  if constexpr (kPairing != Pairing::none && !kHasPairs) {
    return {};
  } else {
    return {&copy<Reader<Stored, kPairing>>, &transpose_words<Reader<Stored, kPairing>>};
  }
}

}  // namespace

gemm::Packers packers_for(DType dtype, Pairing pairing) {
  if (pairing == Pairing::columns) return packers_of<BFloat16, Pairing::columns>();
  if (pairing == Pairing::rows) return packers_of<BFloat16, Pairing::rows>();
  return visit_floating(dtype, [](auto zero) { return packers_of<decltype(zero)>(); });
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::gemm::Packers kernels::gemm::packers(Isa isa, DType dtype, Pairing pairing) {
  return KERNELS_FOR_ISA(isa, packers_for(dtype, pairing));
}
#endif
