// `liquid`: liquid-dsp. Its objects are for one thread and for f32.
#include <dlfcn.h>

#include <complex>
// It takes the standard complex type if that is declared first.
#include <liquid/liquid.h>
#include <omp.h>

#include "benchmarks/module/module.h"

namespace bench {
namespace {

/// Its vector code is in its dot products, and only their names tell which it was built with.
std::string instruction_set() {
  for (const std::string name : {"avx512f", "avx512", "avx", "sse", "neon"}) {
    if (dlsym(RTLD_DEFAULT, ("dotprod_rrrf_execute_" + name).c_str()) != nullptr) return name;
  }
  return "portable";
}

}  // namespace

std::unique_ptr<Module> open_module(const Settings& settings) {
  omp_set_num_threads(settings.threads);
  return std::make_unique<Module>(
      settings, Identity{.version = liquid_libversion(), .kernel = instruction_set()});
}

}  // namespace bench
