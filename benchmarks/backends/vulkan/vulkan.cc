// `vulkan`: this project's shaders, through the public API of kernels::vulkan alone.
#include "benchmarks/backends/vulkan/device_module.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  return open_vulkan(settings, true);
}
