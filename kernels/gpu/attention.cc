#include "kernels/gpu/attention.h"

#include <numbers>

#include "kernels/attention/checks.h"
#include "kernels/gpu/attention_kernels.h"

namespace kernels::gpu {
namespace {

constexpr int kDecodeTile = 16;
constexpr int kPrefillTile = 128;

attend::Inputs inputs_of(const Arguments& arguments, int64_t head_size, DType dtype, size_t count) {
  require(arguments.all().size() == count, "gpu attention: it takes ", count,
          " arguments, and got ", arguments.all().size());
  const bool aligned = head_size * size_of(dtype) % kVectorBytes == 0 &&
                       is_aligned(arguments.in(0)) && is_aligned(arguments.in(1)) &&
                       is_aligned(arguments.in(2)) && is_aligned(arguments.out());
  return {arguments.in(0), arguments.in(1), arguments.in(2), static_cast<int>(head_size), aligned};
}

/// An AttentionSpec with its defaults filled in.
struct Softmax {
  DType dtype;
  /// In the whole batch.
  int64_t kv_heads;
  int64_t group;
  int64_t queries;
  int64_t keys;
  int64_t batch;
  int64_t head_size;
  bool causal;
  double scale;
  bool filling;
};

void plan_softmax(Plan& plan, const DeviceInfo& device, const Softmax& s) {
  const int64_t rows = s.group * s.queries;
  require_31_bits(std::max({rows, s.keys + s.queries, s.head_size}) + kIndexRoom,
                  "a size of the attention");
  // Two tiles of the decoding kernel still cost less than one of the other.
  const bool decodes =
      plan.tuning.tile > 0 ? plan.tuning.tile == kDecodeTile : rows <= 2 * kDecodeTile;
  const auto kernel = attend::flash_kernel(device, s.dtype, s.head_size, decodes);
  // Heads share a tile, and so each read of k and v, unless that would hide most of a mask's gain.
  const bool packed = !s.causal || s.queries < kernel.rows || s.keys >= 8 * s.queries;
  const int64_t sheets_per_kv_head = packed ? 1 : s.group;
  const int64_t sheets = s.kv_heads * sheets_per_kv_head;
  const int64_t sheet_rows = rows / sheets_per_kv_head;
  const int64_t tiles = ceil_div(sheet_rows, kernel.rows);
  const int64_t panels = ceil_div(s.head_size, kernel.panel);
  const int64_t blocks = sheets * tiles * panels;
  require_shared_bytes(kernel.shared_bytes, device);
  const int64_t resident = resident_blocks(kernel.resident, kernel.shared_bytes, device);
  const Split split = Split::of(s.keys,
                                plan.tuning.splits > 0
                                    ? plan.tuning.splits
                                    : best_splits(blocks, ceil_div(s.keys, kernel.keys), resident),
                                kernel.keys);
  require_31_bits(blocks * split.count, "the number of tiles");

  Means means = {.rows = s.kv_heads * rows,
                 .width = static_cast<int>(s.head_size),
                 .scale = static_cast<float>(s.scale * std::numbers::log2e)};
  means.reserve(plan, split.count);
  // The longest tiles of a band of heads go first; its keys and values take a third of the cache.
  const int64_t head_bytes = 2 * std::max<int64_t>(s.keys, 1) * s.head_size * size_of(s.dtype);
  const int64_t band =
      std::max<int64_t>(device.cache_bytes / 3 / head_bytes, 1) * sheets_per_kv_head;
  const attend::Flash unbound = {.inputs = {},
                                 .means = means,
                                 .sheet_rows = static_cast<int>(sheet_rows),
                                 .queries = Divisor(s.queries),
                                 .sheets_per_kv_head = Divisor(sheets_per_kv_head),
                                 .keys = static_cast<int>(s.keys),
                                 .used_keys = nullptr,
                                 .sheets_per_item = Divisor(sheets / s.batch),
                                 .seen_step = s.causal ? 1 : 0,
                                 .panels = Divisor(panels),
                                 .splits = Divisor(split.count),
                                 .tiles = static_cast<int>(tiles),
                                 .bands = Bands(sheets, tiles, s.causal ? band : 1)};
  plan.tuning = {.tile = decodes ? kDecodeTile : kPrefillTile, .splits = split.count};
  plan.label = decodes ? "decode" : "flash";
  plan.enqueue = [=](const Arguments& arguments, Stream stream) {
    attend::Flash flash = unbound;
    flash.inputs = inputs_of(arguments, s.head_size, s.dtype, s.filling ? 5 : 4);
    if (s.filling) flash.used_keys = arguments.in<int32_t>(3);
    flash.means = means.bound(arguments.out());
    launch(kernel.function, {blocks * split.count, kTileThreads, kernel.shared_bytes}, stream,
           flash);
    merge_means(s.dtype, flash.means, stream);
  };
}

void plan_linear(Plan& plan, const DeviceInfo& device, const LinearAttentionSpec& spec) {
  using attend::kPiece;
  require_31_bits(std::max(spec.length, spec.head_size) + kIndexRoom, "a size of the attention");
  const int64_t heads = spec.batch * spec.heads;
  const int64_t side = round_up(spec.head_size, kPiece);
  const int64_t pieces = side / kPiece;
  const attend::LinearKernels kernels = attend::linear_kernels(device, spec.dtype, side);
  require_shared_bytes(kernels.answer.shared_bytes, device);

  // A causal query pays for half of its chunk's keys, and each chunk for a state's trips to memory.
  // Otherwise chunks only share out the work, and are short enough that truncated sums don't drift.
  int64_t chunk = plan.tuning.tile;
  if (chunk == 0 && spec.causal) chunk = side <= 64 ? 128 : 256;
  if (chunk == 0) {
    const int64_t wanted =
        resident_blocks(kernels.summarise.resident, kernels.summarise.shared_bytes, device) /
        (heads * pieces * pieces);
    chunk = std::clamp(Split::of(spec.length, wanted, kPiece).length, 128, 4096);
  }
  const int64_t states = ceil_div(spec.length, chunk) - (spec.causal ? 1 : 0);
  const int64_t panels = side / kernels.answer.panel;
  const int64_t tiles = ceil_div(spec.length, kPiece);
  require_31_bits(heads * tiles * pieces * pieces, "the number of tiles");
  attend::Linear unbound = {.inputs = {},
                            .output = nullptr,
                            .causal = spec.causal,
                            .length = static_cast<int>(spec.length),
                            .chunk = static_cast<int>(chunk),
                            .side = static_cast<int>(side),
                            .states = nullptr,
                            .state_count = Divisor(std::max<int64_t>(states, 1)),
                            .pieces = Divisor(pieces),
                            .panels = Divisor(panels),
                            .tiles = Divisor(tiles)};
  unbound.states = plan.scratch<float>(heads * states * unbound.state_size());
  plan.tuning = {.tile = static_cast<int>(chunk)};
  plan.label = spec.causal ? "chunked" : "two passes";
  plan.enqueue = [=](const Arguments& arguments, Stream stream) {
    attend::Linear linear = unbound;
    linear.inputs = inputs_of(arguments, spec.head_size, spec.dtype, 4);
    linear.output = arguments.out();
    launch(kernels.summarise.function,
           {heads * states * pieces * pieces, kTileThreads, kernels.summarise.shared_bytes}, stream,
           linear);
    if (states > 1) attend::accumulate_states(linear, heads, stream);
    launch(kernels.answer.function,
           {heads * tiles * panels, kTileThreads, kernels.answer.shared_bytes}, stream, linear);
  };
}

std::string name_for(const char* operation, DType dtype, int64_t head_size, bool causal) {
  return operation + ("/" + std::string(name_of(dtype))) +
         "/d:" + std::to_string(round_up(head_size, 32)) + (causal ? "/causal" : "");
}

}  // namespace

Recipe attention(const AttentionSpec& spec, bool filling) {
  const int64_t kv_heads = spec.kv_heads.value_or(spec.heads);
  const int64_t queries = spec.queries.value_or(spec.keys);
  const kernels::attention::Arrays arrays("gpu attention", spec.dtype, spec.batch, spec.heads,
                                          kv_heads, queries, spec.keys, spec.head_size);
  const int64_t keys = spec.keys;
  const Softmax s = {.dtype = spec.dtype,
                     .kv_heads = spec.batch * kv_heads,
                     .group = spec.heads / kv_heads,
                     .queries = queries,
                     .keys = keys,
                     .batch = spec.batch,
                     .head_size = spec.head_size,
                     .causal = spec.causal && queries > 1,
                     .scale = kernels::attention::scale_of(spec),
                     .filling = filling};
  std::vector<Tuning> candidates;
  for (const int tile : {kDecodeTile, kPrefillTile}) {
    if (tile == kDecodeTile ? s.group * queries > 256 : s.group * queries <= kDecodeTile) continue;
    // Partial results that outweigh the keys can't pay.
    for (int splits = 1;
         splits == 1 ||
         (splits <= 128 && splits * std::max<int64_t>(s.group * queries / 16, 64) <= keys);
         splits *= 2)
      candidates.push_back({.tile = tile, .splits = splits});
  }
  return {.kernel = name_for("attn", s.dtype, s.head_size, s.causal) +
                    "/rows:" + rough(s.group * queries) + "/heads:" + rough(s.kv_heads),
          .size = keys,
          .build =
              [=](Plan& plan, const DeviceInfo& device) {
                const int tile = plan.tuning.tile;
                require(tile == 0 || tile == kDecodeTile || tile == kPrefillTile,
                        "gpu attention: tile is ", tile, "; it must be 16 or 128");
                if (!arrays.is_empty()) plan_softmax(plan, device, s);
              },
          .candidates = candidates};
}

Recipe linear_attention(const LinearAttentionSpec& spec) {
  const kernels::attention::Arrays arrays("gpu linear attention", spec.dtype, spec.batch,
                                          spec.heads, spec.heads, spec.length, spec.length,
                                          spec.head_size);
  std::vector<Tuning> candidates;
  for (int tile = 64; tile <= (spec.causal ? 512 : 4096) && tile < 2 * spec.length + 64; tile *= 2)
    candidates.push_back({.tile = tile});
  return {.kernel = name_for("attn_linear", spec.dtype, spec.head_size, spec.causal),
          .size = spec.batch * spec.heads * spec.length,
          .build =
              [=](Plan& plan, const DeviceInfo& device) {
                const int tile = plan.tuning.tile;
                require(tile % attend::kPiece == 0 && tile <= 4096,
                        "gpu linear attention: tile is ", tile,
                        "; it must be a multiple of 64, up to 4096");
                if (!arrays.is_empty()) plan_linear(plan, device, spec);
              },
          .candidates = candidates};
}

}  // namespace kernels::gpu
