// `eigen`: compiled here for this CPU, with OpenMP.
#include <omp.h>

#include <Eigen/Core>

#include "benchmarks/backends/shared/host_tuned.h"
#include "benchmarks/module/module.h"

namespace bench {

std::unique_ptr<Module> open_module(const Settings& settings) {
  require_within_cap(settings);
  omp_set_num_threads(settings.threads);
  Eigen::setNbThreads(settings.threads);
#ifdef EIGEN_VERSION_STRING
  const std::string version = EIGEN_VERSION_STRING;
#else
  const std::string version =
      "3." + std::to_string(EIGEN_MAJOR_VERSION) + "." + std::to_string(EIGEN_MINOR_VERSION);
#endif
  const std::string sets = Eigen::SimdInstructionSetsInUse();
  return std::make_unique<Module>(
      settings, Identity{.version = version, .kernel = sets.substr(0, sets.find_first_of(", "))});
}

}  // namespace bench
