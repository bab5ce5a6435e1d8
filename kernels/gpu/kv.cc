#include "kernels/gpu/kv.h"

#include <numbers>

#include "kernels/core/error.h"
#include "kernels/gpu/kv_kernels.h"

namespace kernels::gpu {
namespace {

using kv::Format;

cache::Rows rows_of(const kv::Layout& layout, const uint8_t* data) {
  const int alignment = row_bytes(layout.format) % 4 == 0 ? 4 : 2;
  require(is_aligned(data, alignment), "gpu kv: a cache of ", name_of(layout.format),
          " rows must be aligned to ", alignment, " bytes");
  return {data, layout.bytes(), layout.stride() * row_bytes(layout.format)};
}

/// What scoring and attention have in common. `coded` is the side that has a codebook, if either.
struct Launch {
  cache::Work work = {};
  Grid grid;

  Launch(Plan& plan, const DeviceInfo& device, const cache::Kernel& kernel, const kv::Layout& coded,
         const kv::Queries& queries) {
    require_shared_bytes(kernel.shared_bytes, device);
    require_31_bits(coded.tokens + queries.positions * queries.heads + kIndexRoom,
                    "the number of tokens and queries");
    const int64_t group = queries.heads / coded.heads;
    const int64_t query_blocks = ceil_div(group * queries.positions, cache::kQueries);
    const int64_t blocks = query_blocks * coded.heads;
    const int64_t seen = queries.visible(queries.positions - 1, coded.tokens);
    const int64_t splits =
        plan.tuning.splits > 0
            ? plan.tuning.splits
            : best_splits(blocks, ceil_div(seen, cache::kTokens),
                          resident_blocks(kernel.resident, kernel.shared_bytes, device));
    const Split split = Split::of(seen, splits, cache::kTokens);
    require_31_bits(blocks * split.count, "the number of blocks");
    grid = {blocks * split.count, kTileThreads, kernel.shared_bytes};
    plan.tuning = {.splits = split.count};
    plan.alignment = 2;
    plan.label = device.has_tensor_cores() ? "scores on tensor cores" : "scores by multiply-adds";

    work.tokens = static_cast<int>(coded.tokens);
    work.heads = static_cast<int>(queries.heads);
    work.group = Divisor(group);
    work.query_count = static_cast<int>(group * queries.positions);
    work.query_blocks = Divisor(query_blocks);
    work.splits = Divisor(split.count);

    work.first_seen = static_cast<int>(
        queries.causal
            ? std::clamp(queries.first_position, -queries.positions - 1, coded.tokens) + 1
            : coded.tokens);
    work.seen_step = queries.causal ? 1 : 0;
    if (coded.format == Format::qjl) return;

    std::vector<float> table(kv::kRowSize);
    for (int index = 0; index < kv::kRowSize; ++index) {
      table[index] = coded.format == Format::tbq3 ? kv::kSigns32[index % kv::kBlockSize]
                                                  : kv::kResidualSigns[index];
    }
    const std::span<const float> codebook = codebook_of(coded.format);
    table.insert(table.end(), codebook.begin(), codebook.end());
    work.signs = plan.table(table);
    work.codebook = work.signs + kv::kRowSize;
    work.residual_step = coded.residual ? static_cast<float>(kv::kResidualStep) : 0;
  }

  /// With the queries, the keys, and the length that may follow the other `inputs`.
  cache::Work bound(const Arguments& arguments, const kv::Layout& keys, int inputs,
                    bool filling) const {
    const int count = inputs + (filling ? 2 : 1);
    require(std::ssize(arguments.all()) == count, "gpu kv: it takes ", count,
            " arguments, and got ", arguments.all().size());
    cache::Work result = work;
    result.queries = arguments.in<float>(0);
    result.keys = rows_of(keys, arguments.in<uint8_t>(1));
    if (filling) result.used_tokens = arguments.in<int32_t>(inputs);
    return result;
  }
};

Recipe recipe_for(const char* operation, const kv::Layout& layout, int64_t queries,
                  std::function<void(Plan&, const DeviceInfo&)> build) {
  Recipe recipe = {.kernel = operation + ("/" + std::string(name_of(layout.format))) +
                             "/heads:" + rough(layout.heads) + "/queries:" + rough(queries),
                   .size = layout.tokens,
                   .build = std::move(build)};
  for (int splits = 1; splits <= 1024 && (splits - 1) * cache::kTokens <= layout.tokens;
       splits += 1 + splits / 2)
    recipe.candidates.push_back({.splits = splits});
  return recipe;
}

}  // namespace

Recipe kv_score(const kv::Layout& keys, int64_t heads, bool filling) {
  kv::validate_score(keys, heads);
  return recipe_for("kv_score", keys, heads / keys.heads,
                    [=](Plan& plan, const DeviceInfo& device) {
                      if (keys.tokens == 0) return;
                      const cache::Kernel kernel = cache::score_kernel(device, keys.format);
                      Launch prepared(plan, device, kernel, keys, {.heads = heads});
                      prepared.work.transforms_queries = keys.format == Format::polar;
                      plan.enqueue = [=](const Arguments& arguments, Stream stream) {
                        cache::Work work = prepared.bound(arguments, keys, 2, filling);
                        work.scores = arguments.out<float>();
                        launch(kernel.function, prepared.grid, stream, work);
                      };
                    });
}

Recipe kv_attention(const kv::Layout& keys, const kv::Layout& values, const kv::Queries& queries,
                    bool filling) {
  kv::validate_attention(keys, values, queries);
  const int64_t each = queries.positions * queries.heads / keys.heads;
  return recipe_for("kv_attn", values, each, [=](Plan& plan, const DeviceInfo& device) {
    if (each == 0) return;
    const cache::Kernel kernel = cache::attention_kernel(device, values.format, each == 1);
    Launch prepared(plan, device, kernel, values, queries);
    prepared.work.scale = queries.scale;
    prepared.work.means = {.rows = queries.positions * queries.heads,
                           .width = kv::kRowSize,
                           .scale = std::numbers::log2e_v<float>,
                           .needs_finite_score = true};
    prepared.work.means.reserve(plan, plan.tuning.splits);
    plan.enqueue = [=](const Arguments& arguments, Stream stream) {
      cache::Work work = prepared.bound(arguments, keys, 3, filling);
      work.values = rows_of(values, arguments.in<uint8_t>(2));
      work.means = work.means.bound(arguments.out());
      launch(kernel.function, prepared.grid, stream, work);
      merge_means(DType::f32, work.means, stream);
    };
  });
}

}  // namespace kernels::gpu
