#version 450
// A convolution as a product for each group: of pixels by terms, which is gathered a tile at a time,
// with terms by output channels.
#include "common.glsl"
#include "storage.glsl"
#include "conv_input.glsl"
#include "partial_products.glsl"

layout(constant_id = 9) const uint kThreadsAcross = 16;
layout(constant_id = 10) const uint kBlocks = 1;
// If set, `y` takes partial sums, and conv_merge finishes.
layout(constant_id = 11) const bool kSplit = false;

#include "product.glsl"

// Of the tile's pixels, as [pixel % 4][pixel / 4].
shared ivec4 windows[4 * kWidthA];

// Neighbouring threads read what is adjacent in memory: the terms of a pixel, or in planes the pixels
// of a term.
void stage_pixels(uint first_term, uint first_channel) {
  const uint kTermsEach = kWholeInput ? 4 : 1;
  const uint kLines = kDepth / kTermsEach;
  [[unroll]] for (uint first = 0; first < kWidthA * kLines; first += kWorkgroup) {
    const uint item = first + THREAD;
    if (item < kWidthA * kLines) {
      const uint line = (kPlanar ? item / kWidthA : item % kLines) * kTermsEach;
      const uint quad = kPlanar ? item % kWidthA : item / kLines;
      mat4 block;
      [[unroll]] for (uint i = 0; i < 4; ++i) {
        block[i] = read_term(windows[i * kWidthA + quad].xyz, first_term + line, first_channel, kWholeInput);
      }
      block = transpose(block);
      [[unroll]] for (uint i = 0; i < kTermsEach; ++i) tiles[kTileA + (line + i) * PITCH(kWidthA) + quad] = block[i];
    }
  }
}

void main() {
  const uint pixels = images * out_area();
  const Part part = start_part(GROUP_INDEX, pixels, group_outputs, splits);
  const uvec2 thread = kPlanar ? uvec2(THREAD / kThreadsDown, THREAD % kThreadsDown)
                               : uvec2(THREAD % kThreadsAcross, THREAD / kThreadsAcross);
  for (uint i = THREAD; i < 4 * kWidthA; i += kWorkgroup) {
    const uint pixel = min(part.first_row + i, pixels - 1);
    const ivec3 window = window_at(pixel / out_area(), pixel % out_area() / out_size.y, pixel % out_size.y);
    windows[i % 4 * kWidthA + i / 4] = ivec4(window, 0);
  }

  const uint first_output = part.matrix * group_outputs;
  const Address filters = advance(weights, first_output + part.first_column, 4 * kTerms);
  const uint end = min((part.split + 1) * depth_per_split, kTerms);
  for (uint term = part.split * depth_per_split; term < end; term += kDepth) {
    barrier();
    stage_pixels(term, part.matrix * kGroupChannels);
    stage_tile(kF32, Source(advance(filters, term, 4), kTerms, true, kTerms % 4 == 0,
                            int(group_outputs - part.first_column), int(end - term)),
               kTileB, kWidthB, kDepth);
    barrier();
    multiply_tiles(thread);
  }

  [[unroll]] for (uint quad = 0; quad < kQuads; ++quad) {
    const uint pixel = quad_row(part, thread, quad);
    const uint column = quad_column(part, thread, quad);
    if (pixel < pixels && column < group_outputs && kSplit) {
      write_partial(y, group_outputs, splits, part.matrix * pixels + pixel, part.split, column, quad_sums(quad));
    } else if (pixel < pixels && column < group_outputs) {
      write_channels(y, bias, out_area(), groups * group_outputs, pixel, first_output + column,
                     int(group_outputs - column), quad_sums(quad));
    }
  }
}
