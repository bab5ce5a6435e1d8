#version 450
// Finishes a matmul that was split along k: a thread adds up four columns of one row.
#include "common.glsl"
#include "storage.glsl"
#include "matmul_output.glsl"

layout(push_constant) uniform Push {
  Address partials, c, bias;
  uint rows, n, splits, first_group;
};

void main() {
  const uint quads = ceil_div(n, 4);
  const uint item = GROUP_INDEX * kWorkgroup + THREAD;
  const uint row = item / quads;
  if (row >= rows) return;
  vec4 sums = vec4(0);
  for (uint split = 0; split < splits; ++split) {
    sums += FloatQuads(advance(partials, row * splits + split, 16 * quads)).at[item % quads];
  }
  write_output(c, bias, n, row, item % quads * 4, sums);
}
