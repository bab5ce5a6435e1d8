// `vulkan_baseline`: the shader designs in common use, as the peer of `vulkan`.
#include "benchmarks/backends/vulkan/device_module.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  return open_vulkan(settings, false);
}
