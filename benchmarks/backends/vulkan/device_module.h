// What the Vulkan back ends share. An operation is one constant:
//
//   const VulkanOperation kScore("kv_score", [](const Request& request) {
//     const KvScoreCase c(request);
//     return vulkan::kv_score(c.keys, c.heads);
//   });
#pragma once

#include "benchmarks/module/module.h"
#include "kernels/vulkan/plan.h"

namespace bench {

namespace vulkan = kernels::vulkan;

/// Opens the device that the settings name; throws the reason if it can't serve this run.
std::unique_ptr<Module> open_vulkan(const Settings& settings, bool ours);

/// The recipe's arguments are the case's inputs in order, then its output. Copies, guards, timing,
/// --cold, --tune and --policy follow from that, and a case beyond the device is skipped.
struct VulkanOperation {
  using MakeRecipe = std::function<vulkan::Recipe(const Request&)>;

  VulkanOperation(const std::string& op, const WhyNot& why_not, const MakeRecipe& make_recipe);
  VulkanOperation(const std::string& op, const MakeRecipe& make_recipe);
};

}  // namespace bench
