// The sorting kernels: a bitonic network sorts tiles, and the same network merges them.
#pragma once

#include "kernels/gpu/launch.h"

namespace kernels::gpu::tensors {

/// A thread holds 2^kSortBits keys, and so does that many steps of the network at a time.
inline constexpr int kSortBits = 4;
inline constexpr int kMostSortThreads = 512;

/// Lines in an array [outer, length, inner].
struct SortArray {
  void* data;
  int length;
  Divisor inner;
};

struct SortJob {
  /// For a merge, both have an `inner` of 1.
  SortArray in;
  SortArray out;
  bool descending;
  /// The log of the keys that a block takes, and of those that are in order together: after a
  /// sort, or before a merge.
  int tile_bits;
  int piece_bits;
  /// Only so many at the start of each ordered piece matter.
  int kept;
  /// Where a sort puts one piece after the last.
  int out_pitch;
  /// A sort's pieces or a merge's tiles: in a line, and in all.
  Divisor in_line;
  uint32_t count;
};

/// With one spare key in 32, which spreads a thread's 16 neighbours over the banks.
constexpr int padded_key(int index) { return index + (index >> 5); }

using SortKernel = void (*)(SortJob);
SortKernel sort_kernel(int64_t key_bytes, bool merge);

}  // namespace kernels::gpu::tensors
