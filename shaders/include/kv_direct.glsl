// What the baseline shaders share: 32 threads read one row straight from memory, four elements
// each, and add up their products in shared memory.

Address row_words;

uint cache_word(uint index) { return Words(row_words).at[index]; }

// Points `cache_word` at a row, and returns the row's offset.
uint select_row(uint format, Address cache, uint index) {
  const Address first = advance(cache, index, ROW_BYTES(format));
  row_words = Address(first.x & ~3u, first.y);
  return first.x % 4;
}

// This thread's four scaled centroids, with polar's residual if it counts.
vec4 own_values(uint format, bool residual, Address table_address, uint row) {
  const uvec4 codes = codes_of(format, row, THREAD / 8);
  vec4 centroids;
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    centroids[i] = Floats(table_address).at[code_at(format, codes, THREAD % 8 * 4 + i)];
  }
  if (residual) {
    centroids += residual_of(row) * FloatQuads(table_address).at[kTableSigns / 4 + THREAD];
  }
  return centroids * scale_of(format, row, THREAD / 8);
}

// This thread's part of a qjl score: one byte of signs against eight values of the sketch.
float own_signed_sum(uint row, vec4 low, vec4 high) {
  const uint bits = half_at(row + THREAD);
  return (dot(signs_of(bits), low) + dot(signs_of(bits >> 4), high)) * kSketchScale *
         scale_of(kQjl, row, 0);
}

shared float partial_sums[32];

float tree_sum(float value) {
  barrier();
  partial_sums[THREAD] = value;
  barrier();
  [[unroll]] for (uint half_count = 16; half_count > 0; half_count /= 2) {
    if (THREAD < half_count) partial_sums[THREAD] += partial_sums[THREAD + half_count];
    barrier();
  }
  return partial_sums[0];
}
