#include "kernels/core/error.h"
#include "kernels/core/threads.h"
#include "kernels/kv/kv.h"
#include "kernels/kv/loops.h"

namespace kernels::kv {

void score(const Cache& keys, std::span<const float> queries, std::span<float> scores,
           const Execution& execution) {
  const Layout& layout = keys.layout;
  const int size = query_size(layout.format);
  require(queries.size() % size == 0, "kv score: queries has ", queries.size(), " floats, but a ",
          name_of(layout.format), " query is ", size);
  const int64_t heads = std::ssize(queries) / size;
  validate_score(layout, heads);
  require(std::ssize(keys.bytes) >= layout.bytes(), "kv score: keys has ", keys.bytes.size(),
          " bytes, but its layout needs ", layout.bytes());
  require(std::ssize(scores) == heads * layout.tokens, "kv score: scores has ", scores.size(),
          " floats, but needs ", heads, "x", layout.tokens);
  if (layout.tokens == 0) return;

  const Execution resolved = execution.resolved();
  const CacheLoops& loops = cache_loops(resolved.isa);
  const int64_t group = heads / layout.heads;
  const int64_t passes = ceil_div(group, kMostQueries);
  const double decoding = layout.format == Format::turbo3_tcq ? 8 : 1;
  const double nanoseconds = (decoding * passes + group) * layout.heads * layout.tokens;
  // Threads take equal, unbroken shares of all heads' tokens, so each prepares few queries.
  const int64_t padded = round_up(layout.tokens, kTokenStep);
  parallel(threads_for(nanoseconds, resolved.threads), [&](Team team) {
    const Range share = team.share(layout.heads * padded, kTokenStep);
    for (int64_t head = share.begin / padded; head * padded < share.end; ++head) {
      const Range tokens = {std::max<int64_t>(share.begin - head * padded, 0),
                            std::min(share.end - head * padded, layout.tokens)};
      for (int64_t pass = 0; pass < passes; ++pass) {
        const Range members = share_of(group, passes, pass);
        const int64_t first = head * group + members.begin;
        loops.score({.layout = layout,
                     .rows = &keys.bytes[head * layout.stride() * row_bytes(layout.format)],
                     .tokens = tokens,
                     .queries = &queries[first * size],
                     .query_count = static_cast<int>(members.size()),
                     .scores = &scores[first * layout.tokens]});
      }
    }
  });
}

}  // namespace kernels::kv
