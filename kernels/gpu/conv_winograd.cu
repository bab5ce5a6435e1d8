// The transforms around the products of Winograd's method. A thread takes one tile of one channel.
#include "kernels/gpu/conv_kernels.h"
#include "kernels/gpu/math.cuh"
#include "kernels/gpu/tile_copy.cuh"

namespace kernels::gpu::convolution {
namespace {

/// Calls `take(row, column, value)` for each element of matrix · x · matrixᵀ, row by row.
template <int kOut, int kIn, class Take>
KERNELS_DEVICE void transform(const float (&matrix)[kOut][kIn], const float (&x)[kIn][kIn],
                              const Take& take) {
#pragma unroll
  for (int row = 0; row < kOut; ++row) {
    float line[kIn] = {};
#pragma unroll
    for (int at = 0; at < kIn * kIn; ++at)
      line[at % kIn] += matrix[row][at / kIn] * x[at / kIn][at % kIn];
#pragma unroll
    for (int column = 0; column < kOut; ++column) {
      float sum = 0;
#pragma unroll
      for (int at = 0; at < kIn; ++at) sum += matrix[column][at] * line[at];
      take(row, column, sum);
    }
  }
}

/// Neighbouring threads follow the layout's innermost axis, in the image and in the transforms.
struct Place {
  bool exists;
  int channel, image, row, column;
  float* points;

  KERNELS_DEVICE Place(const Winograd& w, const Transformed& side, uint32_t block) {
    uint32_t outer = block * kTileThreads + threadIdx.x;
    exists = outer < side.count;
    const uint32_t inner = side.length.split(outer);
    points = side.data + int64_t{outer} * side.pitch + inner;
    channel = w.planar ? outer : inner;
    uint32_t tile = w.planar ? inner : outer;
    column = w.across.split(tile) * kWinogradTile;
    row = w.down.split(tile) * kWinogradTile;
    image = tile;
  }
};

/// The blocks after those of the input transform the weights.
KERNELS_GLOBAL(kTileThreads, 4)
void transform_inputs(Winograd w, uint32_t input_blocks) {
  const auto into = [](float* points, int64_t stride) {
    return [=](int row, int column, float value) {
      points[(row * kWinogradPoints + column) * stride] = value;
    };
  };
  if (blockIdx.x >= input_blocks) {
    uint32_t output = (blockIdx.x - input_blocks) * kTileThreads + threadIdx.x;
    if (output >= w.filters.count) return;
    const uint32_t channel = w.filters.length.split(output);
    float taps[3][3];
#pragma unroll
    for (int tap = 0; tap < 9; ++tap)
      taps[tap / 3][tap % 3] =
          w.weights[(int64_t{output} * 9 + tap) * w.filters.length.value() + channel];
    return transform(
        w.filter_matrix, taps,
        into(w.filters.data + int64_t{output} * w.filters.pitch + channel, w.filters.stride));
  }
  const Place place(w, w.inputs, blockIdx.x);
  if (!place.exists) return;
  const Windows& windows = w.windows;
  const float* const plane =
      windows.data + place.image * windows.image_stride + place.channel * windows.channel_stride;
  float x[kWinogradPoints][kWinogradPoints];
#pragma unroll
  for (int at = 0; at < kWinogradPoints * kWinogradPoints; ++at) {
    const uint32_t row = place.row - windows.height.pad + at / kWinogradPoints;
    const uint32_t column = place.column - windows.width.pad + at % kWinogradPoints;
    const uint32_t width = windows.width.size;
    const bool inside = row < static_cast<uint32_t>(windows.height.size) && column < width;
    x[at / kWinogradPoints][at % kWinogradPoints] =
        inside ? plane[(row * width + column) * windows.pixel_stride] : 0;
  }
  transform(w.input_matrix, x, into(place.points, w.inputs.stride));
}

KERNELS_GLOBAL(kTileThreads, 4)
void transform_outputs(Winograd w) {
  const Place place(w, w.products, blockIdx.x);
  if (!place.exists) return;
  float x[kWinogradPoints][kWinogradPoints];
#pragma unroll
  for (int at = 0; at < kWinogradPoints * kWinogradPoints; ++at)
    x[at / kWinogradPoints][at % kWinogradPoints] = place.points[at * w.products.stride];
  const float bias = w.bias != nullptr ? w.bias[place.channel] : 0;
  const int64_t height = w.windows.height.outputs.value();
  const int64_t width = w.windows.width.outputs.value();
  const int64_t step = w.planar ? 1 : w.outputs;
  float* const first = w.output + place.image * height * width * w.outputs +
                       place.channel * (w.planar ? height * width : 1) +
                       (place.row * width + place.column) * step;
  Pack<float, kWinogradTile> line;
  transform(w.output_matrix, x, [&](int row, int column, float value) {
    line[column] = activate(w.activation, value + bias);
    if (place.row + row >= height || place.column + column >= width) return;
    float* const target = first + row * width * step;
    if (!w.aligned_rows) {
      target[column * step] = line[column];
    } else if (column + 1 == kWinogradTile) {
      store(target, line);
    }
  });
}

}  // namespace

void before_products(const Winograd& winograd, Stream stream) {
  const int64_t blocks = ceil_div(winograd.inputs.count, kTileThreads);
  launch(transform_inputs, {blocks + ceil_div(winograd.filters.count, kTileThreads), kTileThreads},
         stream, winograd, blocks);
}

void after_products(const Winograd& winograd, Stream stream) {
  launch(transform_outputs, {ceil_div(winograd.products.count, kTileThreads), kTileThreads}, stream,
         winograd);
}

}  // namespace kernels::gpu::convolution
