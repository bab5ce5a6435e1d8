#include "kernels/gpu/partials.cuh"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu {
namespace {

template <class T>
KERNELS_GLOBAL(kTileThreads, 4)
void merge(Means means, int way_bits, Divisor fours) {
  const int ways = 1 << way_bits;
  const int way = threadIdx.x & (ways - 1);
  uint32_t row = (blockIdx.x * int64_t{kTileThreads} + threadIdx.x) >> way_bits;
  const int column = 4 * fours.split(row);
  const bool exists = row < means.rows;
  Partial merged;
#pragma unroll 4
  for (int split = exists ? way : means.splits; split < means.splits; split += ways) {
    const float* const partial =
        means.partials + (int64_t{row} * means.splits + split) * means.pitch();
    const Pack<float, 2> weights = load<2>(partial + means.pitch() - 4);
    merged.merge({load<4>(partial + column), weights[0], weights[1]}, means.scale);
  }
#pragma unroll 1
  for (int mask = 1; mask < ways; mask *= 2) merged.merge(shuffle_xor(merged, mask), means.scale);
  if (exists && way == 0) merged.finish<T>(means, row, column);
}

}  // namespace

void merge_means(DType dtype, const Means& means, Stream stream) {
  if (means.splits == 1) return;
  const int64_t fours = ceil_div(means.width, 4);
  const int way_bits = merging_lane_bits(means.rows * fours, means.splits);
  launch(dtype == DType::f32   ? merge<float>
         : dtype == DType::f16 ? merge<Float16>
                               : merge<BFloat16>,
         {ceil_div(means.rows * fours << way_bits, kTileThreads), kTileThreads}, stream, means,
         way_bits, Divisor(fours));
}

}  // namespace kernels::gpu
