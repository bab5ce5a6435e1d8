// The constants and parameters of a shader that reads a convolution's input, and its windows.
#include "conv_output.glsl"

// Whether channels are read in whole, aligned quads.
layout(constant_id = 5) const bool kWholeInput = false;
layout(constant_id = 6) const uint kKernelHeight = 1;
layout(constant_id = 7) const uint kKernelWidth = 1;
// The input channels of a group.
layout(constant_id = 8) const uint kGroupChannels = 1;

// Each pair is for the height and the width.
layout(push_constant) uniform Push {
  Address x, weights, y, bias;
  ivec2 size, out_size, stride, pad, dilation;
  uint images, groups, group_outputs, splits, depth_per_split, first_group;
};

// The products that an output sums.
const uint kTerms = kKernelHeight * kKernelWidth * kGroupChannels;

uint out_area() { return uint(out_size.x * out_size.y); }

// Where an output pixel's window starts: its row, its column and its image.
ivec3 window_at(uint image, uint row, uint column) { return ivec3(ivec2(row, column) * stride - pad, image); }

// A term of a window: that of the tap term / kGroupChannels, in the channel `first_channel` + term %
// kGroupChannels and, if `quad`, the next three. Zeros outside the image.
vec4 read_term(ivec3 window, uint term, uint first_channel, bool quad) {
  const uint tap = term / kGroupChannels;
  const uvec2 at = uvec2(window.xy + ivec2(tap / kKernelWidth, tap % kKernelWidth) * dilation);
  if (term >= kTerms || any(greaterThanEqual(at, uvec2(size)))) return vec4(0);
  const uint channel = first_channel + term % kGroupChannels;
  const uint channels = groups * kGroupChannels;
  const Address address =
      advance(x, kPlanar ? ((window.z * channels + channel) * size.x + at.x) * size.y + at.y
                         : ((window.z * size.x + at.x) * size.y + at.y) * channels + channel, 4);
  if (quad) return FloatQuads(address).at[0];
  return vec4(Floats(address).at[0], 0, 0, 0);
}
