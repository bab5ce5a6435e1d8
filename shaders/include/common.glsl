// What every shader starts with. There are no descriptors: the push constants hold the addresses
// of a launch's operands, then its parameters, then `first_group`.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint kWorkgroup = 64;

// A launch of more workgroups than the device takes at once is several dispatches.
#define GROUP_INDEX (first_group + gl_WorkGroupID.x)
#define THREAD gl_LocalInvocationID.x

// 64 bits, low word first. Indexes into the arrays below must stay within 2 GiB of the address.
#define Address uvec2

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer FloatQuads { vec4 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer WordQuads { uvec4 at[]; };

// `address` + `index` × `stride` bytes, without overflow.
Address advance(Address address, uint index, uint stride) {
  uint high, low, carry;
  umulExtended(index, stride, high, low);
  low = uaddCarry(address.x, low, carry);
  return Address(low, address.y + high + carry);
}

uint ceil_div(uint value, uint divisor) { return (value + divisor - 1) / divisor; }

// The fp16 in the low 16 bits. Devices may flush the subnormals that unpackHalf2x16 is given.
float from_f16(uint bits) {
  const float subnormal = float(bits & 0x3FFu) * ((bits & 0x8000u) == 0 ? 1.0 : -1.0) / 16777216.0;
  return (bits & 0x7C00u) == 0 ? subnormal : unpackHalf2x16(bits).x;
}

float from_bf16(uint bits) { return uintBitsToFloat(bits << 16); }
