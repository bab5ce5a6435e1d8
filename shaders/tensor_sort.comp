#version 450
// Sorts a tile of runs, each of kWidth places: eight keys in each thread's registers, and then by
// merging in shared memory.
#include "common.glsl"
#include "tensor_sorting.glsl"

// A power of two.
layout(constant_id = 4) const uint kWidth = 8;
layout(constant_id = 5) const bool kInputIsContiguous = true;
layout(constant_id = 6) const bool kOutputIsContiguous = true;

const uint kRuns = kTile / kWidth;

// The run in the tile and the place in it that the thread moves at a turn.
uvec2 slot_at(uint turn, bool contiguous) {
  const uint item = turn * kWorkgroup + THREAD;
  return contiguous ? uvec2(item / kWidth, item % kWidth) : uvec2(item % kRuns, item / kRuns);
}

void main() {
  const uint runs = ceil_div(line_length, kWidth);
  [[unroll]] for (uint turn = 0; turn < kEach; ++turn) {
    const uvec2 slot = slot_at(turn, kInputIsContiguous);
    const uint run = GROUP_INDEX * kRuns + slot.x;
    const uint place = run % runs * kWidth + slot.y;
    uint key = kLastKey;
    if (run / runs < lines && place < line_length) {
      key = key_of(Words(advance(from, element_at(run / runs, place).x, 4)).at[0]) ^ (kDescends ? kLastKey : 0);
    }
    KEY(slot.x * kWidth + slot.y) = key;
  }
  barrier();

  [[unroll]] for (uint i = 0; i < kEach; ++i) held[i] = KEY(THREAD * kEach + i);
  // Odd-even transposition, within each run.
  [[unroll]] for (uint pass = 0; pass < kEach; ++pass) {
    [[unroll]] for (uint i = 0; i + 1 < kEach; ++i) {
      if (i % 2 == pass % 2 && (i + 1) % kWidth != 0) {
        const uint greater = max(held[i], held[i + 1]);
        held[i] = min(held[i], held[i + 1]);
        held[i + 1] = greater;
      }
    }
  }
  publish_held();
  for (uint size = 2 * kEach; size <= kWidth; size *= 2) {
    const uint begin = THREAD * kEach & ~(size - 1);
    merge(begin, begin + size / 2, begin + size, THREAD * kEach - begin);
    publish_held();
  }

  [[unroll]] for (uint turn = 0; turn < kEach; ++turn) {
    const uvec2 slot = slot_at(turn, kOutputIsContiguous);
    const uint run = GROUP_INDEX * kRuns + slot.x;
    if (run / runs < lines && slot.y < run_size(kWidth, run % runs)) {
      write_key(run / runs, run % runs, slot.y, KEY(slot.x * kWidth + slot.y));
    }
  }
}
