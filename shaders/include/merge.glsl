// Merges the partial results of an attention whose keys were split over workgroups. A partial is
// one quad of (maximum, denominator, a further weighted sum, 0), then the quads of the
// unnormalised output. The includer declares `shared vec4 rows[kWorkgroup]`.
#include "reduce.glsl"
#include "softmax.glsl"

// Thread i < `quads` gets quad i of the output. `further` is the further sum, normalised too.
vec4 merge(Address row_partials, uint splits, uint quads, out float further) {
  FloatQuads parts = FloatQuads(row_partials);
  float maximum = kNoScore;
  for (uint split = THREAD; split < splits; split += kWorkgroup) {
    maximum = max(maximum, parts.at[split * (quads + 1)].x);
  }
  maximum = workgroup_max(vec4(maximum)).x;

  // The workgroup is cut into slices of `quads` threads, which take the splits in turn.
  const uint slices = kWorkgroup / quads;
  const uint quad = THREAD % quads;
  vec4 sum = vec4(0);
  vec4 totals = vec4(0);
  for (uint split = THREAD / quads; split < splits && THREAD < slices * quads; split += slices) {
    const vec4 header = parts.at[split * (quads + 1)];
    const float factor = exp2(header.x - maximum);
    sum += factor * parts.at[split * (quads + 1) + 1 + quad];
    if (quad == 0) totals.yz += factor * header.yz;
  }
  rows[THREAD] = sum;
  totals = workgroup_sum(totals);
  sum = vec4(0);
  for (uint slice = 0; slice < slices; ++slice) sum += rows[slice * quads + quad];
  barrier();
  further = maximum == kNoScore ? 0 : totals.z / totals.y;
  return maximum == kNoScore ? vec4(0) : sum / totals.y;
}
