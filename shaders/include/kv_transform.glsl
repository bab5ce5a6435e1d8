// Hadamard transforms of rows in the includer's `shared vec4 rows[]`, 32 quads each. Every thread
// must call them.

// Multiplies each `order` consecutive values of the first `quads` by the unnormalised matrix.
void hadamard(uint quads, uint order) {
  barrier();
  for (uint i = THREAD; i < quads; i += kWorkgroup) {
    const vec4 pairs = rows[i].xxzz + vec4(1, -1, 1, -1) * rows[i].yyww;
    rows[i] = pairs.xyxy + vec4(1, 1, -1, -1) * pairs.zwzw;
  }
  barrier();
  [[unroll]] for (uint span = 1; span < order / 4; span *= 2) {
    for (uint pair = THREAD; pair < quads / 2; pair += kWorkgroup) {
      const uint i = pair / span * 2 * span + pair % span;
      const vec4 sum = rows[i] + rows[i + span];
      rows[i + span] = rows[i] - rows[i + span];
      rows[i] = sum;
    }
    barrier();
  }
}

// Threads 0 to 31 give the quads of a weighted mean of scaled tbq3 or polar centroids, and write
// those of the mean of the rows themselves.
void write_value(uint format, Address table_address, vec4 mean, float residual, Address row) {
  const vec4 signs = FloatQuads(table_address).at[kTableSigns / 4 + THREAD % 32];
  if (THREAD < 32) rows[THREAD] = format == kTbq3 ? mean : mean + residual * signs;
  hadamard(32, format == kTbq3 ? 32 : 128);
  if (THREAD < 32) {
    FloatQuads(row).at[THREAD] =
        format == kTbq3 ? rows[THREAD] * signs * 0.17677669529663688 : rows[THREAD] / 128;
  }
}
