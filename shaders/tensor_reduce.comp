#version 450
// Reduces lines to a sum, to their greatest value and their sum of exponentials, or to the place of
// their greatest. A workgroup's threads form a grid of lines by places along them, with neighbours on
// the axis that is contiguous in memory. Long lines are split over workgroups, and a further launch
// reduces the partials.
#include "common.glsl"
#include "storage.glsl"
#include "tensor_loops.glsl"
#include "tensor_order.glsl"

const uint kSum = 0, kLogSum = 1, kScales = 2, kPlace = 3;

layout(constant_id = 1) const uint kDtype = kF32;
layout(constant_id = 2) const uint kResult = kSum;
layout(constant_id = 3) const bool kReadsPartials = false;
layout(constant_id = 4) const bool kWritesPartials = false;
// Threads on one line; a power of two.
layout(constant_id = 5) const uint kAlong = 1;
layout(constant_id = 6) const bool kLinesAreContiguous = true;
// The table has the loops over lines, with x's and the result's strides, then those along a line.
layout(constant_id = 7) const uint kLineLoops = 1;
layout(constant_id = 8) const uint kPlaceLoops = 1;

// Partials are states, [split][line].
layout(push_constant) uniform Push {
  Address x, result, table;
  uint lines, line_length, split_length, first_group;
};

const uint kAcross = kWorkgroup / kAlong;
// Finite, so that a −∞ entry weighs 0 and not NaN.
const float kLowest = -3.4028235e38;

// Two floats' bits: the greatest value, unused in a plain sum, and the sum. For kPlace, the greatest
// key and its place.
shared uvec2 states[kWorkgroup];

uvec2 state_of(float value, uint place) {
  const uint bits = floatBitsToUint(value);
  // Both zeros are equal.
  if (kResult == kPlace) return uvec2(key_of(bits == 0x80000000u ? 0 : bits), place);
  return uvec2(bits, kResult == kSum ? bits : floatBitsToUint(1.0));
}

uvec2 combine(uvec2 first, uvec2 second) {
  if (kResult == kPlace) return first.x > second.x || (first.x == second.x && first.y < second.y) ? first : second;
  const vec2 left = uintBitsToFloat(first), right = uintBitsToFloat(second);
  if (kResult == kSum) return floatBitsToUint(vec2(0, left.y + right.y));
  const vec2 high = left.x > right.x ? left : right;
  const vec2 low = left.x > right.x ? right : left;
  return floatBitsToUint(vec2(high.x, high.y + low.y * (low.x == high.x ? 1 : accurate_exp(vec4(low.x - high.x)).x)));
}

void main() {
  const uint along = kLinesAreContiguous ? THREAD % kAlong : THREAD / kAcross;
  const uint line_groups = ceil_div(lines, kAcross);
  const uint line = GROUP_INDEX % line_groups * kAcross + (kLinesAreContiguous ? THREAD / kAlong : THREAD % kAcross);
  const uint split = GROUP_INDEX / line_groups;
  const uvec3 first = offsets_at(table, 0, kLineLoops, min(line, lines - 1));

  uvec2 state = kResult == kPlace ? uvec2(0) : floatBitsToUint(vec2(kLowest, 0));
  const uint end = line < lines ? min(line_length, (split + 1) * split_length) : 0;
  for (uint place = split * split_length + along; place < end; place += kAlong) {
    if (kReadsPartials) {
      state = combine(state, WordPairs(advance(x, place * lines + line, 8)).at[0]);
    } else {
      const float value = load(kDtype, element(kDtype, x, first.x + offsets_at(table, kLineLoops, kPlaceLoops, place).x), 0);
      state = combine(state, state_of(value, place));
    }
  }
  for (uint distance = kAlong / 2; distance > 0; distance /= 2) {
    if (along >= distance) states[THREAD] = state;
    barrier();
    if (along < distance) state = combine(state, states[THREAD + distance * (kLinesAreContiguous ? 1 : kAcross)]);
    barrier();
  }
  if (along != 0 || line >= lines) return;

  const vec2 total = uintBitsToFloat(state);
  if (kWritesPartials) {
    WordPairs(advance(result, split * lines + line, 8)).at[0] = state;
  } else if (kResult == kPlace || kResult == kScales) {
    WordPairs(advance(result, first.y, 8)).at[0] =
        kResult == kPlace ? uvec2(state.y, 0) : floatBitsToUint(vec2(total.x, 1 / total.y));
  } else {
    const float log_sum = total.y == 0 ? uintBitsToFloat(0xFF800000u) : total.x + log(total.y);
    store(kDtype, element(kDtype, result, first.y), 0, kResult == kSum ? total.y : log_sum);
  }
}
