#include "kernels/core/integers.h"
#include "kernels/gpu/math.cuh"
#include "kernels/gpu/memory.cuh"
#include "kernels/gpu/tensor.h"

namespace kernels::gpu {
namespace {

template <class T, int kCount>
KERNELS_GLOBAL(512, 1)
void activate_kernel(const T* x, T* out, int64_t count, Activation activation) {
  const int64_t first = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * kCount;
  if (first >= count) return;
  auto values = widen(load<kCount>(x + first));
#pragma unroll
  for (auto& value : values.values) value = activate(activation, value);
  store(out + first, narrow<T>(values));
}

template <class T>
void build(Plan& plan, Activation activation, int64_t count) {
  if (plan.tuning.workgroup == 0) plan.tuning.workgroup = 256;
  plan.enqueue = [=, threads = plan.tuning.workgroup](const Arguments& arguments, Stream stream) {
    const T* const x = arguments.in<T>(0);
    T* const out = arguments.out<T>();
    const bool wide = count % kVector<T> == 0 && is_aligned(x) && is_aligned(out);
    launch(wide ? activate_kernel<T, kVector<T>> : activate_kernel<T, 1>,
           {ceil_div(count, threads * (wide ? kVector<T> : 1)), threads}, stream, x, out, count,
           activation);
  };
}

}  // namespace

Recipe activate(Activation activation, DType dtype, int64_t count) {
  return {"tensor/activate",
          count,
          [=](Plan& plan, const DeviceInfo& /*device*/) {
            visit_floating(dtype,
                           [&](auto zero) { build<decltype(zero)>(plan, activation, count); });
          },
          {{.workgroup = 128}, {.workgroup = 512}}};
}

}  // namespace kernels::gpu
