// Products of stored matrices, a tile to a block.
#include "kernels/gpu/matmul_block.cuh"

namespace kernels::gpu::product {
namespace {

template <class B>
KERNELS_GLOBAL(kTileThreads, B::kResident)
void multiply_tiles(Matrices matrices, Tiling tiling, Output output) {
  const Part part = B::part(tiling);
  const typename B::Right right(matrices.right, part.batch, part.column, tiling.n, tiling.depth);
  B::run(matrices.left, right, part, tiling, output);
}

template <class B>
TileKernel<Matrices> kernel_of() {
  return {multiply_tiles<B>, B::shape()};
}

template <class T, Math kMath, int kRows>
TileKernel<Matrices> by_layout(bool left, bool right) {
  if (left && right) return kernel_of<Block<T, kMath, kRows, true, true>>();
  if (left) return kernel_of<Block<T, kMath, kRows, true, false>>();
  if (!right) return kernel_of<Block<T, kMath, kRows, false, false>>();
  if constexpr (kRows == 16) return kernel_of<Block<T, kMath, kRows, false, true>>();
  return {};
}

/// A lane has no room for the largest tile in f64, nor for widening 16-bit factors beside it. In
/// f64 and TF32 there is no narrow tile, since memory is the limit even if most rows are empty.
template <class T, Math kMath>
TileKernel<Matrices> by_rows(int rows, bool left, bool right) {
  if constexpr (sizeof(T) == 4 || (sizeof(T) == 2 && kMath == Math::tensor)) {
    if (rows == 128) return by_layout<T, kMath, 128>(left, right);
  }
  if constexpr (sizeof(T) == 2 || (sizeof(T) == 4 && kMath == Math::fma)) {
    if (rows == 16) return by_layout<T, kMath, 16>(left, right);
  }
  return rows == 64 ? by_layout<T, kMath, 64>(left, right) : TileKernel<Matrices>();
}

}  // namespace

TileKernel<Matrices> tile_kernel(const DeviceInfo& device, DType dtype, bool tf32, int rows,
                                 bool left_along_depth, bool right_along_depth) {
  if (dtype == DType::f32 && !tf32)
    return by_rows<float, Math::fma>(rows, left_along_depth, right_along_depth);
  return for_device(device, [&](auto tensor) {
    return visit_floating(dtype, [&](auto zero) {
      constexpr Math kMath = decltype(tensor)::value ? Math::tensor : Math::fma;
      return by_rows<decltype(zero), kMath>(rows, left_along_depth, right_along_depth);
    });
  });
}

}  // namespace kernels::gpu::product
