// sort and topk, on integer keys that are in the order wanted. Many lines go through a sorting
// network, one a lane; a lone or very long line goes to vqsort.
#include <hwy/contrib/sort/vqsort.h>

#include "kernels/tensor/lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/sort_lines.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/network-inl.h"
#include "kernels/tensor/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

/// The size of the pieces that the network sorts: it keeps the least of each.
int64_t piece_size(int64_t kept) {
  return std::max<int64_t>(kNetworkBlock, std::bit_ceil<uint64_t>(kept));
}

/// How many candidates a lone line collects before it drops all but the best.
int64_t candidate_limit(int64_t length, int64_t kept) { return std::min(length, 2 * kept + 256); }

/// Whether the network beats vqsort on `lines` lines that share vectors. Per element, in cycles:
/// the network makes log²/4 comparisons, and vqsort is near 0.6 · log of the part it must sort.
template <class Key>
bool network_wins(int64_t lines, int64_t length, int64_t kept) {
  const int64_t piece = piece_size(kept);
  if (piece * sizeof(Vector<Key>) > 16 << 20) return false;
  const double levels = std::bit_width<uint64_t>(piece);
  const double network = (levels * levels / 6 + 4) / std::min<int64_t>(lines, kLanes<Key>);
  const double sorted_share = std::min(1.0, 4.0 * candidate_limit(length, kept) / length);
  return network < 0.15 * levels * sizeof(Key) * sorted_share + 0.15 + 100.0 / length;
}

template <class T, bool kDescending>
struct Sorter {
  using Key = hwy::MakeSigned<T>;
  using Keys = Vector<Key>;
  static constexpr int kWidth = kLanes<T>;
  static constexpr Tag<T> d{};
  static constexpr Tag<Key> keys{};

  /// Its own inverse: a negative float's magnitude counts backwards.
  static HWY_INLINE Keys mirror_negatives(Keys bits) {
    return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), last_key()));
  }

  static HWY_INLINE Keys last_key() { return hn::Set(keys, std::numeric_limits<Key>::max()); }

  /// A NaN loses its sign, which puts it above +∞.
  static HWY_INLINE Keys to_key(Vector<T> x) {
    const Keys key =
        mirror_negatives(hn::BitCast(keys, hn::IfThenElse(hn::IsNaN(x), hn::Abs(x), x)));
    return kDescending ? hn::Not(key) : key;
  }

  static HWY_INLINE Vector<T> to_value(Keys key) {
    return hn::BitCast(d, mirror_negatives(kDescending ? hn::Not(key) : key));
  }

  /// `fetch(first, count, to)` brings elements of the lines as keys. The first `kept` of the
  /// scratch end up sorted.
  template <class Fetch>
  static HWY_INLINE void sort_lanes(const tensor::LineBatch& batch, const Fetch& fetch) {
    const int64_t piece = piece_size(batch.kept);
    auto* const best = static_cast<Keys*>(batch.scratch);
    for (int64_t first = 0; first < batch.length; first += piece) {
      Keys* const to = first == 0 ? best : best + piece;
      const int64_t used = std::min(piece, batch.length - first);
      fetch(first, used, to);
      for (int64_t at = used; at < piece; ++at) to[at] = last_key();
      sort_network(to, piece, used);
      if (first > 0) keep_least(best, to, piece);
    }
  }

  /// Collects the keys that beat the worst of the best so far; most vectors have none.
  static void sort_line(const T* x, const tensor::LineBatch& batch, T* out) {
    auto* const found = static_cast<Key*>(batch.scratch);
    const int64_t limit = candidate_limit(batch.length, batch.kept);
    for_each_vector<T>(0, limit, [&](int64_t at, auto... count) KERNELS_LAMBDA {
      store(to_key(load(d, x + at, count...)), keys, found + at);
    });
    int64_t size = limit;
    for (int64_t at = limit; at < batch.length;) {
      hwy::VQSelect(found, size, batch.kept - 1, hwy::SortAscending());
      size = batch.kept;
      const Keys worst = hn::Set(keys, found[size - 1]);
      const auto collect = [&](Keys key, auto better) KERNELS_LAMBDA {
        if (!hn::AllFalse(keys, better)) size += hn::CompressStore(key, better, keys, found + size);
      };
      for (; at + kWidth <= batch.length && size < limit; at += kWidth) {
        const Keys key = to_key(load(d, x + at));
        collect(key, hn::Lt(key, worst));
      }
      if (at >= batch.length || size >= limit) continue;
      const Keys key = to_key(load(d, x + at, batch.length - at));
      collect(key, hn::And(hn::Lt(key, worst), hn::FirstN(keys, batch.length - at)));
      at = batch.length;
    }
    if (size > 256 && batch.kept < size * 3 / 4) {
      hwy::VQSelect(found, size, batch.kept - 1, hwy::SortAscending());
      size = batch.kept;
    }
    hwy::VQSort(found, size, hwy::SortAscending());
    for_each_vector<T>(0, batch.kept, [&](int64_t at, auto... count) KERNELS_LAMBDA {
      store(to_value(load(keys, found + at)), d, out + at, count...);
    });
  }

  static HWY_INLINE void prefetch_square(const T* data, int64_t first) {
    unroll<kWidth * kWidth * sizeof(T) / 64>(
        [&](auto line) KERNELS_LAMBDA { prefetch(data, first * sizeof(T) + line * 64); });
  }

  static void sort_rows_in_lanes(const T* x, int64_t lines, const tensor::LineBatch& batch,
                                 T* out) {
    Vector<T> square[kWidth];
    sort_lanes(batch, [&](int64_t first, int64_t count, Keys* to) KERNELS_LAMBDA {
      for (int64_t at = 0; at < count; at += kWidth) {
        const int64_t here = std::min<int64_t>(kWidth, count - at);
        unroll<kWidth>([&](auto line) KERNELS_LAMBDA {
          square[line] =
              load(d, x + std::min<int64_t>(line, lines - 1) * batch.length + first + at, here);
        });
        // The next lines, in memory's order; they arrive while these are sorted.
        prefetch_square(x, kWidth * (batch.length + first + at));
        transpose(d, square);
        unroll<kWidth>([&](auto step) KERNELS_LAMBDA { to[at + step] = to_key(square[step]); });
      }
    });
    for (int64_t at = 0; at < batch.kept; at += kWidth) {
      unroll<kWidth>([&](auto step) KERNELS_LAMBDA {
        square[step] = to_value(static_cast<Keys*>(batch.scratch)[at + step]);
      });
      prefetch_square(out, kWidth * (batch.kept + at));
      transpose(d, square);
      unroll<kWidth>([&](auto line) KERNELS_LAMBDA {
        if (line < lines)
          store(square[line], d, out + line * batch.kept + at,
                std::min<int64_t>(kWidth, batch.kept - at));
      });
    }
  }

  static void rows(const tensor::LineBatch& shared_batch) {
    const tensor::LineBatch batch = shared_batch;
    for (int64_t row = 0; row < batch.count;) {
      const T* x = static_cast<const T*>(batch.x) + row * batch.length;
      T* out = static_cast<T*>(batch.out) + row * batch.kept;
      const int64_t lines = std::min<int64_t>(kWidth, batch.count - row);
      const bool in_lanes = network_wins<Key>(lines, batch.length, batch.kept);
      in_lanes ? sort_rows_in_lanes(x, lines, batch, out) : sort_line(x, batch, out);
      row += in_lanes ? lines : 1;
    }
  }

  static void columns(const tensor::LineBatch& shared_batch) {
    const tensor::LineBatch batch = shared_batch;
    for (int64_t column = 0; column < batch.count; column += kWidth) {
      const int64_t lines = std::min<int64_t>(kWidth, batch.count - column);
      const T* x = static_cast<const T*>(batch.x) + column;
      T* out = static_cast<T*>(batch.out) + column;
      sort_lanes(batch, [&](int64_t first, int64_t count, Keys* to) KERNELS_LAMBDA {
        for (int64_t at = 0; at < count; ++at)
          to[at] = to_key(load(d, x + (first + at) * batch.stride, lines));
      });
      for (int64_t at = 0; at < batch.kept; ++at)
        store(to_value(static_cast<Keys*>(batch.scratch)[at]), d, out + at * batch.stride, lines);
    }
  }
};

}  // namespace

template <class T, bool kDescending>
tensor::LineOperation sort_operation(const tensor::Lines& lines, int64_t kept) {
  using Lines = Sorter<T, kDescending>;
  using Key = typename Lines::Key;
  // Lines side by side go through the network as they lie if they fill most of a vector, or if
  // there are too few of them to fill one better as rows.
  const bool as_columns =
      lines.inner >= lines.length || piece_size(kept) * sizeof(Vector<Key>) <= 16 << 20;
  const bool stay = lines.inner >= kLanes<T> * 3 / 4 ||
                    (lines.outer == 1 && network_wins<Key>(lines.inner, lines.length, kept));
  const bool may_use_network = as_columns || network_wins<Key>(lines.count(), lines.length, kept);
  const int64_t pieces = piece_size(kept) >= lines.length ? 1 : 2;
  const bool lone = lines.count() < 4 && lines.inner == 1 &&
                    !network_wins<Key>(lines.count(), lines.length, kept);
  const int64_t network_bytes =
      may_use_network && !lone ? pieces * piece_size(kept) * sizeof(Vector<Key>) : 0;
  const int64_t line_bytes = (candidate_limit(lines.length, kept) + 2 * kLanes<T>)*sizeof(T);
  return {Lines::rows,
          Lines::columns,
          sizeof(T),
          sizeof(T),
          /*small_slab=*/as_columns ? 2 * kLanes<T> : 0,
          /*few_columns=*/as_columns && stay ? 0 : lines.inner + 1,
          0.1 * sizeof(T),
          std::max(network_bytes, line_bytes),
          /*rows_in_lanes=*/true};
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::tensor {

LineOperation sort_lines(Isa isa, DType dtype, const Lines& lines, int64_t kept, bool descending) {
  const auto choose = [&]<class T>(T /*zero*/) {
    return descending ? KERNELS_FOR_ISA(isa, sort_operation<T, true>(lines, kept))
                      : KERNELS_FOR_ISA(isa, sort_operation<T, false>(lines, kept));
  };
  return dtype == DType::f64 ? choose(double{}) : choose(float{});
}

}  // namespace kernels::tensor
#endif
