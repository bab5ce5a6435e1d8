// `cuda` and `hip`: this project's kernels, through the public API of kernels/gpu alone.
#include "benchmarks/backends/gpu/device_module.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  return open_gpu(settings, {.version = KERNELS_VERSION, .ours = true});
}
