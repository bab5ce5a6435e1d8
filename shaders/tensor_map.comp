#version 450
// An elementwise operation. A thread makes four neighbouring outputs. With a transposed input, a
// workgroup takes a square tile, and turns that input in shared memory so that reads coalesce too.
#include "common.glsl"
#include "storage.glsl"
#include "activation.glsl"
#include "tensor_loops.glsl"
#include "tensor_functions.glsl"

// kernels::tensor::Access, and no input at all.
const uint kContiguous = 0, kTransposed = 2, kAbsent = 4;

layout(constant_id = 1) const uint kDtype = kF32;
layout(constant_id = 2) const uint kFunction = 0;
layout(constant_id = 3) const uint kAccessX = kContiguous;
layout(constant_id = 4) const uint kAccessY = kAbsent;
// Whether each four of the output, and of contiguous inputs, are aligned and whole.
layout(constant_id = 5) const bool kWhole = false;
// The table has these loops, then the rows' and the columns'. Its strides are x's, y's and out's.
layout(constant_id = 6) const uint kOuterLoops = 0;

// For kNormalize, y holds each line's greatest value and the inverse of its sum.
layout(push_constant) uniform Push {
  Address x, y, result, table;
  uint quads;
  float alpha;
  uint first_group;
};

const bool kTiled = kAccessX == kTransposed || kAccessY == kTransposed;
const uint kSide = 32;
// The extra column keeps a column's elements in different banks.
shared float tiles[2][kSide][kSide + 1];

uvec4 rows, columns;

vec4 read(uint index, uint access, Address array, uint first, int count, uvec2 in_tile) {
  if (access == kContiguous) return load_quad(kDtype, kWhole, element(kDtype, array, first), 0, count);
  vec4 values = vec4(0);
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (access == kTransposed) {
      values[i] = tiles[index][in_tile.x][in_tile.y + i];
    } else if (i < count) {
      values[i] = load(kDtype, element(kDtype, array, first + i * columns[index + 1]), 0);
    }
  }
  return values;
}

void make_quad(uvec3 base, uvec2 place, uvec2 in_tile) {
  if (place.x >= rows.x || place.y >= columns.x) return;
  const uvec3 first = base + place.x * rows.yzw + place.y * columns.yzw;
  const int count = int(min(columns.x - place.y, 4));
  vec4 values = read(0, kAccessX, x, first.x, count, in_tile);
  if (kFunction == kNormalize) {
    vec4 greatest, scale;
    [[unroll]] for (int i = 0; i < 4; ++i) {
      Floats line = Floats(advance(y, first.y + min(i, count - 1) * columns.z, 8));
      greatest[i] = line.at[0];
      scale[i] = line.at[1];
    }
    values = accurate_exp(values - greatest) * scale;
  } else {
    values = evaluate(kFunction, values, kAccessY == kAbsent ? vec4(alpha) : read(1, kAccessY, y, first.y, count, in_tile));
  }
  store_quad(kDtype, kWhole, element(kDtype, result, first.z), 0, count, values);
}

void main() {
  rows = WordQuads(table).at[kOuterLoops];
  columns = WordQuads(table).at[kOuterLoops + 1];
  if (!kTiled) {
    const uint quad = GROUP_INDEX * kWorkgroup + THREAD;
    const uint across = ceil_div(columns.x, 4);
    if (quad < quads) make_quad(offsets_at(table, 0, kOuterLoops + 1, quad / across), uvec2(0, quad % across * 4), uvec2(0));
    return;
  }

  const uvec2 count = uvec2(ceil_div(rows.x, kSide), ceil_div(columns.x, kSide));
  const uvec2 corner = kSide * uvec2(GROUP_INDEX / count.y % count.x, GROUP_INDEX % count.y);
  const uvec3 base = offsets_at(table, 0, kOuterLoops, GROUP_INDEX / count.y / count.x);
  for (uint item = THREAD; item < kSide * kSide; item += kWorkgroup) {
    const uvec2 in_tile = uvec2(item % kSide, item / kSide);
    const uvec2 place = min(corner + in_tile, uvec2(rows.x, columns.x) - 1);
    const uvec3 at = base + place.x * rows.yzw + place.y * columns.yzw;
    if (kAccessX == kTransposed) tiles[0][in_tile.x][in_tile.y] = load(kDtype, element(kDtype, x, at.x), 0);
    if (kAccessY == kTransposed) tiles[1][in_tile.x][in_tile.y] = load(kDtype, element(kDtype, y, at.y), 0);
  }
  barrier();
  for (uint item = 4 * THREAD; item < kSide * kSide; item += 4 * kWorkgroup) {
    const uvec2 in_tile = uvec2(item / kSide, item % kSide);
    make_quad(base, corner + in_tile, in_tile);
  }
}
