// `cufft`: NVIDIA's FFT library.
#include <cufft.h>

#include "benchmarks/backends/gpu/device_module.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  std::string version;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    if (cufftGetProperty(part, &number) != CUFFT_SUCCESS)
      throw std::runtime_error("cuFFT has no version");
    version += (version.empty() ? "" : ".") + std::to_string(number);
  }
  return open_gpu(settings, {.version = version});
}
