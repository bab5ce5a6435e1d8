// What the two ways of attending share. The query heads that read one KV head are treated as one
// list of rows, position by position, so that each key is fetched once for all of them.
#pragma once

#include <algorithm>
#include <limits>
#include <memory>

#include "kernels/attention/softmax.h"
#include "kernels/core/integers.h"
#include "kernels/matmul/tile.h"

namespace kernels::attention {

inline constexpr int64_t kFloat = sizeof(float);

/// A valid spec, as one KV head sees it.
struct Setting {
  Isa isa;
  DType dtype;
  int64_t head_size;
  /// Query heads a KV head.
  int64_t group;
  int64_t queries;
  /// The most that a call may have.
  int64_t keys;
  bool causal;
  /// The logits' scale times log₂e.
  float scale;
  /// The bytes of k and v in the whole batch.
  int64_t cache_bytes;

  int64_t rows() const { return group * queries; }
  int64_t row_bytes() const { return head_size * size_of(dtype); }
  /// Floats from one row of a Partial's sums to the next.
  int64_t sums_row() const { return round_up(head_size, 16); }
  /// Whether the rows lie in their own order in q and the output.
  bool rows_are_in_order() const { return group == 1 || queries == 1; }
  /// Where a row lies among the group's rows of q and the output.
  int64_t stored_row(int64_t row) const {
    return rows_are_in_order() ? row : row % group * queries + row / group;
  }
};

/// Some of one KV head's rows against some of its keys.
struct Job {
  /// The group's first query, and the KV head's first key and value.
  const std::byte* q;
  const std::byte* k;
  const std::byte* v;
  Range rows;
  Range keys;
  /// The keys that the last position sees.
  int64_t all_keys;

  /// Where the keys that a row sees end, which may be anywhere.
  int64_t limit(const Setting& setting, int64_t row) const {
    return setting.causal ? row / setting.group + all_keys - setting.queries + 1 : all_keys;
  }

  /// Fills in SoftmaxBlock::visible for `count` rows from `first` on, the last row standing in for
  /// those past the job's end.
  void count_visible(const Setting& setting, int64_t first, int64_t count, Range block,
                     int32_t* visible) const {
    int64_t seen = limit(setting, first) - block.begin;
    if (seen >= block.size()) return void(std::fill_n(visible, count, block.size()));
    for (int64_t index = 0, head = first % setting.group; index < count; ++index) {
      visible[index] = static_cast<int32_t>(std::clamp<int64_t>(seen, 0, block.size()));
      if (++head < setting.group || first + index + 1 >= rows.end) continue;
      head = 0;
      ++seen;
    }
  }
};

/// A job's result: for each row its weighted values, greatest score and sum of weights. The last
/// two have room for whole vectors.
struct Partial {
  float* sums;
  float* greatest;
  float* total;

  /// Finite, so that a hidden score less this is −∞ and not a NaN.
  static constexpr float kNoScore = std::numeric_limits<float>::lowest();
};

/// One thread's means of doing jobs.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual void attend(const Job& job, const Partial& result) = 0;
  virtual int64_t scratch_bytes() const = 0;
};

/// The most tiles' widths of rows in a job. With 4, widening a key costs under 2% of its use.
inline constexpr int64_t kMaxFlashPanels = 4;

/// With vectors across the rows, for jobs of up to `rows` of them.
std::unique_ptr<Engine> make_flash(const Setting& setting, int64_t rows);

/// With vectors along the head, for jobs of up to `rows` rows, which are few.
std::unique_ptr<Engine> make_decode(const Setting& setting, int64_t rows);

/// Tiles whose a holds bf16 pairs and whose b is a plain bf16 matrix, two rows a step. Null unless
/// the instruction set multiplies pairs.
const gemm::TileFamily* paired_row_tiles(Isa isa);

}  // namespace kernels::attention
