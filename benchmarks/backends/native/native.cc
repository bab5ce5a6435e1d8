#include "benchmarks/backends/native/native.h"

namespace bench {
namespace {

kernels::Execution execution_of(const Settings& settings) {
  // Plans are measured, as the peers' are where they can be, but not in a state of the caches
  // that the row won't have.
  const bool measures = !settings.check_only && !settings.cold;
  kernels::Execution execution{
      .threads = settings.threads,
      .planning = measures ? kernels::Planning::measure : kernels::Planning::estimate};
  for (const kernels::Isa isa : kernels::available_isas()) {
    if (name_of(isa) == settings.isa) execution.isa = isa;
  }
  return execution.resolved();
}

}  // namespace

kernels::Execution execution_of(const Request& request) { return execution_of(request.settings()); }

std::unique_ptr<Module> open_module(const Settings& settings) {
  const std::string isa(name_of(execution_of(settings).isa));
  kernels::require(settings.isa.empty() || isa == settings.isa, "this build has no ", settings.isa,
                   " kernels that this CPU can run");
  return std::make_unique<Module>(
      settings, Identity{.version = KERNELS_VERSION, .kernel = isa, .ours = true});
}

}  // namespace bench
