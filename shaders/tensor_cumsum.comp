#version 450
// Running sums. Threads form a grid of lines by runs of eight places, as in tensor_reduce. Where long
// lines are split over workgroups, a first launch writes the splits' totals, [line][split].
#include "common.glsl"
#include "storage.glsl"
#include "tensor_loops.glsl"

layout(constant_id = 1) const uint kDtype = kF32;
layout(constant_id = 2) const bool kWritesTotals = false;
// Threads on one line; a power of two.
layout(constant_id = 3) const uint kAlong = 1;
layout(constant_id = 4) const bool kLinesAreContiguous = true;
// The table has the loops over lines, with x's and the output's strides, then the one along a line.
layout(constant_id = 5) const uint kLineLoops = 1;
// Whether the lines of both arrays are whole, aligned quads.
layout(constant_id = 6) const bool kWhole = false;

layout(push_constant) uniform Push {
  Address x, result, totals, table;
  uint lines, line_length, split_length, first_group;
};

const uint kAcross = kWorkgroup / kAlong;
const uint kQuads = 2;
const uint kNext = kLinesAreContiguous ? 1 : kAcross;

shared float sums[2][kWorkgroup];

// The sum of `value` over the line's earlier threads, and over all of them.
vec2 scan(uint along, float value) {
  if (kAlong == 1) return vec2(0, value);
  uint side = 0;
  barrier();
  [[unroll]] for (uint distance = 1; distance < kAlong; distance *= 2, side ^= 1) {
    sums[side][THREAD] = value;
    barrier();
    if (along >= distance) value += sums[side][THREAD - distance * kNext];
  }
  sums[side][THREAD] = value;
  barrier();
  return vec2(along > 0 ? sums[side][THREAD - kNext] : 0, sums[side][THREAD + (kAlong - 1 - along) * kNext]);
}

vec4 read_quad(uint index, uint stride, int count) {
  if (kWhole) return load_quad(kDtype, true, element(kDtype, x, index), 0, count);
  vec4 values = vec4(0);
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (i < count) values[i] = load(kDtype, element(kDtype, x, index + i * stride), 0);
  }
  return values;
}

void write_quad(uint index, uint stride, int count, vec4 values) {
  if (kWhole) store_quad(kDtype, true, element(kDtype, result, index), 0, count, values);
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (!kWhole && i < count) store(kDtype, element(kDtype, result, index + i * stride), 0, values[i]);
  }
}

void main() {
  const uint along = kLinesAreContiguous ? THREAD % kAlong : THREAD / kAcross;
  const uint line_groups = ceil_div(lines, kAcross);
  const uint wanted = GROUP_INDEX % line_groups * kAcross + (kLinesAreContiguous ? THREAD / kAlong : THREAD % kAcross);
  const uint line = min(wanted, lines - 1);
  const uint split = GROUP_INDEX / line_groups;
  const uvec3 first = offsets_at(table, 0, kLineLoops, line);
  const uvec3 strides = WordQuads(table).at[kLineLoops].yzw;
  Floats line_totals = Floats(advance(totals, line * ceil_div(line_length, split_length), 4));

  float earlier = 0;
  if (!kWritesTotals && split > 0) {
    for (uint other = along; other < split; other += kAlong) earlier += line_totals.at[other];
    earlier = scan(along, earlier).y;
  }
  // Kept apart from `earlier`, which may be far larger.
  float carry = 0;
  const uint end = min(line_length, (split + 1) * split_length);
  for (uint start = split * split_length; start < end; start += 4 * kQuads * kAlong) {
    const uint place = start + 4 * kQuads * along;
    const int count = wanted < lines ? int(end - place) : 0;
    vec4 values[kQuads];
    float total = 0;
    [[unroll]] for (int quad = 0; quad < kQuads; ++quad) {
      values[quad] = read_quad(first.x + (place + 4 * quad) * strides.x, strides.x, count - 4 * quad);
      [[unroll]] for (uint i = 0; i < 4; ++i) values[quad][i] = total += values[quad][i];
    }
    if (kWritesTotals) {
      carry += total;
      continue;
    }
    const vec2 scanned = scan(along, total);
    [[unroll]] for (int quad = 0; quad < kQuads; ++quad) {
      write_quad(first.y + (place + 4 * quad) * strides.y, strides.y, count - 4 * quad,
                 earlier + (carry + (scanned.x + values[quad])));
    }
    carry += scanned.y;
  }
  if (!kWritesTotals) return;
  carry = scan(along, carry).y;
  if (along == 0 && wanted < lines) line_totals.at[split] = carry;
}
