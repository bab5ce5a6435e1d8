#version 450
// A convolution whose groups are too narrow for a tile. A thread takes one channel, or four if
// kWholeInput, of four pixels: along a row, or in planes down a column, so that its neighbours read
// what is adjacent in memory.
#include "common.glsl"
#include "storage.glsl"
#include "conv_input.glsl"

const uint kRun = 4;

void main() {
  const int lanes = kWholeInput ? 4 : 1;
  const uint channels = groups * group_outputs;
  const uvec2 along = uvec2(kPlanar ? 1 : 0, kPlanar ? 0 : 1);
  const uvec2 runs = (uvec2(out_size) + (kRun - 1) * along) / (1 + (kRun - 1) * along);
  const uint area = runs.x * runs.y;
  const uint item = GROUP_INDEX * kWorkgroup + THREAD;
  const uint image = item / (channels / lanes * area);
  if (image >= images) return;
  const uint channel = (kPlanar ? item / area : item) % (channels / lanes) * lanes;
  const uint run = (kPlanar ? item : item / (channels / lanes)) % area;
  const uvec2 first = uvec2(run / runs.y, run % runs.y) * (1 + (kRun - 1) * along);

  Floats filters = Floats(advance(weights, channel, 4 * kTerms));
  mat4 sums = mat4(0);
  for (uint term = 0; term < kTerms; ++term) {
    vec4 weight = vec4(0);
    [[unroll]] for (int lane = 0; lane < lanes; ++lane) weight[lane] = filters.at[lane * kTerms + term];
    [[unroll]] for (uint i = 0; i < kRun; ++i) {
      const uvec2 at = first + i * along;
      const uint first_channel = channel / group_outputs * kGroupChannels;
      sums[i] = fma(weight, read_term(window_at(image, at.x, at.y), term, first_channel, kWholeInput), sums[i]);
    }
  }
  [[unroll]] for (uint i = 0; i < kRun; ++i) {
    const uvec2 at = first + i * along;
    if (all(lessThan(at, uvec2(out_size)))) {
      write_channels(y, bias, out_area(), channels, image * out_area() + at.x * out_size.y + at.y, channel, lanes,
                     sums[i]);
    }
  }
}
