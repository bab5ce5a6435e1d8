// Turns the runtime's status into an exception.
#pragma once

#include "kernels/gpu/platform.cuh"

/// Calls the runtime's function of this name: `KERNELS_GPU_CALL(Malloc, &address, bytes)`.
#define KERNELS_GPU_CALL(name, ...) \
  ::kernels::gpu::check(KERNELS_GPU_API(name)(__VA_ARGS__), KERNELS_GPU_NAME #name)

namespace kernels::gpu {

/// Throws BeyondDevice if memory ran out, and Error for any other failure.
void check(KERNELS_GPU_API(Error_t) status, const char* call);

}  // namespace kernels::gpu
