// The f32 sums of a product that is split along its depth: [row][split][columns rounded up to 4],
// with rows counted through all matrices.

void write_partial(Address partials, uint columns, uint splits, uint row, uint split, uint column, vec4 values) {
  FloatQuads(advance(partials, row * splits + split, 16 * ceil_div(columns, 4))).at[column / 4] = values;
}

vec4 sum_partials(Address partials, uint columns, uint splits, uint row, uint column) {
  vec4 total = vec4(0);
  for (uint split = 0; split < splits; ++split) {
    total += FloatQuads(advance(partials, row * splits + split, 16 * ceil_div(columns, 4))).at[column / 4];
  }
  return total;
}
