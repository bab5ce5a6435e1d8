#version 450
// Measures the f32 peak: each thread does 64 fused multiply-adds a round, in eight chains.
#include "common.glsl"

layout(push_constant) uniform Push {
  Address target;
  uint rounds;
  float factor, term;
  uint first_group;
};

void main() {
  vec4 low = vec4(0, 1, 2, 3) + THREAD;
  vec4 high = low + 0.5;
  for (uint i = 0; i < rounds; ++i) {
    [[unroll]] for (uint j = 0; j < 8; ++j) {
      low = fma(low, vec4(factor), vec4(term));
      high = fma(high, vec4(factor), vec4(term));
    }
  }
  // The compiler can't know that the chains stay positive, so they stay.
  if (dot(low, high) < 0) Floats(target).at[0] = term;
}
