#version 450
// Finishes an attention that was split along the keys: a workgroup merges one query's splits.
#include "common.glsl"
#include "storage.glsl"

layout(constant_id = 1) const uint kDType = 0;
layout(constant_id = 2) const bool kWhole = false;

layout(push_constant) uniform Push {
  Address partials, result;
  uint d, splits, first_group;
};

shared vec4 rows[kWorkgroup];
#include "merge.glsl"

void main() {
  const uint quads = ceil_div(d, 4);
  float unused;
  const vec4 mean =
      merge(advance(partials, GROUP_INDEX, 16 * (quads + 1) * splits), splits, quads, unused);
  store_quad(kDType, kWhole, advance(result, GROUP_INDEX, d * size_of(kDType)), 4 * THREAD,
             int(d) - 4 * int(THREAD), mean);
}
