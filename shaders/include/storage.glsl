// Elements of any storage type, read and written as floats. Include it after common.glsl.
#extension GL_EXT_shader_16bit_storage : require

// The values of kernels::DType.
const uint kF32 = 0, kF16 = 2, kBf16 = 3;

layout(buffer_reference, std430, buffer_reference_align = 2) buffer Halves { uint16_t at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer WordPairs { uvec2 at[]; };

uint size_of(uint dtype) { return dtype == kF32 ? 4 : 2; }

float widen(uint dtype, uint bits) { return dtype == kF16 ? from_f16(bits) : from_bf16(bits); }

// Rounds to nearest, ties to even; packHalf2x16 may round any way.
uint narrow(uint dtype, float value) {
  const uint word = floatBitsToUint(value);
  const uint magnitude = word & 0x7FFFFFFFu;
  const bool nan = magnitude > 0x7F800000u;
  if (dtype == kBf16) return (nan ? word | 0x400000u : word + 0x7FFFu + (word >> 16 & 1u)) >> 16;
  uint bits = (magnitude - (112u << 23) + 0xFFFu + (magnitude >> 13 & 1u)) >> 13;
  if (magnitude < 0x38800000u) bits = uint(roundEven(abs(value) * 16777216.0));
  if (magnitude >= 0x47800000u) bits = nan ? 0x7E00u : 0x7C00u;
  return bits | (word >> 16 & 0x8000u);
}

float load(uint dtype, Address array, uint index) {
  if (dtype == kF32) return Floats(array).at[index];
  return widen(dtype, uint(Halves(array).at[index]));
}

void store(uint dtype, Address array, uint index, float value) {
  if (dtype == kF32) {
    Floats(array).at[index] = value;
  } else {
    Halves(array).at[index] = uint16_t(narrow(dtype, value));
  }
}

// The first `count` (of any sign) of four elements, and zeros. `whole` promises that they are
// aligned to their joint size and come all or none, which makes them one access.
vec4 load_quad(uint dtype, bool whole, Address array, uint index, int count) {
  vec4 values = vec4(0);
  if (!whole) {
    [[unroll]] for (int i = 0; i < 4; ++i) {
      if (i < count) values[i] = load(dtype, array, index + i);
    }
  } else if (count > 0 && dtype == kF32) {
    values = FloatQuads(array).at[index / 4];
  } else if (count > 0) {
    const uvec2 bits = WordPairs(array).at[index / 4];
    values = vec4(widen(dtype, bits.x), widen(dtype, bits.x >> 16), widen(dtype, bits.y),
                  widen(dtype, bits.y >> 16));
  }
  return values;
}

void store_quad(uint dtype, bool whole, Address array, uint index, int count, vec4 values) {
  if (!whole) {
    [[unroll]] for (int i = 0; i < 4; ++i) {
      if (i < count) store(dtype, array, index + i, values[i]);
    }
  } else if (count > 0 && dtype == kF32) {
    FloatQuads(array).at[index / 4] = values;
  } else if (count > 0) {
    WordPairs(array).at[index / 4] = uvec2(narrow(dtype, values.x) | narrow(dtype, values.y) << 16,
                                           narrow(dtype, values.z) | narrow(dtype, values.w) << 16);
  }
}
