#version 450
// A workgroup takes one tile of the product and one split of k; a thread, kBlocks² blocks of 4×4.
#include "common.glsl"
#include "storage.glsl"
#include "matmul_output.glsl"
#include "partial_products.glsl"

layout(constant_id = 5) const bool kTransposeA = false;
layout(constant_id = 6) const bool kTransposeB = false;
layout(constant_id = 7) const bool kWholeA = false;
layout(constant_id = 8) const bool kWholeB = false;
layout(constant_id = 9) const uint kThreadsAcross = 16;
layout(constant_id = 10) const uint kBlocks = 1;
// If set, `c` takes partial sums, and matmul_merge finishes.
layout(constant_id = 11) const bool kSplit = false;

layout(push_constant) uniform Push {
  Address a, b, c, bias;
  uint m, n, k, splits, depth_per_split, first_group;
};

#include "product.glsl"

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
  const Part part = start_part(GROUP_INDEX, m, n, splits);
  const uvec2 thread = uvec2(THREAD % kThreadsAcross, THREAD / kThreadsAcross);
  const uint end = min((part.split + 1) * depth_per_split, k);
  for (uint depth = part.split * depth_per_split; depth < end; depth += kDepth) {
    barrier();
    stage_tile(kDType, source_at(a, part.matrix, m, !kTransposeA, kWholeA, part.first_row, depth, end),
               kTileA, kWidthA, kDepth);
    stage_tile(kDType, source_at(b, part.matrix, n, kTransposeB, kWholeB, part.first_column, depth, end),
               kTileB, kWidthB, kDepth);
    barrier();
    multiply_tiles(thread);
  }

  [[unroll]] for (uint quad = 0; quad < kQuads; ++quad) {
    const uint row = quad_row(part, thread, quad);
    const uint column = quad_column(part, thread, quad);
    if (row < m && column < n && kSplit) {
      write_partial(c, n, splits, part.matrix * m + row, part.split, column, quad_sums(quad));
    } else if (row < m && column < n) {
      write_output(c, bias, n, part.matrix * m + row, column, quad_sums(quad));
    }
  }
}
