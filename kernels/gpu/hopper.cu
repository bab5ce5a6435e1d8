#include "kernels/gpu/hopper.h"

#include "kernels/gpu/check.cuh"

#if defined(KERNELS_GPU_PTX)
#include <cudaTypedefs.h>
#endif

namespace kernels::gpu::hopper {

#if defined(KERNELS_GPU_PTX)

TensorMap map_of(const Array& array) {
  // From the runtime, so that programs start where there is no driver.
  static const auto encode = [] {
    void* function = nullptr;
    KERNELS_GPU_CALL(GetDriverEntryPointByVersion, "cuTensorMapEncodeTiled", &function, 12000,
                     cudaEnableDefault);
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
  }();
  const int64_t bytes = size_of(array.dtype);
  const auto unsigned_of = [](int64_t value) { return static_cast<cuuint64_t>(value); };
  // A stride that is never taken must be valid all the same.
  const auto stride_of = [&](int64_t stride, int64_t count) {
    return unsigned_of(count > 1 ? stride * bytes : kVectorBytes);
  };
  const cuuint64_t sizes[] = {unsigned_of(array.length), unsigned_of(array.lines),
                              unsigned_of(array.matrices)};
  const cuuint64_t strides[] = {stride_of(array.line_stride, array.lines),
                                stride_of(array.matrix_stride, array.matrices)};
  const cuuint32_t box[] = {static_cast<cuuint32_t>(kLineBytes / bytes),
                            static_cast<cuuint32_t>(array.panel_lines), 1};
  const cuuint32_t steps[] = {1, 1, 1};
  const CUtensorMapDataType type = array.tf32   ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                   : bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  CUtensorMap map;
  const CUresult status =
      encode(&map, type, 3, const_cast<void*>(array.data), sizes, strides, box, steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw Error("cuTensorMapEncodeTiled: error " + std::to_string(status));
  return std::bit_cast<TensorMap>(map);
}

#elif defined(__HIPCC__)

TensorMap map_of(const Array& /*array*/) { throw Error("only CUDA has tensor maps"); }

#endif

}  // namespace kernels::gpu::hopper
