#version 450
// Fused attention of up to four queries over one split of a KV head's tokens. For the scores a
// thread takes a token; for the values it takes eight elements of 16 tokens. kv_merge finishes.
#include "common.glsl"
#include "kv_formats.glsl"
#include "reduce.glsl"
#include "softmax.glsl"

layout(constant_id = 1) const uint kFormat = kTbq3;
layout(constant_id = 2) const bool kResidual = false;
layout(constant_id = 3) const uint kQueries = 1;

layout(push_constant) uniform Push {
  Address sketches, keys, values, table, partials;
  uint tokens, key_capacity, value_capacity, heads, group, positions;
  int first_visible;
  float scale;
  uint splits, tokens_per_split, first_group;
};

const uint kKeyBytes = ROW_BYTES(kQjl);
const uint kValueBytes = ROW_BYTES(kFormat);
const uint kStagedBytes = kWorkgroup * kValueBytes;
const uint kSignHeads = kQueries;
#include "kv_staged.glsl"

const uint kSlices = kWorkgroup / 16;
shared float codebook[16];
shared vec4 weights[kWorkgroup];

// Each vector holds the four queries.
vec4 sums[8];
vec4 residual = vec4(0);

void add_values(uint origin, uint count) {
  const uint octet = THREAD % 16;
  for (uint token = THREAD / 16; token < count; token += kSlices) {
    const uint row = origin + token * kValueBytes;
    // A masked token's scale may be anything, and 0 times NaN is not 0.
    const vec4 weight = mix(weights[token] * scale_of(kFormat, row, octet / 4), vec4(0),
                            equal(weights[token], vec4(0)));
    const uvec4 codes = octet_of(kFormat, row, octet);
    [[unroll]] for (uint j = 0; j < 8; ++j) {
      const float value = codebook[code_at(kFormat, codes, j)];
      [[unroll]] for (uint query = 0; query < kQueries; ++query) {
        sums[j][query] += weight[query] * value;
      }
    }
    if (kResidual) residual += weight * residual_of(row);
  }
}

// Adds up the slices' sums of one query, through `weights`.
void write_sums(uint query, FloatQuads partial, bool wanted) {
  [[unroll]] for (uint side = 0; side < 2; ++side) {
    barrier();
    weights[THREAD] = vec4(sums[4 * side][query], sums[4 * side + 1][query],
                           sums[4 * side + 2][query], sums[4 * side + 3][query]);
    barrier();
    if (THREAD < 16 && wanted) {
      vec4 sum = vec4(0);
      for (uint slice = 0; slice < kSlices; ++slice) sum += weights[16 * slice + THREAD];
      partial.at[1 + 2 * THREAD + side] = sum;
    }
  }
}

void main() {
  const uint members = group * positions;
  const uint passes = ceil_div(members, kQueries);
  const uint split = GROUP_INDEX / passes % splits;
  const uint kv_head = GROUP_INDEX / passes / splits;
  const uint first_member = GROUP_INDEX % passes * kQueries;
  // Queries past the last one repeat it, and are not written.
  const uvec4 member = min(first_member + min(uvec4(0, 1, 2, 3), kQueries - 1), members - 1);
  const uvec4 query_rows = member / group * heads + kv_head * group + member % group;
  uvec4 visible;
  [[unroll]] for (uint query = 0; query < 4; ++query) {
    visible[query] = visible_at(member[query] / group, first_visible, tokens);
    if (query < kQueries) prepare_signs(query, advance(sketches, query_rows[query], 1024), scale);
  }
  if (THREAD < 16) codebook[THREAD] = Floats(table).at[THREAD];

  vec4 maximum = vec4(kNoScore);
  vec4 denominator = vec4(0);
  [[unroll]] for (uint j = 0; j < 8; ++j) sums[j] = vec4(0);
  const uint end = min((split + 1) * tokens_per_split, visible.w);
  for (uint first = split * tokens_per_split; first < end; first += kWorkgroup) {
    const uint count = min(kWorkgroup, end - first);
    barrier();
    uint origin =
        stage_rows(advance(keys, kv_head * key_capacity + first, kKeyBytes), count * kKeyBytes);
    barrier();
    const vec4 scores = score_signs(origin + THREAD * kKeyBytes);
    const bvec4 seen = lessThan(uvec4(first + THREAD), visible);
    const vec4 risen = workgroup_max(mix(maximum, max(maximum, finite_or_no_score(scores)), seen));

    origin = stage_rows(advance(values, kv_head * value_capacity + first, kValueBytes),
                        count * kValueBytes);
    const vec4 factor = exp2(maximum - risen);
    const vec4 weight = weights_of(scores, risen, seen);
    maximum = risen;
    weights[THREAD] = weight;
    denominator = denominator * factor + weight;
    residual *= factor;
    [[unroll]] for (uint j = 0; j < 8; ++j) sums[j] *= factor;
    barrier();
    add_values(origin, count);
  }

  denominator = workgroup_sum(denominator);
  if (kResidual) residual = workgroup_sum(THREAD % 16 == 0 ? residual : vec4(0));
  [[unroll]] for (uint query = 0; query < kQueries; ++query) {
    FloatQuads partial = FloatQuads(advance(partials, query_rows[query] * splits + split, 528));
    const bool wanted = first_member + query < members;
    if (THREAD == 0 && wanted) {
      partial.at[0] = vec4(maximum[query], denominator[query], residual[query], 0);
    }
    write_sums(query, partial, wanted);
  }
}
