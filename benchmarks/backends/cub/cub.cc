// `cub`: NVIDIA's device-wide primitives.
#include "benchmarks/backends/cub/tensor_calls.h"
#include "benchmarks/backends/gpu/device_module.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  std::unique_ptr<Module> module = open_gpu(settings, {.version = cub_calls::version()});
  cub_calls::require_code();
  return module;
}
