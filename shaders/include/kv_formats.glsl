// How each KV format is decoded. A row is named by the offset of its first byte in the words that
// the includer's `cache_word` reads; up to 8 bytes beyond a row are read and ignored.
uint cache_word(uint index);

// The values of kernels::kv::Format.
const uint kTurbo3 = 0, kTurbo4 = 1, kTrellis = 2, kQjl = 3, kPolar = 4, kPolarPreht = 5, kTbq3 = 6;

// A macro, so that it can size arrays.
#define ROW_BYTES(format)                                                \
  (format == kTurbo4 ? 72u : format == kTrellis ? 52u : format == kQjl ? 34u : \
   format == kPolar || format == kPolarPreht ? 82u : 56u)

// The table operand: 512 floats of codebook, then 128 signs (polar's residual direction, or those
// of the block transform).
const uint kTableSigns = 512;

const float kResidualStep = 0.044194173824159216;
const float kSketchScale = 1.2533141373155003 / 256;

bool is_polar(uint format) { return format == kPolar || format == kPolarPreht; }

// The 32 bits that start `offset` % 4 bytes into `low`.
uint funnel(uint low, uint high, uint offset) {
  const uint shift = offset % 4 * 8;
  return low >> shift | high << 8 << (24 - shift);
}

uint word_at(uint offset) {
  return funnel(cache_word(offset / 4), cache_word(offset / 4 + 1), offset);
}

uint half_at(uint offset) { return cache_word(offset / 4) >> offset % 4 * 8; }

// Where the codes of a block of 32 elements start.
uint codes_offset(uint format, uint block) {
  return 2 + block * (format == kTrellis ? 12 : is_polar(format) ? 16 : ROW_BYTES(format) / 4);
}

float scale_of(uint format, uint row, uint block) {
  if (format == kQjl) return from_bf16(half_at(row + 32));
  const bool one_scale = format == kTrellis || is_polar(format);
  return from_f16(half_at(row + (one_scale ? 0 : codes_offset(format, block) - 2)));
}

uvec4 codes_of(uint format, uint row, uint block) {
  const uint offset = row + codes_offset(format, block);
  return uvec4(word_at(offset), word_at(offset + 4), word_at(offset + 8),
               format == kTurbo3 || format == kTbq3 ? 0 : word_at(offset + 12));
}

uint field(uvec4 bits, uint position, uint width) {
  uint word = bits[position / 32] >> position % 32;
  if (position % 32 + width > 32) word |= bits[(position / 32 + 1) % 4] << (32 - position % 32);
  return word & ((1u << width) - 1);
}

// The index in the codebook of element j of a block.
uint code_at(uint format, uvec4 codes, uint j) {
  if (format == kTurbo3) return field(codes, 2 * j, 2) | field(codes, 64 + j, 1) << 2;
  if (format == kTurbo4) return field(codes, j % 16 * 8 + j / 16 * 4, 4);
  if (format == kTrellis) return field(codes, 3 * j, 9);
  return format == kTbq3 ? field(codes, 3 * j, 3) : field(codes, 4 * j, 4);
}

// The codes of elements 8 × `octet` and on of a tbq3 or polar row, as `code_at` reads j < 8.
uvec4 octet_of(uint format, uint row, uint octet) {
  const uint offset = codes_offset(format, octet / 4) + octet % 4 * (format == kTbq3 ? 3 : 4);
  return uvec4(word_at(row + offset), 0, 0, 0);
}

// polar's residual, along its direction, in units of the row's scale.
float residual_of(uint row) { return (half_at(row + 66) & 1u) == 0 ? -kResidualStep : kResidualStep; }

// ±1 for each of the four low bits of a qjl key.
vec4 signs_of(uint bits) { return vec4(uvec4(bits) >> uvec4(0, 1, 2, 3) & 1u) * 2 - 1; }

// How many of `tokens` a query sees, if position 0 sees `first_visible` before any clamping.
uint visible_at(uint position, int first_visible, uint tokens) {
  return uint(clamp(first_visible + int(position), 0, int(tokens)));
}
