// What the build writes for a real platform.
#pragma once

#define KERNELS_GPU_ARCHITECTURES "the CPU"
