#version 450
// Finishes a matmul that was split along k: a thread adds up four columns of one row.
#include "common.glsl"
#include "storage.glsl"
#include "matmul_output.glsl"
#include "partial_products.glsl"

layout(push_constant) uniform Push {
  Address partials, c, bias;
  uint rows, n, splits, first_group;
};

void main() {
  const uint quads = ceil_div(n, 4);
  const uint item = GROUP_INDEX * kWorkgroup + THREAD;
  const uint row = item / quads;
  const uint column = item % quads * 4;
  if (row < rows) write_output(c, bias, n, row, column, sum_partials(partials, n, splits, row, column));
}
