// Blocks of one launch that depend on each other.
#pragma once

#include "kernels/gpu/chain.h"
#include "kernels/gpu/memory.cuh"

namespace kernels::gpu {

/// True in the last of `blocks` blocks to get here, which then sees what the others wrote before.
/// The counter starts and ends at 0.
KERNELS_DEVICE bool is_last_block(unsigned* counter, unsigned blocks) {
  KERNELS_SHARED(last, int);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) last = atomicInc(counter, blocks - 1) == blocks - 1 ? 1 : 0;
  __syncthreads();
  if (last == 0) return false;
  __threadfence();
  return true;
}

struct Ticket {
  /// Stands in for blockIdx.x. Every block with a lower one has started, so may be waited for.
  uint32_t block;
  uint32_t launch;
};

KERNELS_DEVICE Ticket take_ticket(const Chains& chains) {
  KERNELS_SHARED(taken, Link);
  if (threadIdx.x == 0) {
    taken = atomicAdd(chains.tickets, Link{1});
    if (static_cast<uint32_t>(taken) == gridDim.x - 1)
      atomicAdd(chains.tickets, (Link{1} << 32) - gridDim.x);
  }
  __syncthreads();
  return {static_cast<uint32_t>(taken), static_cast<uint32_t>(taken >> 32) + 1};
}

/// One thread's view of a chain, which a team of 2^radix_bits threads follows together.
template <class T>
struct Chain {
  static constexpr int kWords = sizeof(T) / 4;
  using Bits = Pack<uint32_t, kWords>;

  /// The first node, and the distance to the next, in links.
  volatile Link* links;
  int pitch;
  uint32_t launch;
  uint32_t tiles;
  int radix_bits;
  /// This thread's number in the team.
  uint32_t place;

  /// What all the tiles before this one come to, given its own total. Every thread of the block
  /// makes the call. `steps` has `plus(a, b)`, `team_sum(a)` and `across(a, level, count)`, which
  /// carries a value past `count` nodes of a level.
  ///
  /// The tiles are the leaves of a tree, and the last tile of a node publishes its sum. So no tile
  /// waits for another's prefix, and the order of the additions is the same in every run.
  template <class Steps>
  KERNELS_DEVICE T prefix(uint32_t tile, T total, const Steps& steps) const {
    const uint32_t last_digit = (1U << radix_bits) - 1;
    T result = {};
    bool ends_node = true;
    int64_t first = 0;
    int level = 0;
    for (uint32_t nodes = tiles, node = tile; nodes > 1; ++level) {
      const uint32_t digit = node & last_digit;
      if (ends_node && place == 0) publish(first + node, total);
      ends_node = ends_node && digit == last_digit;
      if (digit > 0) {
        T before = {};
        if (place < digit)
          before = steps.across(await(first + node - digit + place), level, digit - 1 - place);
        before = steps.team_sum(before);
        if (ends_node) total = steps.plus(steps.across(before, level, 1), total);
        for (int lower = 0; lower < level; ++lower)
          before = steps.across(before, lower, tile >> lower * radix_bits & last_digit);
        result = steps.plus(result, before);
      }
      first += nodes;
      nodes = (nodes + last_digit) >> radix_bits;
      node >>= radix_bits;
    }
    return result;
  }

 private:
  KERNELS_DEVICE void publish(int64_t node, const T& value) const {
    const auto bits = __builtin_bit_cast(Bits, value);
#pragma unroll
    for (int word = 0; word < kWords; ++word)
      links[node * pitch + word] = Link{launch} << 32 | bits[word];
  }

  KERNELS_DEVICE T await(int64_t node) const {
    for (Bits bits;; platform::pause()) {
      uint32_t stale = 0;
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        const Link link = links[node * pitch + word];
        bits[word] = static_cast<uint32_t>(link);
        stale |= static_cast<uint32_t>(link >> 32) ^ launch;
      }
      if (stale == 0) return __builtin_bit_cast(T, bits);
    }
  }
};

}  // namespace kernels::gpu
