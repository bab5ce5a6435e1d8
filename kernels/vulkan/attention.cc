#include "kernels/vulkan/attention.h"

#include <cmath>
#include <numbers>

#include "kernels/attention/checks.h"

namespace kernels::vulkan {
namespace {

/// The shader's kDepth.
constexpr int kDepth = 16;

/// A thread keeps 4 × d / 16 outputs, and 128 are all the registers that it can spare.
constexpr int kLongestHead = 512;

/// The queries that share a KV head.
int64_t members_of(const AttentionSpec& spec) {
  return spec.heads / *spec.kv_heads * *spec.queries;
}

/// The defaults of `spec` are filled in.
Plan plan_attention(const AttentionSpec& spec, const DeviceInfo& device, const Tuning& tuning) {
  require(tuning.tile == 0 ||
              (tuning.tile >= 4 && tuning.tile <= 64 && std::has_single_bit<unsigned>(tuning.tile)),
          "vulkan attention: tile is ", tuning.tile, "; it must be a power of two from 4 to 64");
  if (spec.head_size > kLongestHead)
    throw BeyondDevice("head_size is over " + std::to_string(kLongestHead));
  const int64_t members = members_of(spec);
  const int64_t all_kv_heads = spec.batch * *spec.kv_heads;
  const int most = device.max_workgroup < 256 || device.shared_bytes < 32768 ? 16 : 64;
  const int tile =
      tuning.tile > 0
          ? tuning.tile
          : static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(members, 4, most)));
  // Each row of threads takes four queries. With few rows they are longer, to keep 32 threads or
  // more, which is what decoding needs.
  const int down = tile / 4;
  const int across = down <= 2 ? 32 : 16;
  const int64_t quads = ceil_div(spec.head_size, 4);
  const int64_t output_quads = ceil_div(quads, across);
  const int64_t value_pitch = across * output_quads | 1;
  // As many values at a time as fit where Q and K were staged.
  const int64_t stage = kDepth * ((down | 1) + (across | 1));
  const int64_t value_depth = std::bit_floor<uint64_t>(std::min<int64_t>(stage / value_pitch, 16));
  const int step = 4 * across;
  const int64_t iterations = 2 * (round_up(spec.head_size, kDepth) + 2 * step + across);
  const int64_t groups = all_kv_heads * ceil_div(members, tile);
  const Splits splits = split({.length = spec.keys,
                               .step = step,
                               .iterations_per_step = iterations,
                               // The smallest workgroups are an eighth of the usual size.
                               .groups = ceil_div(groups * down * across, 128),
                               .least_steps = 2},
                              device, tuning);
  const bool merged = splits.count > 1;
  const int64_t rows = all_kv_heads * members;
  require_32_bits(1.0 * all_kv_heads * (spec.keys + *spec.queries), "the number of keys");
  require_32_bits(1.0 * rows * splits.count, "the number of queries");

  Plan plan{.tuning = {.tile = tile, .splits = static_cast<int>(splits.count)}};
  const int64_t row_bytes = spec.head_size * size_of(spec.dtype);
  const Operand q = plan.argument("q", rows * row_bytes);
  const Operand k = plan.argument("k", all_kv_heads * spec.keys * row_bytes);
  const Operand v = plan.argument("v", all_kv_heads * spec.keys * row_bytes);
  const Operand output = plan.argument("output", rows * row_bytes);
  const Operand partials = merged ? plan.scratch(16 * rows * splits.count * (quads + 1)) : output;
  const bool whole = spec.head_size % 4 == 0;
  plan.launches.push_back(
      {.shader = "attention",
       .groups = groups * splits.count,
       .workgroup = down * across,
       .constants = {spec.dtype, whole, across, output_quads, value_depth, merged},
       .operands = {q, k, v, partials},
       .parameters = {members, *spec.queries, spec.keys, spec.head_size,
                      spec.causal ? spec.keys - *spec.queries + 1 : spec.keys,
                      static_cast<float>(std::numbers::log2e * *spec.scale), splits.count,
                      splits.length},
       .shared_bytes = 16 * (step * (down | 1) + stage),
       .loop_iterations = 200 + splits.length / step * iterations});
  if (merged) {
    plan.launches.push_back({.shader = "attention_merge",
                             .groups = rows,
                             .workgroup = 128,
                             .constants = {spec.dtype, whole},
                             .operands = {partials, output},
                             .parameters = {spec.head_size, splits.count},
                             .loop_iterations = 300 + 2 * splits.count});
  }
  return plan;
}

}  // namespace

Recipe attention(AttentionSpec spec) {
  spec.kv_heads = spec.kv_heads.value_or(spec.heads);
  spec.queries = spec.queries.value_or(spec.keys);
  kernels::attention::Arrays("vulkan attention", spec.dtype, spec.batch, spec.heads, *spec.kv_heads,
                             *spec.queries, spec.keys, spec.head_size);
  spec.scale = spec.scale.value_or(1 / std::sqrt(spec.head_size));
  require(*spec.scale > 0 && std::isfinite(*spec.scale), "vulkan attention: scale is ", *spec.scale,
          "; it must be positive and finite");
  const int64_t members = members_of(spec);
  Recipe recipe = {.kernel = "attn/" + std::string(name_of(spec.dtype)) +
                             "/d:" + std::to_string(spec.head_size) +
                             "/queries:" + std::to_string(std::bit_ceil<uint64_t>(members)),
                   .size = spec.batch * *spec.kv_heads * spec.keys,
                   .plan = std::bind_front(plan_attention, spec)};
  for (const int tile : {4, 16, 32, 64}) {
    if ((tile > 4 && tile >= 2 * members) || (tile == 4 && members > 16)) continue;
    for (const int splits : {1, 4, 16, 64}) {
      // Beyond 2^16 partial rows there are workgroups enough.
      if (splits > 1 && (splits * 128 > spec.keys ||
                         1.0 * splits * spec.batch * *spec.kv_heads * members > 0x1p16)) {
        break;
      }
      recipe.candidates.push_back({.tile = tile, .splits = splits});
    }
  }
  return recipe;
}

}  // namespace kernels::vulkan
