// `liquid`: liquid-dsp. Its objects are for one thread and for f32.
#include <complex>
// It takes the standard complex type if that is declared first.
#include <liquid/liquid.h>
#include <omp.h>

#include "benchmarks/module/module.h"

namespace bench {

std::unique_ptr<Module> open_module(const Settings& settings) {
  omp_set_num_threads(settings.threads);
  return std::make_unique<Module>(settings, Identity{.version = liquid_libversion()});
}

}  // namespace bench
