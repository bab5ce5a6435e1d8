#version 450
// Reduces lines to a sum, or to their greatest value and their sum of exponentials. A workgroup's
// threads form a grid of lines by places along them, with neighbours on the axis that is contiguous
// in memory. Long lines are split over workgroups, and a further launch reduces the partials.
#include "common.glsl"
#include "storage.glsl"
#include "tensor_loops.glsl"

const uint kPartials = 0, kSum = 1, kLogSum = 2, kScales = 3;

layout(constant_id = 1) const uint kDtype = kF32;
layout(constant_id = 2) const bool kWeighs = false;
layout(constant_id = 3) const bool kReadsPartials = false;
layout(constant_id = 4) const uint kWrites = kSum;
// Threads on one line; a power of two.
layout(constant_id = 5) const uint kAlong = 1;
layout(constant_id = 6) const bool kLinesAreContiguous = true;
// The table has the loops over lines, with x's and the result's strides, then those along a line.
layout(constant_id = 7) const uint kLineLoops = 1;
layout(constant_id = 8) const uint kPlaceLoops = 1;

// Partials are pairs of floats, [split][line].
layout(push_constant) uniform Push {
  Address x, result, table;
  uint lines, line_length, split_length, first_group;
};

const uint kAcross = kWorkgroup / kAlong;
// Finite, so that a −∞ entry weighs 0 and not NaN.
const float kLowest = -3.4028235e38;

// x is the greatest value, unused in a plain sum, and y the sum.
shared vec2 states[kWorkgroup];

vec2 combine(vec2 left, vec2 right) {
  if (!kWeighs) return vec2(0, left.y + right.y);
  const vec2 high = left.x > right.x ? left : right;
  const vec2 low = left.x > right.x ? right : left;
  return vec2(high.x, high.y + low.y * (low.x == high.x ? 1 : accurate_exp(vec4(low.x - high.x)).x));
}

void main() {
  const uint along = kLinesAreContiguous ? THREAD % kAlong : THREAD / kAcross;
  const uint line_groups = ceil_div(lines, kAcross);
  const uint line = GROUP_INDEX % line_groups * kAcross + (kLinesAreContiguous ? THREAD / kAlong : THREAD % kAcross);
  const uint split = GROUP_INDEX / line_groups;
  const uvec3 first = offsets_at(table, 0, kLineLoops, min(line, lines - 1));

  vec2 state = vec2(kLowest, 0);
  const uint end = line < lines ? min(line_length, (split + 1) * split_length) : 0;
  for (uint place = split * split_length + along; place < end; place += kAlong) {
    if (kReadsPartials) {
      Floats partial = Floats(advance(x, place * lines + line, 8));
      state = combine(state, vec2(partial.at[0], partial.at[1]));
    } else {
      const float value = load(kDtype, element(kDtype, x, first.x + offsets_at(table, kLineLoops, kPlaceLoops, place).x), 0);
      state = combine(state, vec2(value, kWeighs ? 1 : value));
    }
  }
  for (uint distance = kAlong / 2; distance > 0; distance /= 2) {
    if (along >= distance) states[THREAD] = state;
    barrier();
    if (along < distance) state = combine(state, states[THREAD + distance * (kLinesAreContiguous ? 1 : kAcross)]);
    barrier();
  }
  if (along != 0 || line >= lines) return;

  if (kWrites == kSum || kWrites == kLogSum) {
    const float log_sum = state.y == 0 ? uintBitsToFloat(0xFF800000u) : state.x + log(state.y);
    store(kDtype, element(kDtype, result, first.y), 0, kWrites == kSum ? state.y : log_sum);
  } else {
    Floats pair = Floats(advance(result, kWrites == kScales ? first.y : split * lines + line, 8));
    pair.at[0] = state.x;
    pair.at[1] = kWrites == kScales ? 1 / state.y : state.y;
  }
}
