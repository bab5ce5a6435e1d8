#version 450
// A workgroup takes one tile of the product and one split of k; a thread, kBlocks² blocks of 4×4.
#include "common.glsl"
#include "storage.glsl"
#include "matmul_output.glsl"

layout(constant_id = 5) const bool kTransposeA = false;
layout(constant_id = 6) const bool kTransposeB = false;
layout(constant_id = 7) const bool kWholeA = false;
layout(constant_id = 8) const bool kWholeB = false;
layout(constant_id = 9) const uint kThreadsAcross = 16;
layout(constant_id = 10) const uint kBlocks = 1;
// If set, `c` is f32 [batch][m][splits][n rounded up to 4], and matmul_merge finishes.
layout(constant_id = 11) const bool kSplit = false;

layout(push_constant) uniform Push {
  Address a, b, c, bias;
  uint m, n, k, splits, depth_per_split, first_group;
};

const uint kDepth = 16;
const uint kThreadsDown = kWorkgroup / kThreadsAcross;
const uint kWidthA = kThreadsDown * kBlocks;
const uint kWidthB = kThreadsAcross * kBlocks;
const uint kTileB = kDepth * (kWidthA | 1u);
shared vec4 tiles[kTileB + kDepth * (kWidthB | 1u)];
#include "tiles.glsl"

// The tile of one operand, `extent` by k, at `first` and `depth`.
Source source_at(Address operand, uint matrix, uint extent, bool along_depth, bool whole,
                 uint first, uint depth, uint end) {
  const uint stride = along_depth ? k : extent;
  const uint row = along_depth ? matrix * extent + first : matrix * k + depth;
  const Address corner = advance(advance(operand, row, stride * size_of(kDType)),
                                 along_depth ? depth : first, size_of(kDType));
  return Source(corner, stride, along_depth, whole, int(extent - first), int(end - depth));
}

void main() {
  const uint across = ceil_div(n, 4 * kWidthB);
  const uint down = ceil_div(m, 4 * kWidthA);
  const uint first_column = GROUP_INDEX % across * 4 * kWidthB;
  const uint first_row = GROUP_INDEX / across % down * 4 * kWidthA;
  const uint split = GROUP_INDEX / across / down % splits;
  const uint matrix = GROUP_INDEX / across / down / splits;
  const uint x = THREAD % kThreadsAcross;
  const uint y = THREAD / kThreadsAcross;

  mat4 sums[kBlocks * kBlocks];
  [[unroll]] for (uint i = 0; i < kBlocks * kBlocks; ++i) sums[i] = mat4(0);
  const uint end = min((split + 1) * depth_per_split, k);
  for (uint depth = split * depth_per_split; depth < end; depth += kDepth) {
    barrier();
    stage_tile(kDType, source_at(a, matrix, m, !kTransposeA, kWholeA, first_row, depth, end), 0,
               kWidthA, kDepth);
    stage_tile(kDType, source_at(b, matrix, n, kTransposeB, kWholeB, first_column, depth, end),
               kTileB, kWidthB, kDepth);
    barrier();
    for (uint line = 0; line < kDepth; ++line) {
      [[unroll]] for (uint i = 0; i < kBlocks * kBlocks; ++i) {
        add_outer(sums[i], tiles[line * PITCH(kWidthA) + i / kBlocks * kThreadsDown + y],
                  tiles[kTileB + line * PITCH(kWidthB) + i % kBlocks * kThreadsAcross + x]);
      }
    }
  }

  [[unroll]] for (uint i = 0; i < 4 * kBlocks * kBlocks; ++i) {
    const uint row = first_row + 4 * (i / 4 / kBlocks * kThreadsDown + y) + i % 4;
    const uint column = first_column + 4 * (i / 4 % kBlocks * kThreadsAcross + x);
    if (row < m && column < n && kSplit) {
      FloatQuads(advance(c, (matrix * m + row) * splits + split, 16 * ceil_div(n, 4)))
          .at[column / 4] = sums[i / 4][i % 4];
    } else if (row < m && column < n) {
      write_output(c, bias, n, matrix * m + row, column, sums[i / 4][i % 4]);
    }
  }
}
