// `mkl`: Intel's oneMKL.
#include <mkl_service.h>

#include "benchmarks/backends/cblas/blas.h"

namespace bench {

std::unique_ptr<Module> open_module(const Settings& settings) {
  // By default it loads Intel's OpenMP runtime beside the one that the other back ends share.
  mkl_set_threading_layer(MKL_THREADING_GNU);
  if (settings.peer_isa == "SSE2") mkl_enable_instructions(MKL_ENABLE_SSE4_2);
  if (settings.peer_isa == "AVX2") mkl_enable_instructions(MKL_ENABLE_AVX2);
  if (settings.peer_isa == "AVX3") mkl_enable_instructions(MKL_ENABLE_AVX512);
  mkl_set_num_threads(settings.threads);

  MKLVersion version;
  mkl_get_version(&version);
  Identity identity{
      .version = std::to_string(version.MajorVersion) + "." + std::to_string(version.UpdateVersion),
      .kernel = version.Processor};
  if (!__builtin_cpu_is("intel")) {
    identity.kernel = "generic";
    identity.handicap = "it keeps its best kernels for Intel's CPUs";
  }
  return std::make_unique<BlasModule>(settings, identity, Blas(KERNELS_MKL_LIBRARY));
}

}  // namespace bench
