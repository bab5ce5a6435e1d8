#version 450
// Fused attention as it is commonly done: a 32-thread workgroup for each query walks the tokens.
// It makes one pass, and undoes the values' transform once rather than for each token.
#include "common.glsl"
#include "kv_formats.glsl"
#include "kv_direct.glsl"
#include "softmax.glsl"

layout(constant_id = 1) const uint kFormat = kTbq3;
layout(constant_id = 2) const bool kResidual = false;

layout(push_constant) uniform Push {
  Address sketches, keys, values, result, table;
  uint tokens, heads, group;
  int first_visible;
  float scale;
  uint first_group;
};

shared vec4 rows[32];
#include "kv_transform.glsl"

void main() {
  FloatQuads sketch = FloatQuads(advance(sketches, GROUP_INDEX, 1024));
  const vec4 low = sketch.at[2 * THREAD] * scale;
  const vec4 high = sketch.at[2 * THREAD + 1] * scale;
  const uint first = GROUP_INDEX % heads / group * tokens;
  const uint visible = visible_at(GROUP_INDEX / heads, first_visible, tokens);

  float maximum = kNoScore;
  float denominator = 0;
  vec4 sum = vec4(0);
  for (uint token = first; token < first + visible; ++token) {
    const float score = tree_sum(own_signed_sum(select_row(kQjl, keys, token), low, high));
    const float risen = max(maximum, finite_or_no_score(vec4(score)).x);
    const float factor = exp2(maximum - risen);
    const float weight = exp2(score - risen);
    maximum = risen;
    denominator = denominator * factor + weight;
    sum = sum * factor +
          weight * own_values(kFormat, kResidual, table, select_row(kFormat, values, token));
  }
  write_value(kFormat, table, maximum == kNoScore ? vec4(0) : sum / denominator, 0,
              advance(result, GROUP_INDEX, 512));
}
