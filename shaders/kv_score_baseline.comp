#version 450
// Scores as they are commonly done: a 32-thread workgroup for each head and kTokens tokens.
#include "common.glsl"
#include "kv_formats.glsl"
#include "kv_direct.glsl"

layout(constant_id = 1) const uint kFormat = 0;
layout(constant_id = 2) const bool kResidual = false;
layout(constant_id = 3) const uint kTokens = 1;

layout(push_constant) uniform Push {
  Address queries, keys, scores, table;
  uint tokens, group, first_group;
};

shared vec4 rows[32];
#include "kv_transform.glsl"

void main() {
  const uint spans = ceil_div(tokens, kTokens);
  const uint head = GROUP_INDEX / spans;
  const uint begin = GROUP_INDEX % spans * kTokens;
  FloatQuads query = FloatQuads(advance(queries, head, kFormat == kQjl ? 1024 : 512));
  vec4 low = query.at[kFormat == kQjl ? 2 * THREAD : THREAD];
  const vec4 high = kFormat == kQjl ? query.at[2 * THREAD + 1] : vec4(0);
  if (kFormat == kPolar) {
    rows[THREAD] = low;
    hadamard(32, 128);
    low = rows[THREAD];
  }
  if (is_polar(kFormat)) low /= 128;

  for (uint token = begin; token < min(begin + kTokens, tokens); ++token) {
    const uint row = select_row(kFormat, keys, head / group * tokens + token);
    const float score = tree_sum(kFormat == kQjl ? own_signed_sum(row, low, high)
                                                 : dot(low, own_values(kFormat, kResidual, table, row)));
    if (THREAD == 0) Floats(advance(scores, head, 4 * tokens)).at[token] = score;
  }
}
