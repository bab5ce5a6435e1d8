// A workgroup's tile of a matrix product: each thread sums kBlocks² blocks of 4×4. The includer
// declares kThreadsAcross and kBlocks, and stages kDepth lines of both operands for each step.

const uint kDepth = 16;
const uint kThreadsDown = kWorkgroup / kThreadsAcross;
const uint kWidthA = kThreadsDown * kBlocks;
const uint kWidthB = kThreadsAcross * kBlocks;
// Where the operands' tiles start.
const uint kTileA = 0;
const uint kTileB = kDepth * (kWidthA | 1u);
shared vec4 tiles[kTileB + kDepth * (kWidthB | 1u)];
#include "tiles.glsl"

// The row quads of the thread.
const uint kQuads = 4 * kBlocks * kBlocks;
mat4 sums[kBlocks * kBlocks];

// Workgroups count column tiles fastest, then row tiles, splits of the sum and matrices.
struct Part {
  uint first_row, first_column, split, matrix;
};

Part start_part(uint group, uint rows, uint columns, uint splits) {
  [[unroll]] for (uint i = 0; i < kBlocks * kBlocks; ++i) sums[i] = mat4(0);
  const uint across = ceil_div(columns, 4 * kWidthB);
  const uint down = ceil_div(rows, 4 * kWidthA);
  return Part(group / across % down * 4 * kWidthA, group % across * 4 * kWidthB,
              group / across / down % splits, group / across / down / splits);
}

// `thread` is its place across and down.
void multiply_tiles(uvec2 thread) {
  for (uint line = 0; line < kDepth; ++line) {
    [[unroll]] for (uint i = 0; i < kBlocks * kBlocks; ++i) {
      add_outer(sums[i], tiles[kTileA + line * PITCH(kWidthA) + i / kBlocks * kThreadsDown + thread.y],
                tiles[kTileB + line * PITCH(kWidthB) + i % kBlocks * kThreadsAcross + thread.x]);
    }
  }
}

vec4 quad_sums(uint quad) { return sums[quad / 4][quad % 4]; }

uint quad_row(Part part, uvec2 thread, uint quad) {
  return part.first_row + 4 * (quad / 4 / kBlocks * kThreadsDown + thread.y) + quad % 4;
}

uint quad_column(Part part, uvec2 thread, uint quad) {
  return part.first_column + 4 * (quad / 4 % kBlocks * kThreadsAcross + thread.x);
}
