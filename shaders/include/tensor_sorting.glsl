// What both shaders of a sort share: their constants and parameters, and merging in shared memory.
//
// A sorted run covers `width` places of a line, and keeps its first `kept` keys at most. Between
// launches the runs are [line][run][min(width, kept)].
#include "storage.glsl"
#include "tensor_loops.glsl"
#include "tensor_order.glsl"

layout(constant_id = 1) const bool kDescends = false;
// Whether the runs are whole lines, and go to the output.
layout(constant_id = 2) const bool kFinishes = false;
// The table has the loops over lines, with x's and the output's strides, then the one along a line.
layout(constant_id = 3) const uint kLineLoops = 1;

// `width` is that of the runs that are written.
layout(push_constant) uniform Push {
  Address from, to, table;
  uint lines, line_length, kept, width, first_group;
};

const uint kEach = 8;
const uint kTile = kWorkgroup * kEach;

// A gap after every 32 keys spreads the threads' runs over the banks.
shared uint keys[kTile + kTile / 32];
#define KEY(index) keys[(index) + (index) / 32]

uint held[kEach];

// Holds the keys from `rank` on of the merger of [begin, middle) and [middle, end).
void merge(uint begin, uint middle, uint end, uint rank) {
  uint low = rank - min(rank, end - middle);
  for (uint high = min(rank, middle - begin); low < high;) {
    const uint taken = (low + high) / 2;
    if (KEY(begin + taken) <= KEY(middle + rank - 1 - taken)) {
      low = taken + 1;
    } else {
      high = taken;
    }
  }
  uint left = begin + low, right = middle + rank - low;
  uint left_key = left < middle ? KEY(left) : kLastKey;
  uint right_key = right < end ? KEY(right) : kLastKey;
  [[unroll]] for (uint i = 0; i < kEach; ++i) {
    held[i] = min(left_key, right_key);
    const bool takes_left = left_key <= right_key;
    const uint next = takes_left ? ++left : ++right;
    const uint key = next < (takes_left ? middle : end) ? KEY(next) : kLastKey;
    left_key = takes_left ? key : left_key;
    right_key = takes_left ? right_key : key;
  }
}

void publish_held() {
  barrier();
  [[unroll]] for (uint i = 0; i < kEach; ++i) KEY(THREAD * kEach + i) = held[i];
  barrier();
}

// The keys that a run has.
uint run_size(uint run_width, uint run) {
  return min(min(run_width, kept), line_length - min(line_length, run * run_width));
}

Address run_at(Address runs, uint run_width, uint line, uint run) {
  return advance(runs, (line * ceil_div(line_length, run_width) + run) * min(run_width, kept), 4);
}

uvec3 element_at(uint line, uint place) {
  return offsets_at(table, 0, kLineLoops, line) + place * WordQuads(table).at[kLineLoops].yzw;
}

void write_key(uint line, uint run, uint rank, uint key) {
  if (kFinishes) {
    Words(advance(to, element_at(line, rank).y, 4)).at[0] = bits_of(kDescends ? ~key : key);
  } else {
    Words(advance(run_at(to, width, line, run), rank, 4)).at[0] = key;
  }
}
