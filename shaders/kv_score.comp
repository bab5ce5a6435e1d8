#version 450
// Scores: a thread takes one or two tokens, decodes each once, and serves kHeads query heads.
#include "common.glsl"
#include "kv_formats.glsl"

layout(constant_id = 1) const uint kFormat = 0;
layout(constant_id = 2) const bool kResidual = false;
layout(constant_id = 3) const uint kHeads = 1;
layout(constant_id = 4) const uint kTokensPerThread = 1;

layout(push_constant) uniform Push {
  Address queries, keys, scores, table;
  uint tokens, capacity, group, tokens_per_workgroup, first_group;
};

const uint kTile = kWorkgroup * kTokensPerThread;
const uint kRowBytes = ROW_BYTES(kFormat);
const uint kStagedBytes = kTile * kRowBytes;
const uint kSignHeads = kFormat == kQjl ? kHeads : 0;
#include "kv_staged.glsl"

const uint kEntries = kFormat == kTrellis ? 512 : 16;
shared float codebook[kEntries];
shared vec4 rows[kFormat == kQjl ? 1 : 32 * kHeads];
shared float residuals[kHeads];
#include "kv_transform.glsl"

// Heads past the last one of the group repeat it, and are not written.
void prepare_queries(uint first_head, uint heads) {
  if (kFormat == kQjl) {
    for (uint head = 0; head < kHeads; ++head) {
      prepare_signs(head, advance(queries, first_head + min(head, heads - 1), 1024), 1);
    }
    return;
  }
  for (uint i = THREAD; i < kEntries; i += kWorkgroup) codebook[i] = Floats(table).at[i];
  for (uint i = THREAD; i < 32 * kHeads; i += kWorkgroup) {
    rows[i] = FloatQuads(advance(queries, first_head + min(i / 32, heads - 1), 512)).at[i % 32] *
              (is_polar(kFormat) ? 1.0 / 128 : 1.0);
  }
  if (kFormat == kPolar) hadamard(32 * kHeads, 128);
  if (!kResidual) return;
  barrier();
  if (THREAD < kHeads) {
    vec4 sum = vec4(0);
    for (uint i = 0; i < 32; ++i) {
      sum += rows[32 * THREAD + i] * FloatQuads(table).at[kTableSigns / 4 + i];
    }
    residuals[THREAD] = dot(sum, vec4(1));
  }
}

// Indexed by token × kHeads + head.
float totals[kTokensPerThread * kHeads];

void add_block(uint row, uint block) {
  uvec4 codes[kTokensPerThread];
  float sums[kTokensPerThread * kHeads];
  [[unroll]] for (uint i = 0; i < kTokensPerThread * kHeads; ++i) sums[i] = 0;
  [[unroll]] for (uint t = 0; t < kTokensPerThread; ++t) {
    codes[t] = codes_of(kFormat, row + t * kWorkgroup * kRowBytes, block);
  }
  [[unroll]] for (uint quad = 0; quad < 8; ++quad) {
    vec4 centroids[kTokensPerThread];
    [[unroll]] for (uint i = 0; i < 4 * kTokensPerThread; ++i) {
      centroids[i / 4][i % 4] = codebook[code_at(kFormat, codes[i / 4], 4 * quad + i % 4)];
    }
    [[unroll]] for (uint head = 0; head < kHeads; ++head) {
      const vec4 query = rows[32 * head + 8 * block + quad];
      [[unroll]] for (uint i = 0; i < 4 * kTokensPerThread; ++i) {
        sums[i / 4 * kHeads + head] += centroids[i / 4][i % 4] * query[i % 4];
      }
    }
  }
  [[unroll]] for (uint t = 0; t < kTokensPerThread; ++t) {
    const uint own = row + t * kWorkgroup * kRowBytes;
    const float scale = scale_of(kFormat, own, block);
    const float residual = kResidual && block == 0 ? residual_of(own) : 0;
    [[unroll]] for (uint head = 0; head < kHeads; ++head) {
      if (kResidual) sums[t * kHeads + head] += residual * residuals[head];
      totals[t * kHeads + head] += scale * sums[t * kHeads + head];
    }
  }
}

void main() {
  // Passes over the same tokens are neighbours, so that they meet in the cache.
  const uint passes = ceil_div(group, kHeads);
  const uint spans = ceil_div(tokens, tokens_per_workgroup);
  const uint member = GROUP_INDEX % passes * kHeads;
  const uint begin = GROUP_INDEX / passes % spans * tokens_per_workgroup;
  const uint kv_head = GROUP_INDEX / passes / spans;
  const uint end = min(begin + tokens_per_workgroup, tokens);
  const uint first_head = kv_head * group + member;
  const uint heads = min(kHeads, group - member);
  prepare_queries(first_head, heads);

  for (uint first = begin; first < end; first += kTile) {
    barrier();
    const uint row = THREAD * kRowBytes +
                     stage_rows(advance(keys, kv_head * capacity + first, kRowBytes),
                                min(kTile, end - first) * kRowBytes);
    barrier();
    if (kFormat == kQjl) {
      const vec4 sums = score_signs(row);
      [[unroll]] for (uint head = 0; head < kSignHeads; ++head) totals[head] = sums[head];
    } else {
      [[unroll]] for (uint i = 0; i < kTokensPerThread * kHeads; ++i) totals[i] = 0;
      for (uint block = 0; block < 4; ++block) add_block(row, block);
    }
    [[unroll]] for (uint i = 0; i < kTokensPerThread * kHeads; ++i) {
      const uint token = first + i / kHeads * kWorkgroup + THREAD;
      if (token < end && i % kHeads < heads) {
        Floats(advance(scores, first_head + i % kHeads, 4 * tokens)).at[token] = totals[i];
      }
    }
  }
}
