#version 450
// Finishes a convolution whose sums were split: a thread adds up four channels of one pixel.
#include "common.glsl"
#include "storage.glsl"
#include "conv_output.glsl"
#include "partial_products.glsl"

layout(push_constant) uniform Push {
  Address partials, y, bias;
  uint pixels, area, groups, group_outputs, splits, first_group;
};

void main() {
  const uint quads = ceil_div(group_outputs, 4);
  const uint item = GROUP_INDEX * kWorkgroup + THREAD;
  const uint row = item / quads;
  const uint column = item % quads * 4;
  if (row >= groups * pixels) return;
  write_channels(y, bias, area, groups * group_outputs, row % pixels, row / pixels * group_outputs + column,
                 int(group_outputs - column), sum_partials(partials, group_outputs, splits, row, column));
}
