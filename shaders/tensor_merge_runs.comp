#version 450
// Merges pairs of sorted runs. A workgroup finds which keys of both make one tile of the merger, and
// merges those in shared memory.
#include "common.glsl"
#include "tensor_sorting.glsl"

// How many of the left run's keys come before the tile, and before its end.
shared uint cuts[2];

uint key_at(Address run, uint rank) { return Words(advance(run, rank, 4)).at[0]; }

void main() {
  const uint pieces = ceil_div(min(width, kept), kTile);
  const uint runs = ceil_div(line_length, width);
  const uint line = GROUP_INDEX / pieces / runs;
  const uint run = GROUP_INDEX / pieces % runs;
  const uint first = GROUP_INDEX % pieces * kTile;
  const uint end = min(first + kTile, run_size(width, run));
  if (first >= end) return;

  const Address left = run_at(from, width / 2, line, 2 * run);
  const Address right = run_at(from, width / 2, line, 2 * run + 1);
  for (uint cut = THREAD; cut < 2; cut += kWorkgroup) {
    const uint rank = cut == 0 ? first : end;
    uint low = rank - min(rank, run_size(width / 2, 2 * run + 1));
    for (uint high = min(rank, run_size(width / 2, 2 * run)); low < high;) {
      const uint taken = (low + high) / 2;
      if (key_at(left, taken) <= key_at(right, rank - 1 - taken)) {
        low = taken + 1;
      } else {
        high = taken;
      }
    }
    cuts[cut] = low;
  }
  barrier();

  const uint count = end - first;
  const uint middle = cuts[1] - cuts[0];
  [[unroll]] for (uint turn = 0; turn < kEach; ++turn) {
    const uint i = turn * kWorkgroup + THREAD;
    if (i < count) KEY(i) = i < middle ? key_at(left, cuts[0] + i) : key_at(right, first - cuts[0] + i - middle);
  }
  barrier();
  merge(0, middle, count, min(THREAD * kEach, count));
  publish_held();
  [[unroll]] for (uint turn = 0; turn < kEach; ++turn) {
    const uint i = turn * kWorkgroup + THREAD;
    if (i < count) write_key(line, run, first + i, KEY(i));
  }
}
