#include "benchmarks/workloads/kv.h"

#include <numbers>

#include "benchmarks/backends/vulkan/device_module.h"
#include "kernels/vulkan/kv.h"

namespace bench {
namespace {

using kernels::Tuning;

constexpr int kWorkgroup = 32;
constexpr int kMostTokens = 16;

/// `tile` is the tokens a workgroup; by default as many as still leave the device full, which takes
/// eight of these small workgroups for one of the usual size.
vulkan::Plan plan_score(const KvScoreCase& c, const vulkan::DeviceInfo& device,
                        const Tuning& tuning) {
  const kv::Layout& keys = c.keys;
  vulkan::require_32_bits(1.0 * keys.heads * keys.tokens, "the number of rows");
  vulkan::require_32_bits(4.0 * keys.tokens, "the size of a head's scores");
  kernels::require(tuning.tile <= kMostTokens, "tile is ", tuning.tile, "; at most ", kMostTokens);
  const int64_t share = c.heads * keys.tokens / (8 * groups_to_fill(device));
  const int tile = tuning.tile > 0
                       ? tuning.tile
                       : std::bit_floor<unsigned>(std::clamp<int64_t>(share, 1, kMostTokens));
  vulkan::Plan plan{.tuning = {.tile = tile}};
  const std::vector operands = {
      plan.argument("q", 4 * c.heads * query_size(keys.format)), plan.argument("k", keys.bytes()),
      plan.argument("out", 4 * c.heads * keys.tokens), kv_table(plan, keys.format)};
  plan.launches.push_back({.shader = "kv_score_baseline",
                           .groups = c.heads * kernels::ceil_div(keys.tokens, tile),
                           .workgroup = kWorkgroup,
                           .constants = {keys.format, keys.residual, tile},
                           .operands = operands,
                           .parameters = {keys.tokens, c.heads / keys.heads}});
  return plan;
}

vulkan::Plan plan_attention(const KvAttentionCase& c, const vulkan::DeviceInfo& /*device*/,
                            const Tuning& /*tuning*/) {
  vulkan::require_32_bits(1.0 * c.keys.heads * c.keys.tokens + c.rows(), "the number of rows");
  vulkan::Plan plan;
  const std::vector operands = {
      plan.argument("q", 4 * c.rows() * kv::kSketchSize), plan.argument("k", c.keys.bytes()),
      plan.argument("v", c.values.bytes()), plan.argument("out", 4 * c.rows() * kv::kRowSize),
      kv_table(plan, c.values.format)};
  plan.launches.push_back(
      {.shader = "kv_attn_baseline",
       .groups = c.rows(),
       .workgroup = kWorkgroup,
       .constants = {c.values.format, c.values.residual},
       .operands = operands,
       .parameters = {c.keys.tokens, c.queries.heads, c.queries.heads / c.keys.heads,
                      vulkan::kv_first_visible(c.queries, c.keys.tokens),
                      static_cast<float>(c.queries.scale * std::numbers::log2e)},
       .loop_iterations = 100 + c.keys.tokens});
  return plan;
}

const VulkanOperation kScore("kv_score", [](const Request& request) {
  const KvScoreCase c(request);
  vulkan::Recipe recipe = {"kv_score_baseline/" + std::string(name_of(c.keys.format)),
                           c.heads * c.keys.tokens, std::bind_front(plan_score, c)};
  for (int tile = 1; tile <= kMostTokens; tile *= 2) recipe.candidates.push_back({.tile = tile});
  return recipe;
});

const VulkanOperation kAttention("kv_attn", [](const Request& request) {
  const KvAttentionCase c(request);
  return vulkan::Recipe{"kv_attn_baseline", c.keys.tokens, std::bind_front(plan_attention, c)};
});

}  // namespace
}  // namespace bench
