#include "kernels/gpu/tensor_sort.h"

#include "kernels/gpu/memory.cuh"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu::tensors {
namespace {

constexpr int kHeld = 1 << kSortBits;

/// Floating-point bits as unsigned keys, which rise in the order asked for.
template <class Key>
struct Order {
  static constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  static constexpr Key kInfinity = sizeof(Key) == 4 ? 0x7F800000 : 0x7FF0000000000000;
  static constexpr Key kOnes = ~Key{0};

  Key reversal;

  KERNELS_DEVICE explicit Order(bool descending) : reversal(descending ? kOnes : 0) {}

  /// A value that none comes after: −∞, or the last NaN.
  KERNELS_DEVICE Key padding() const { return reversal != 0 ? kSign | kInfinity : ~kSign; }

  KERNELS_DEVICE Key key(Key bits) const {
    const bool negative = bits - kSign <= kInfinity;
    return (negative ? ~bits : bits | kSign) ^ reversal;
  }

  KERNELS_DEVICE Key bits(Key key) const {
    key ^= reversal;
    return key >= kSign ? key - kSign : ~key;
  }
};

/// A thread's keys: those of the tile whose indexes differ only in kSortBits bits, from `low` up.
template <class Key>
struct Held {
  Key keys[kHeld];

  template <class Move>
  KERNELS_DEVICE void each(int low, Move move) {
    const int thread = threadIdx.x;
    Key* const first = dynamic_shared<Key>() + padded_key((thread >> low << (low + kSortBits)) +
                                                          (thread & ((1 << low) - 1)));
#pragma unroll
    for (int index = 0; index < kHeld; ++index) move(keys[index], first[padded_key(index << low)]);
  }
  KERNELS_DEVICE void get(int low) {
    each(low, [](Key& key, const Key& cell) { key = cell; });
  }
  KERNELS_DEVICE void put(int low) {
    each(low, [](const Key& key, Key& cell) { cell = key; });
  }

  /// Orders each pair whose indexes differ by this mask.
  template <int kMask>
  KERNELS_DEVICE void order() {
#pragma unroll
    for (int index = 0; index < kHeld; ++index) {
      if ((index ^ kMask) < index) continue;
      const Key left = keys[index];
      const Key right = keys[index ^ kMask];
      keys[index] = left < right ? left : right;
      keys[index ^ kMask] = left < right ? right : left;
    }
  }

  /// The steps of a bitonic merge for the lowest `bits` of the index.
  KERNELS_DEVICE void merge(int bits) {
    if (bits > 3) order<8>();
    if (bits > 2) order<4>();
    if (bits > 1) order<2>();
    order<1>();
  }

  /// Sorts each 2^bits neighbours, or all of them. Each merge starts by folding its halves
  /// together.
  KERNELS_DEVICE void sort(int bits) {
    if (bits > 0) order<1>();
    if (bits > 1) order<3>(), merge(1);
    if (bits > 2) order<7>(), merge(2);
    if (bits > 3) order<15>(), merge(3);
  }

  /// Merges bitonic sequences of 2^bits through the tile. The thread starts with keys from the top
  /// bits, and ends with neighbours.
  KERNELS_DEVICE void merge_tile(int bits) {
#pragma unroll 1
    for (int low = bits - kSortBits;;) {
      merge(bits - low);
      if (low == 0) return;
      put(low);
      bits = low;
      low = max(low - kSortBits, 0);
      meet(bits + kSortBits);
      get(low);
    }
  }

  /// Waits for the threads that hold the same 2^bits keys.
  static KERNELS_DEVICE void meet(int bits) {
    if (1 << bits <= kHeld * kWarp) {
      sync_warp();
    } else {
      __syncthreads();
    }
  }
};

template <class Key>
KERNELS_DEVICE Key* line_of(const SortArray& array, uint32_t line) {
  const uint32_t column = array.inner.split(line);
  return static_cast<Key*>(array.data) + size_t{line} * array.inner.value() * array.length + column;
}

/// Calls `visit(turn, index, exists, element)` for each of the thread's kHeld cells of a tile of
/// pieces, where neighbouring threads have neighbours in the array. A piece has its first `kept`
/// keys there, `pitch` after those of the last. The element of a cell that doesn't exist is some
/// other one.
template <class Key, class Visit>
KERNELS_DEVICE void each_cell(const SortJob& job, const SortArray& array, int pitch, int kept,
                              Visit visit) {
  // A tile is several whole lines, or one piece of a row.
  const int line_bits = job.tile_bits - job.piece_bits;
  uint32_t first_line = blockIdx.x << line_bits;
  const int lines = min(job.count - first_line, 1U << line_bits);
  const int piece = job.in_line.split(first_line);
  const int ranks = min(job.in.length - (piece << job.piece_bits), kept);
  if (array.inner.value() == 1) {
    Key* const first = line_of<Key>(array, first_line) + piece * pitch;
#pragma unroll
    for (int turn = 0; turn < kHeld; ++turn) {
      const int index = turn * blockDim.x + threadIdx.x;
      const int line = index >> job.piece_bits;
      const int rank = index - (line << job.piece_bits);
      const bool exists = line < lines && rank < ranks;
      visit(turn, index, exists, first[exists ? line * array.length + rank : 0]);
    }
    return;
  }
  // A piece has at least kHeld cells, so a thread stays on one line.
  const int line = threadIdx.x & ((1 << line_bits) - 1);
  Key* const first = line_of<Key>(array, first_line + min(line, lines - 1));
#pragma unroll
  for (int turn = 0; turn < kHeld; ++turn) {
    const int rank = (turn * blockDim.x + threadIdx.x) >> line_bits;
    const bool exists = line < lines && rank < ranks;
    visit(turn, (line << job.piece_bits) + rank, exists,
          first[size_t{array.inner.value()} * (exists ? rank : 0)]);
  }
}

template <class Key>
KERNELS_GLOBAL(kMostSortThreads, sizeof(Key) == 4 ? 2 : 1)
void sort_tiles(const SortJob job) {
  const Order<Key> order(job.descending);
  Key* const tile = dynamic_shared<Key>();
  Held<Key> held;
  const int whole = 1 << job.piece_bits;
  each_cell<Key>(
      job, job.in, whole, whole,
      [&](int turn, int /*index*/, bool /*exists*/, Key bits) { held.keys[turn] = bits; });
  each_cell<Key>(job, job.in, whole, whole,
                 [&](int turn, int index, bool exists, const Key& /*element*/) {
                   tile[padded_key(index)] = order.key(exists ? held.keys[turn] : order.padding());
                 });
  __syncthreads();

  held.get(0);
  held.sort(job.piece_bits);
  // Every other sequence must fall. Its keys are complemented meanwhile, so that every step rises.
  const auto falls = [&](int bits) {
    return bits < job.piece_bits && (threadIdx.x >> (bits - kSortBits) & 1) != 0;
  };
  if (falls(kSortBits)) {
#pragma unroll
    for (int index = 0; index < kHeld / 2; ++index) {
      const Key key = held.keys[index];
      held.keys[index] = held.keys[kHeld - 1 - index];
      held.keys[kHeld - 1 - index] = key;
    }
  }
  bool complemented = false;
#pragma unroll 1
  for (int bits = kSortBits + 1; bits <= job.piece_bits; ++bits) {
    const Key change = complemented != falls(bits) ? order.kOnes : 0;
    complemented = falls(bits);
#pragma unroll
    for (Key& key : held.keys) key ^= change;
    held.put(0);
    held.meet(bits);
    held.get(bits - kSortBits);
    held.merge_tile(bits);
  }
  held.put(0);
  __syncthreads();

  each_cell<Key>(job, job.out, job.out_pitch, job.kept,
                 [&](int /*turn*/, int index, bool exists, Key& element) {
                   const Key bits = order.bits(tile[padded_key(index)]);
                   if (exists) element = bits;
                 });
}

template <class Key>
struct Sequence {
  const Key* bits;
  int length;
};

/// How many of the first `count` of two merged sequences come from `a`. A warp tries 32 answers at
/// once, since each try waits for memory.
template <class Key>
KERNELS_DEVICE int taken_from_first(Sequence<Key> a, Sequence<Key> b, int count, Order<Key> order) {
  int low = max(count - b.length, 0);
  int high = min(count, a.length);
  while (low < high) {
    const int step = (high - low + kWarp - 1) / kWarp;
    const int tried = low + lane_index() * step;
    const int passed = __popc(
        ballot(tried < high && order.key(a.bits[tried]) <= order.key(b.bits[count - 1 - tried])));
    high = min(high, low + passed * step);
    if (passed > 0) low += (passed - 1) * step + 1;
  }
  return low;
}

/// A block makes one tile of the merge of two neighbouring pieces.
template <class Key>
KERNELS_GLOBAL(kMostSortThreads, 2)
void merge_tiles(const SortJob job) {
  const Order<Key> order(job.descending);
  uint32_t line = blockIdx.x;
  const int position = static_cast<int>(job.in_line.split(line)) << job.tile_bits;
  const int piece = 1 << job.piece_bits;
  const int pair = position >> job.piece_bits >> 1 << job.piece_bits << 1;
  const auto piece_at = [&](int start) -> Sequence<Key> {
    return {line_of<Key>(job.in, line) + start,
            max(min(min(piece, job.kept), job.in.length - start), 0)};
  };
  const Sequence<Key> a = piece_at(pair);
  const Sequence<Key> b = piece_at(pair + piece);
  const int begin = position - pair;
  const int end = min(min(begin + (1 << job.tile_bits), a.length + b.length), job.kept);
  if (begin >= end) return;

  KERNELS_SHARED(taken, int[2]);
  if (warp_index() < 2) {
    const int count = taken_from_first(a, b, warp_index() == 0 ? begin : end, order);
    if (lane_index() == 0) taken[warp_index()] = count;
  }
  __syncthreads();

  // a's keys rise from the tile's start and b's from its end, which makes a bitonic sequence.
  const int from_a = taken[1] - taken[0];
  const int from_b = end - begin - from_a;
  const int b_starts = (1 << job.tile_bits) - from_b;
  // From a's first key, that of index 0 if it were b's.
  const int mirror = piece + begin - taken[0] + (1 << job.tile_bits) - 1;
  const int first_a = taken[0];
  Held<Key> held;
#pragma unroll
  for (int turn = 0; turn < kHeld; ++turn) {
    const int index = turn * blockDim.x + threadIdx.x;
    held.keys[turn] =
        a.bits[index >= b_starts ? mirror - index : min(first_a + index, a.length - 1)];
  }
#pragma unroll
  for (int turn = 0; turn < kHeld; ++turn) {
    const int index = turn * blockDim.x + threadIdx.x;
    held.keys[turn] =
        order.key(index < from_a || index >= b_starts ? held.keys[turn] : order.padding());
  }
  held.merge_tile(job.tile_bits);
  held.put(0);
  __syncthreads();

  Key* const out = line_of<Key>(job.out, line) + position;
#pragma unroll 4
  for (int index = threadIdx.x; index < end - begin; index += blockDim.x)
    out[index] = order.bits(dynamic_shared<Key>()[padded_key(index)]);
}

}  // namespace

SortKernel sort_kernel(int64_t key_bytes, bool merge) {
  if (key_bytes == 4) return merge ? merge_tiles<uint32_t> : sort_tiles<uint32_t>;
  return merge ? merge_tiles<uint64_t> : sort_tiles<uint64_t>;
}

}  // namespace kernels::gpu::tensors
