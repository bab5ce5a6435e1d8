#version 450
// Measures bandwidth: each thread reads, writes or copies kTurns quads, going round and round
// arrays whose size is a power of two.
#include "common.glsl"

layout(constant_id = 1) const bool kRead = true;
layout(constant_id = 2) const bool kWrite = false;
layout(constant_id = 3) const uint kTurns = 8;

layout(push_constant) uniform Push {
  Address source, target;
  uint quads, never, first_group;
};

void main() {
  uvec4 values[kTurns];
  uvec4 mixed = uvec4(0);
  const uint first = (GROUP_INDEX * kTurns * kWorkgroup & (quads - 1)) + THREAD;
  [[unroll]] for (uint turn = 0; turn < kTurns; ++turn) {
    // Values that vary, since some devices compress those that don't.
    values[turn] = kRead ? WordQuads(source).at[first + turn * kWorkgroup]
                         : (first + turn) * uvec4(0x9E3779B9u, 0x85EBCA6Bu, 0xC2B2AE35u, 0x27D4EB2Fu);
    mixed ^= values[turn];
  }
  [[unroll]] for (uint turn = 0; turn < kTurns; ++turn) {
    if (kWrite) WordQuads(target).at[first + turn * kWorkgroup] = values[turn];
  }
  // The compiler can't know that this is all but impossible, so the reads stay.
  if (!kWrite && mixed == uvec4(never)) WordQuads(target).at[0] = mixed;
}
