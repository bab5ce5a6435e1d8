// How fused attention is divided. A pass takes up to kMostQueries queries over one KV head; when
// there are too few passes to keep the threads level, each is split by tokens and merged.
#include <numeric>

#include "kernels/core/error.h"
#include "kernels/core/threads.h"
#include "kernels/kv/kv.h"
#include "kernels/kv/loops.h"

namespace kernels::kv {
namespace {

// With this many tasks each, threads finish within an eighth of one another.
constexpr int kTasksPerThread = 8;

// A task prepares tables worth some 30 tokens, so a shorter range wastes over a tenth.
constexpr int64_t kLeastSplit = 256;

int64_t splits_for(int64_t passes, int64_t tokens, int threads) {
  const int64_t level = threads / std::gcd<int64_t>(passes, threads);
  const int64_t most = std::min(kTasksPerThread * threads / passes, tokens / kLeastSplit);
  return std::max<int64_t>(std::min(level, most), 1);
}

const uint8_t* head_of(const Cache& cache, int64_t head) {
  return &cache.bytes[head * cache.layout.stride() * row_bytes(cache.layout.format)];
}

}  // namespace

Attention::Attention(const Execution& execution)
    : execution_(execution.resolved()),
      partials_(sizeof(Partial) * kMostQueries * kTasksPerThread * execution_.threads) {}

void Attention::run(const Cache& keys, const Cache& values, const Queries& queries,
                    std::span<const float> sketches, std::span<float> output) {
  validate_attention(keys.layout, values.layout, queries);
  const int64_t rows = queries.positions * queries.heads;
  require(std::ssize(keys.bytes) >= keys.layout.bytes(), "kv attention: keys has ",
          keys.bytes.size(), " bytes, but its layout needs ", keys.layout.bytes());
  require(std::ssize(values.bytes) >= values.layout.bytes(), "kv attention: values has ",
          values.bytes.size(), " bytes, but its layout needs ", values.layout.bytes());
  require(std::ssize(sketches) == rows * kSketchSize, "kv attention: sketches has ",
          sketches.size(), " floats, but needs ", rows, "x", kSketchSize);
  require(std::ssize(output) == rows * kRowSize, "kv attention: output has ", output.size(),
          " floats, but needs ", rows, "x", kRowSize);
  const int64_t tokens = queries.visible(queries.positions - 1, keys.layout.tokens);
  if (rows == 0 || tokens == 0) return static_cast<void>(std::ranges::fill(output, 0.F));

  const CacheLoops& loops = cache_loops(execution_.isa);
  const int64_t group = queries.heads / keys.layout.heads;
  const int64_t members = group * queries.positions;
  const int64_t passes_per_head = ceil_div(members, kMostQueries);
  const int64_t passes = passes_per_head * keys.layout.heads;
  const int threads = threads_for((2.5 * tokens + 150) * rows, execution_.threads);
  const int64_t splits = splits_for(passes, tokens, threads);
  auto* const partials = reinterpret_cast<Partial*>(partials_.data());

  // Calls `visit(index in the pass, position, row of the arrays)` for each query of a pass. Late
  // positions come first, since under a mask they take longest.
  const auto for_each_query = [&](int64_t pass, const auto& visit) {
    const Range range =
        share_of(members, passes_per_head, passes_per_head - 1 - pass % passes_per_head);
    for (int64_t member = range.begin; member < range.end; ++member) {
      const int64_t position = member / group;
      visit(static_cast<int>(member - range.begin), position,
            position * queries.heads + pass / passes_per_head * group + member % group);
    }
  };
  const auto finish = [&](int64_t pass, const Partial* first) {
    for_each_query(pass, [&](int index, int64_t /*position*/, int64_t row) {
      loops.finish(values.layout, first + index, splits, &output[row * kRowSize]);
    });
  };

  parallel_for(threads, passes * splits, [&](int64_t number, int thread) {
    const int64_t pass = number / splits;
    AttentionTask task{};
    task.value_layout = values.layout;
    task.keys = head_of(keys, pass / passes_per_head);
    task.values = head_of(values, pass / passes_per_head);
    task.scale = queries.scale;
    for_each_query(pass, [&](int index, int64_t position, int64_t row) {
      task.sketches[index] = &sketches[row * kSketchSize];
      task.visible[index] = queries.visible(position, tokens);
      task.query_count = index + 1;
    });
    task.tokens = share_of(task.visible[task.query_count - 1], splits, number % splits, kTokenStep);
    Partial* const own = partials + (splits == 1 ? thread : number) * kMostQueries;
    loops.attend(task, own);
    if (splits == 1) finish(pass, own);
  });
  for (int64_t pass = 0; splits > 1 && pass < passes; ++pass) {
    finish(pass, partials + pass * splits * kMostQueries);
  }
}

}  // namespace kernels::kv
