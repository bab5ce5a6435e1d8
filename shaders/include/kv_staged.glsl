// Rows staged in shared memory. They are 34 to 82 bytes long, so a thread that read its own row
// would use a fraction of each transaction; instead the workgroup copies the whole run in aligned
// 16-byte loads. The includer defines kStagedBytes, the most that it stages, and kSignHeads.

// A run may start 14 bytes into a quad, and decoding looks 8 bytes past its end.
const uint kStagedQuads = (kStagedBytes + 14 + 8 + 15) / 16;
shared uint staged[4 * kStagedQuads];

uint cache_word(uint index) { return staged[index]; }

// Returns the offset of the first row. The caller puts a barrier on either side.
uint stage_rows(Address first, uint bytes) {
  const uint origin = first.x % 16;
  WordQuads source = WordQuads(Address(first.x - origin, first.y));
  [[unroll]] for (uint turn = 0; turn < (kStagedQuads + kWorkgroup - 1) / kWorkgroup; ++turn) {
    const uint quad = turn * kWorkgroup + THREAD;
    if (16 * quad < origin + bytes) {
      const uvec4 words = source.at[quad];
      [[unroll]] for (uint i = 0; i < 4; ++i) staged[4 * quad + i] = words[i];
    }
  }
  return origin;
}

// For each query, the 16 signed sums of every four values of its sketch. The 16 lie in different
// banks, so a lookup takes in four signs for a whole subgroup at once.
shared float sign_sums[kSignHeads * 1024 + 1];

void prepare_signs(uint head, Address sketch, float factor) {
  const vec4 signs = signs_of(THREAD % 16) * (factor * kSketchScale);
  for (uint entry = THREAD; entry < 1024; entry += kWorkgroup) {
    sign_sums[1024 * head + entry] = dot(signs, FloatQuads(sketch).at[entry / 16]);
  }
}

// The scores of a staged qjl key for the first kSignHeads of four queries.
vec4 score_signs(uint row) {
  vec4 sums = vec4(0);
  for (uint word = 0; word < 8; ++word) {
    const uint bits = word_at(row + 4 * word);
    [[unroll]] for (uint nibble = 0; nibble < 8; ++nibble) {
      const uint entry = 128 * word + 16 * nibble + (bits >> 4 * nibble & 15u);
      [[unroll]] for (uint head = 0; head < kSignHeads; ++head) {
        sums[head] += sign_sums[1024 * head + entry];
      }
    }
  }
  return sums * scale_of(kQjl, row, 0);
}
