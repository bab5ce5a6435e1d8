#include "kernels/gpu/conv_kernels.h"
#include "kernels/gpu/matmul_block.cuh"

namespace kernels::gpu::convolution {
namespace {

/// Where a window starts, which may be in the padding.
struct Corner {
  int64_t offset;
  int row;
  int column;

  KERNELS_DEVICE bool has(const Windows& windows, int down, int across) const {
    return static_cast<uint32_t>(row) + down < static_cast<uint32_t>(windows.height.size) &&
           static_cast<uint32_t>(column) + across < static_cast<uint32_t>(windows.width.size);
  }
};

/// A row that stays outside the image, whatever is added to it.
constexpr int kNowhere = INT32_MIN;

KERNELS_DEVICE Corner corner_of(const Windows& windows, int pixel) {
  uint32_t image = pixel;
  const int column = windows.width.outputs.split(image) * windows.width.stride - windows.width.pad;
  const int row = windows.height.outputs.split(image) * windows.height.stride - windows.height.pad;
  return {image * windows.image_stride +
              (int64_t{row} * windows.width.size + column) * windows.pixel_stride,
          pixel < windows.pixels ? row : kNowhere, column};
}

/// From a window's corner to one of its elements.
struct Tap {
  int down;
  int across;
  int offset;
  bool exists;

  KERNELS_DEVICE Tap(const Windows& windows, uint32_t depth) {
    const int channel = windows.channels.split(depth);
    across = windows.width.kernel.split(depth) * windows.width.dilation;
    exists = depth < windows.height.kernel.value();
    down = exists ? depth * windows.height.dilation : 0;
    offset = (down * windows.width.size + across) * windows.pixel_stride +
             channel * windows.channel_stride;
  }
};

/// The right operand of the implicit product: a window in each column.
template <class B>
class Gather {
 public:
  /// Has a barrier.
  KERNELS_DEVICE Gather(const Windows& windows, const product::Part& part, Corner* corners)
      : windows_(windows),
        group_(windows.data +
               part.batch * static_cast<int>(windows.channels.value()) * windows.channel_stride),
        corners_(corners) {
    const int thread = threadIdx.x;
    if (thread < B::kN)
      store(corners + thread, Pack<Corner, 1>{corner_of(windows, part.column + thread)});
    __syncthreads();
  }

  KERNELS_DEVICE bool is_regular() const { return windows_.aligned; }

  KERNELS_DEVICE void fetch_part(float* shared, int depth, int part, int parts) const {
    constexpr int kLanes = B::kDepth / 4;
    const int place = threadIdx.x % kLanes * 4;
    const Tap tap(windows_, depth + place);
#pragma unroll
    for (int pixel = 0; pixel < B::kN; pixel += kTileThreads / kLanes) {
      if (pixel * parts / B::kN == part) copy<16>(shared, tap, pixel + threadIdx.x / kLanes, place);
    }
  }

  KERNELS_DEVICE void fetch(float* shared, int depth) const {
    if (is_regular()) return fetch_part(shared, depth, 0, 1);
    // A warp takes 8 pixels by 4 depths, which are near each other in either layout, and in
    // different banks.
    const int thread = thread_afresh();
#pragma unroll 1
    for (int place = thread % 4 + thread / kWarp * 4; place < B::kDepth; place += 4 * kTileWarps) {
      const Tap tap(windows_, depth + place);
#pragma unroll 4
      for (int pixel = 0; pixel < B::kN; pixel += 8)
        copy<4>(shared, tap, pixel + thread % kWarp / 4, place);
    }
  }

 private:
  template <int kBytes>
  KERNELS_DEVICE void copy(float* shared, const Tap& tap, int pixel, int place) const {
    const Corner corner = load<1>(corners_ + pixel)[0];
    copy_async<kBytes>(shared + B::Right::offset(pixel, place), group_ + tap.offset + corner.offset,
                       tap.exists && corner.has(windows_, tap.down, tap.across));
  }

  const Windows& windows_;
  const float* group_;
  const Corner* corners_;
};

template <class B>
KERNELS_GLOBAL(kTileThreads, B::kResident)
void multiply_windows(Implicit inputs, product::Tiling tiling, product::Output output) {
  const product::Part part = B::part(tiling);
  auto* const corners =
      reinterpret_cast<Corner*>(dynamic_shared<float>() + tiling.slots * B::kSlotElements);
  B::run(inputs.weights, Gather<B>(inputs.windows, part, corners), part, tiling, output);
}

template <Math kMath, int kRows>
product::TileKernel<Implicit> kernel_of() {
  using B = product::Block<float, kMath, kRows, true, true>;
  return {multiply_windows<B>, B::shape(B::kN * sizeof(Corner))};
}

template <Math kMath>
product::TileKernel<Implicit> by_rows(int rows) {
  return rows == 128  ? kernel_of<kMath, 128>()
         : rows == 64 ? kernel_of<kMath, 64>()
                      : kernel_of<kMath, 16>();
}

/// Inputs come through the L1 cache, and the block's weights from shared memory, depth by depth.
template <int kPack, bool kDepthwise>
KERNELS_GLOBAL(kDirectThreads, 2)
void sum_directly(Direct direct) {
  const Windows& windows = direct.windows;
  const int thread = threadIdx.x;
  const int span = kPack << direct.lane_bits;
  const int depths = direct.depth.value();
  uint32_t pixel_block = blockIdx.x;
  const int first_output = direct.channel_blocks.split(pixel_block) * span;
  const int count = min(span, direct.outputs - first_output);

  float* const weights = dynamic_shared<float>();
  for (int index = thread; index < count * depths; index += kDirectThreads) {
    uint32_t channel = index;
    const int depth = direct.depth.split(channel);
    weights[depth * (span + kPack) + channel] =
        direct.weights[int64_t{first_output} * depths + index];
  }
  __syncthreads();
  const int own = (thread & ((1 << direct.lane_bits) - 1)) * kPack;
  if (own >= count) return;

  const int output = first_output + own;
  const int slots = kDirectThreads >> direct.lane_bits;
  const int first_pixel = pixel_block * slots * kDirectPixels + (thread >> direct.lane_bits);
  const int channels = windows.channels.value();
  const float* const group =
      windows.data + direct.group_outputs.quotient(output) * channels * windows.channel_stride;
  Corner corners[kDirectPixels];
  Pack<float, kPack> sums[kDirectPixels];
#pragma unroll
  for (int turn = 0; turn < kDirectPixels; ++turn) {
    corners[turn] = corner_of(windows, first_pixel + turn * slots);
#pragma unroll
    for (int index = 0; index < kPack; ++index)
      sums[turn][index] = direct.bias != nullptr ? direct.bias[output + index] : 0;
  }
#pragma unroll 3
  for (int depth = 0; depth < depths; ++depth) {
    constexpr int kInputs = kDepthwise ? kPack : 1;
    const Tap tap(windows, depth);
    const Pack<float, kPack> factors = load<kPack>(weights + depth * (span + kPack) + own);
#pragma unroll
    for (int turn = 0; turn < kDirectPixels; ++turn) {
      Pack<float, kInputs> inputs = {};
      if (corners[turn].has(windows, tap.down, tap.across))
        inputs = load<kInputs>(group + corners[turn].offset + tap.offset);
#pragma unroll
      for (int index = 0; index < kPack; ++index)
        sums[turn][index] += inputs[index % kInputs] * factors[index];
    }
  }

#pragma unroll 1
  for (int pixel = first_pixel; pixel < min(windows.pixels, first_pixel + kDirectPixels * slots);
       pixel += slots) {
    Pack<float, kPack> results = sums[0];
#pragma unroll
    for (int turn = 1; turn < kDirectPixels; ++turn) sums[turn - 1] = sums[turn];
#pragma unroll
    for (float& result : results.values) result = activate(direct.activation, result);
    float* target = direct.output + int64_t{pixel} * direct.outputs + output;
    if (direct.aligned_output) {
      store(target, results);
      continue;
    }
    int64_t stride = 1;
    if (direct.planar) {
      const int image = windows.height.outputs.quotient(windows.width.outputs.quotient(pixel));
      stride = windows.height.outputs.value() * windows.width.outputs.value();
      target = direct.output + (image * (direct.outputs - int64_t{1}) + output) * stride + pixel;
    }
#pragma unroll
    for (int index = 0; index < kPack; ++index) target[index * stride] = results[index];
  }
}

}  // namespace

product::TileKernel<Implicit> tile_kernel(const DeviceInfo& device, bool tf32, int rows) {
  return for_device(device, [&](auto tensor) {
    constexpr Math kMath = decltype(tensor)::value ? Math::tensor : Math::fma;
    return tf32 ? by_rows<kMath>(rows) : by_rows<Math::fma>(rows);
  });
}

DirectKernel direct_kernel(int pack, bool depthwise) {
  if (depthwise) return sum_directly<4, true>;
  return pack == 8   ? sum_directly<8, false>
         : pack == 4 ? sum_directly<4, false>
                     : sum_directly<1, false>;
}

}  // namespace kernels::gpu::convolution
