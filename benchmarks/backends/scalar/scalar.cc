// `scalar`: the loop that a good programmer writes first, left to the compiler at -O3, with an
// OpenMP loop where the work divides plainly.
#include <omp.h>

#include "benchmarks/backends/shared/host_tuned.h"
#include "benchmarks/module/module.h"

namespace bench {

std::unique_ptr<Module> open_module(const Settings& settings) {
  require_within_cap(settings);
  omp_set_num_threads(settings.threads);
  return std::make_unique<Module>(settings, Identity{.version = __VERSION__, .kernel = "host"});
}

}  // namespace bench
