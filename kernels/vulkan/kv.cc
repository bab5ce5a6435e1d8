#include "kernels/vulkan/kv.h"

#include <numbers>

#include "kernels/core/error.h"

namespace kernels::vulkan {
namespace {

using kv::Format;

/// A query's sign tables.
constexpr int64_t kSignBytes = 4096;

int workgroup_of(const DeviceInfo& device, const Tuning& tuning) {
  const int workgroup = tuning.workgroup;
  if (workgroup == 0) return device.shared_bytes < 32768 ? 64 : 128;
  require(workgroup >= 32 && workgroup <= 512 && std::has_single_bit<unsigned>(workgroup),
          "vulkan kv: workgroup is ", workgroup, "; it must be a power of two from 32 to 512");
  return workgroup;
}

/// The queries that a workgroup serves: `count` cut evenly into passes of up to `most`.
int64_t pass_size(int64_t count, int64_t most) {
  return ceil_div(count, ceil_div(count, std::max<int64_t>(most, 1)));
}

Plan plan_score(const kv::Layout& keys, int64_t heads, const DeviceInfo& device,
                const Tuning& tuning) {
  require(tuning.tile >= 0, "vulkan kv: tile is ", tuning.tile);
  require_32_bits(1.0 * keys.heads * keys.stride(), "the number of rows");
  require_32_bits(4.0 * keys.tokens, "the size of a head's scores");
  const bool signs = keys.format == Format::qjl;
  const int workgroup = workgroup_of(device, tuning);
  const int64_t group = heads / keys.heads;
  const int64_t tile_bytes = workgroup * row_bytes(keys.format);
  // The codebook, and the slack around the staged rows.
  constexpr int64_t kFixedBytes = 2048 + 128;
  const int64_t query_bytes = signs ? kSignBytes : 516;
  const int64_t served = pass_size(
      group, std::min<int64_t>(signs ? 4 : 8,
                               (device.shared_bytes - tile_bytes - kFixedBytes) / query_bytes));
  const int64_t passes = ceil_div(group, served) * keys.heads;

  // Preparing the queries costs up to one tile's work, so eight tiles make it small; more would
  // only leave fewer workgroups to balance.
  const int64_t tiles = tuning.tile > 0
                            ? ceil_div(tuning.tile, workgroup)
                            : std::bit_floor<uint64_t>(std::clamp<int64_t>(
                                  passes * keys.tokens / workgroup / groups_to_fill(device), 1, 8));
  const int64_t span = tiles * workgroup;
  // Reading the queries from shared memory is the bottleneck, and two tokens a thread halve it.
  const int64_t other_bytes = kFixedBytes + served * query_bytes;
  const int per_thread =
      !signs && tiles % 2 == 0 && 2 * tile_bytes + other_bytes <= device.shared_bytes ? 2 : 1;

  Plan plan{.tuning = {.workgroup = workgroup, .tile = static_cast<int>(span)}};
  const std::vector operands = {plan.argument("queries", 4 * heads * query_size(keys.format)),
                                plan.argument("keys", keys.bytes()),
                                plan.argument("scores", 4 * heads * keys.tokens),
                                kv_table(plan, keys.format)};
  plan.launches.push_back({.shader = "kv_score",
                           .groups = passes * ceil_div(keys.tokens, span),
                           .workgroup = workgroup,
                           .constants = {keys.format, keys.residual, served, per_thread},
                           .operands = operands,
                           .parameters = {keys.tokens, keys.stride(), group, span},
                           .shared_bytes = per_thread * tile_bytes + other_bytes,
                           .loop_iterations = 500 + 32 * tiles});
  return plan;
}

Plan plan_attention(const kv::Layout& keys, const kv::Layout& values, const kv::Queries& queries,
                    const DeviceInfo& device, const Tuning& tuning) {
  const int workgroup = workgroup_of(device, tuning);
  const int64_t rows = queries.positions * queries.heads;
  const int64_t group = queries.heads / keys.heads;
  const int64_t members = std::max<int64_t>(group * queries.positions, 1);
  // The staged values, a quad of weights a thread, and one for each subgroup.
  const int64_t tile_bytes = workgroup * (row_bytes(values.format) + 16 + 4) + 256;
  const int64_t served =
      pass_size(members, std::min<int64_t>(4, (device.shared_bytes - tile_bytes) / kSignBytes));
  const int64_t passes = rows == 0 ? 0 : ceil_div(members, served) * keys.heads;
  const int64_t iterations = 48 + workgroup / device.subgroup_size;
  const Splits splits = split({.length = queries.visible(queries.positions - 1, keys.tokens),
                               .step = workgroup,
                               .iterations_per_step = iterations,
                               .groups = passes,
                               .least_steps = 2},
                              device, tuning);
  require_32_bits(1.0 * keys.heads * std::max(keys.stride(), values.stride()),
                  "the number of rows");
  require_32_bits(1.0 * rows * splits.count, "the number of partial results");
  require_32_bits(1.0 * keys.tokens + queries.positions, "the last position");

  Plan plan{.tuning = {.workgroup = workgroup, .splits = static_cast<int>(splits.count)}};
  const Operand sketches = plan.argument("sketches", 4 * rows * kv::kSketchSize);
  const Operand key_rows = plan.argument("keys", keys.bytes());
  const Operand value_rows = plan.argument("values", values.bytes());
  const Operand output = plan.argument("output", 4 * rows * kv::kRowSize);
  const Operand table = kv_table(plan, values.format);
  const Operand partials = plan.scratch(4 * rows * splits.count * (kv::kRowSize + 4));
  plan.launches.push_back(
      {.shader = "kv_attn",
       .groups = passes * splits.count,
       .workgroup = workgroup,
       .constants = {values.format, values.residual, served},
       .operands = {sketches, key_rows, value_rows, table, partials},
       .parameters = {keys.tokens, keys.stride(), values.stride(), queries.heads, group,
                      queries.positions, kv_first_visible(queries, keys.tokens),
                      static_cast<float>(queries.scale * std::numbers::log2e), splits.count,
                      splits.length},
       .shared_bytes = tile_bytes + served * kSignBytes,
       .loop_iterations = 1000 + splits.length / workgroup * iterations});
  plan.launches.push_back(
      {.shader = "kv_merge",
       .groups = rows,
       .workgroup = splits.count <= 4 ? 32 : std::min(256, device.max_workgroup),
       .constants = {values.format},
       .operands = {partials, table, output},
       .parameters = {splits.count},
       .loop_iterations = 200 + splits.count});
  return plan;
}

}  // namespace

Operand kv_table(Plan& plan, Format format) {
  std::array<float, 512 + kv::kRowSize> table{};
  std::ranges::copy(codebook_of(format), table.begin());
  for (int i = 0; i < kv::kRowSize; ++i) {
    table[512 + i] = is_polar(format) ? kv::kResidualSigns[i] : kv::kSigns32[i % kv::kBlockSize];
  }
  return plan.table(std::as_bytes(std::span(table)));
}

int64_t kv_first_visible(const kv::Queries& queries, int64_t tokens) {
  return queries.causal ? std::clamp(queries.first_position, -queries.positions - 1, tokens) + 1
                        : tokens;
}

Recipe kv_score(const kv::Layout& keys, int64_t heads) {
  validate_score(keys, heads);
  Recipe recipe = {.kernel = "kv_score/" + std::string(name_of(keys.format)) +
                             "/group:" + std::to_string(heads / keys.heads),
                   .size = keys.heads * keys.tokens,
                   .plan = std::bind_front(plan_score, keys, heads)};
  for (const int workgroup : {32, 64, 128, 256}) {
    for (const int tiles : {1, 2, 4, 16}) {
      if (tiles > 1 && workgroup * tiles / 2 >= keys.tokens) break;
      recipe.candidates.push_back({.workgroup = workgroup, .tile = workgroup * tiles});
    }
  }
  return recipe;
}

Recipe kv_attention(const kv::Layout& keys, const kv::Layout& values, const kv::Queries& queries) {
  validate_attention(keys, values, queries);
  Recipe recipe = {.kernel = "kv_attn/" + std::string(name_of(values.format)) + "/queries:" +
                             std::to_string(queries.heads / keys.heads * queries.positions),
                   .size = keys.heads * keys.tokens,
                   .plan = std::bind_front(plan_attention, keys, values, queries)};
  for (const int workgroup : {64, 128, 256}) {
    for (const int splits : {1, 4, 16, 32, 64, 128, 256, 512}) {
      if (splits > 1 && splits * workgroup > keys.tokens) break;
      recipe.candidates.push_back({.workgroup = workgroup, .splits = splits});
    }
  }
  return recipe;
}

}  // namespace kernels::vulkan
