// Nested loops from a table, outermost first: x is a loop's size, and y, z and w are the strides of
// up to three arrays. Include it after storage.glsl.

// The three offsets at a row-major position of loops [first, first + count).
uvec3 offsets_at(Address table, uint first, uint count, uint position) {
  uvec3 offsets = uvec3(0);
  for (uint loop = count; loop-- > 0;) {
    const uvec4 entry = WordQuads(table).at[first + loop];
    offsets += (loop == 0 ? position : position % entry.x) * entry.yzw;
    position /= entry.x;
  }
  return offsets;
}

Address element(uint dtype, Address array, uint index) { return advance(array, index, size_of(dtype)); }

// Vulkan lets exp's error grow with the argument, so the argument is reduced first.
vec4 accurate_exp(vec4 x) {
  const vec4 near = clamp(x, -104.0, 89.0);
  const vec4 n = roundEven(near * 1.44269504);
  precise const vec4 r = near - n * 0.693145752 - n * 1.42860677e-6;
  const ivec4 first_half = ivec4(n) / 2;
  return mix(ldexp(ldexp(exp(r), first_half), ivec4(n) - first_half), x, isnan(x));
}
