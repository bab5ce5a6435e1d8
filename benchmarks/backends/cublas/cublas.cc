// `cublas`: NVIDIA's cuBLASLt.
#include <cublasLt.h>

#include "benchmarks/backends/gpu/device_module.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  const size_t version = cublasLtGetVersion();
  return open_gpu(settings, {.version = std::to_string(version / 10000) + "." +
                                        std::to_string(version / 100 % 100) + "." +
                                        std::to_string(version % 100)});
}
