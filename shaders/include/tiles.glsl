// Tiles of matrices in shared memory, for products in 4×4 register blocks. A tile is `depth` lines
// along the axis that is summed over, each of `width` quads along the other. The includer declares
// `shared vec4 tiles[]`.

// An odd pitch spreads the lines of a transposing store over the banks.
#define PITCH(width) ((width) | 1u)

// Part of a matrix in memory, from the tile's corner on.
struct Source {
  Address corner;
  // Elements between its rows.
  uint stride;
  // Whether the summed axis is the contiguous one.
  bool along_depth;
  // Whether `load_quad` may take four elements at once.
  bool whole;
  // What is left of each axis; the rest of the tile is zeros.
  int width_left, depth_left;
};

void stage_tile(uint dtype, Source source, uint tile, uint width, uint depth) {
  const uint items = source.along_depth ? width * depth / 4 : width * depth;
  [[unroll]] for (uint first = 0; first < items; first += kWorkgroup) {
    const uint item = first + THREAD;
    if (item < items && source.along_depth) {
      const uint line = item % (depth / 4) * 4;
      const uint quad = item / (depth / 4);
      mat4 block;
      [[unroll]] for (uint i = 0; i < 4; ++i) {
        const int count = int(4 * quad + i) < source.width_left ? source.depth_left - int(line) : 0;
        block[i] = load_quad(dtype, source.whole, source.corner,
                             (4 * quad + i) * source.stride + line, count);
      }
      block = transpose(block);
      [[unroll]] for (uint i = 0; i < 4; ++i) tiles[tile + (line + i) * PITCH(width) + quad] = block[i];
    } else if (item < items) {
      const uint line = item / width;
      const uint quad = item % width;
      const int count = int(line) < source.depth_left ? source.width_left - int(4 * quad) : 0;
      tiles[tile + line * PITCH(width) + quad] =
          load_quad(dtype, source.whole, source.corner, line * source.stride + 4 * quad, count);
    }
  }
}

// block[i] += factors[i] × quad.
void add_outer(inout mat4 block, vec4 factors, vec4 quad) {
  [[unroll]] for (uint i = 0; i < 4; ++i) block[i] = fma(vec4(factors[i]), quad, block[i]);
}
