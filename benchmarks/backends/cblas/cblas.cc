// `--cblas=PATH`: a library that we know by its CBLAS symbols alone.
#include "benchmarks/backends/cblas/blas.h"

namespace bench {

std::unique_ptr<Module> open_module(const Settings& settings) {
  const Blas blas(settings.library);
  Identity identity{
      .version = "unknown", .kernel = "unknown", .details = {{"library", settings.library}}};
  // BLIS, and AOCL after it, can say more.
  auto* version = blas.find<const char*()>("bli_info_get_version_str");
  auto* architecture = blas.find<int()>("bli_arch_query_id");
  auto* architecture_name = blas.find<const char*(int)>("bli_arch_string");
  if (version != nullptr) identity.version = version();
  if (architecture != nullptr && architecture_name != nullptr)
    identity.kernel = architecture_name(architecture());
  if (identity.kernel == "generic")
    identity.handicap = "it has no kernel for this CPU, and runs its generic one";
  return std::make_unique<BlasModule>(settings, identity, blas);
}

}  // namespace bench
