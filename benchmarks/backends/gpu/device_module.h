// What the back ends on CUDA and HIP share, ours and the vendors'. An operation is one constant:
//
//   const GpuOperation kScore("kv_score", [](const Request& request) {
//     const KvScoreCase c(request);
//     return gpu::kv_score(c.keys, c.heads);
//   });
#pragma once

#include "benchmarks/module/module.h"
#include "kernels/gpu/plan.h"

namespace bench {

namespace gpu = kernels::gpu;

/// Opens the device that the settings name; throws the reason if there is none. `identity` needs
/// only its version and `ours`.
std::unique_ptr<Module> open_gpu(const Settings& settings, Identity identity);

/// The plan's arguments are the case's inputs in order, then its output. Copies, guards, timing,
/// --cold, --tune and --policy follow from that. A plan that throws BeyondDevice or Unsupported as
/// it is built makes a skipped row.
struct GpuOperation {
  /// It is also called without the request's buffers, so only the recipe's `build` may read them.
  using MakeRecipe = std::function<gpu::Recipe(const Request&)>;

  GpuOperation(const std::string& op, const WhyNot& why_not, const MakeRecipe& make_recipe);
  GpuOperation(const std::string& op, const MakeRecipe& make_recipe);
};

}  // namespace bench
