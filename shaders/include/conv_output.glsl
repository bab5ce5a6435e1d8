// The specialization constants that the convolutions start with, and their epilogue. They are f32.
#include "activation.glsl"

layout(constant_id = 1) const bool kBias = false;
layout(constant_id = 2) const uint kActivation = 0;
// NCHW.
layout(constant_id = 3) const bool kPlanar = false;
// Whether channels are written in whole, aligned quads.
layout(constant_id = 4) const bool kWholeOutput = false;

// Writes `count` channels, or four, of a pixel that is counted through all images of `area` pixels.
void write_channels(Address outputs, Address biases, uint area, uint channels, uint pixel, uint channel,
                    int count, vec4 values) {
  if (kBias) values += load_quad(kF32, kWholeOutput, biases, channel, count);
  values = activate(kActivation, values);
  if (!kPlanar) {
    store_quad(kF32, kWholeOutput, advance(outputs, pixel, 4 * channels), channel, count, values);
    return;
  }
  [[unroll]] for (int i = 0; i < 4; ++i) {
    const uint index = (pixel / area * channels + channel + i) * area + pixel % area;
    if (i < count) Floats(advance(outputs, index, 4)).at[0] = values[i];
  }
}
