#version 450
// Finishes kv_attn: a workgroup merges one query's splits and undoes the values' transform.
#include "common.glsl"
#include "kv_formats.glsl"

layout(constant_id = 1) const uint kFormat = kTbq3;

layout(push_constant) uniform Push {
  Address partials, table, result;
  uint splits, first_group;
};

shared vec4 rows[kWorkgroup];
#include "kv_transform.glsl"
#include "merge.glsl"

uint cache_word(uint index) { return 0; }

void main() {
  float residual;
  const vec4 mean = merge(advance(partials, GROUP_INDEX, 528 * splits), splits, 32, residual);
  write_value(kFormat, table, mean, residual, advance(result, GROUP_INDEX, 512));
}
