// Flash attention with everything transposed: sᵀ = k·qᵀ, and outᵀ = vᵀ·pᵀ. The vectors then run
// across the queries, so that the softmax needs no sums within a vector, and k and v are the
// broadcast operands, which the tiles read where they lie.
#include <cstring>

#include "kernels/attention/engine.h"
#include "kernels/core/buffer.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/plan.h"

namespace kernels::attention {
namespace {

using gemm::Lookahead;
using gemm::Pairing;
using gemm::Product;

class Flash : public Engine {
 public:
  Flash(const Setting& setting, int64_t rows)
      : setting_(setting),
        pairs_(setting.dtype == DType::bf16 && gemm::has_pairs(setting.isa)),
        family_(
            gemm::tile_family(setting.isa, pairs_ ? gemm::Format::bf16_pairs : gemm::Format::f32)),
        softmax_(softmax_kernels(setting.isa, setting.dtype)),
        along_head_(
            gemm::packers(setting.isa, setting.dtype, pairs_ ? Pairing::columns : Pairing::none)),
        pack_values_(
            gemm::packers(setting.isa, setting.dtype, pairs_ ? Pairing::rows : Pairing::none).copy),
        transpose_(gemm::packers(setting.isa, DType::f32).transpose),
        width_(
            std::min<int64_t>(family_.max_vectors * family_.lanes, round_up(rows, family_.lanes))),
        head_words_(words(setting.head_size)),
        packs_keys_(pairs_ ? setting.head_size % 2 == 1 : setting.dtype != DType::f32),
        packs_values_(setting.dtype != DType::f32),
        packed_row_(gemm::padded_stride(setting.head_size * kFloat)),
        block_keys_(std::min(kBlockKeys, round_up(setting.keys + 1, kKeyStep))),
        queries_(ceil_div(rows, width_) * head_words_ * width_),
        sums_(ceil_div(rows, width_) * setting.head_size * width_),
        scores_(block_keys_ * width_),
        gathered_(setting.rows_are_in_order() ? 0 : width_ * setting.row_bytes()),
        keys_(packs_keys_ ? block_keys_ * packed_row_ : 0),
        values_(packs_values_ ? words(block_keys_) * packed_row_ : 0),
        visible_(width_) {
    for (int vectors = 1; vectors <= family_.max_vectors; ++vectors) {
      value_tilings_[vectors - 1] =
          gemm::Tiling(family_, setting.head_size, vectors * family_.lanes, vectors);
    }
  }

  void attend(const Job& job, const Partial& result) override {
    const int64_t count = ceil_div(job.rows.size(), width_);
    const auto panel_at = [&](int64_t index) {
      const Range part = share_of(job.rows.size(), count, index, family_.lanes);
      return Panel{{job.rows.begin + part.begin, job.rows.begin + part.end},
                   round_up(part.size(), family_.lanes),
                   &queries_[index * head_words_ * width_],
                   &sums_[index * setting_.head_size * width_],
                   result.greatest + part.begin,
                   result.total + part.begin};
    };
    std::array<Panel, kMaxFlashPanels> panels;
    for (int64_t index = 0; index < count; ++index) start(job, panels[index] = panel_at(index));

    const Range keys = {job.keys.begin,
                        std::min(job.keys.end, job.limit(setting_, job.rows.end - 1))};
    const int64_t blocks = ceil_div(std::max<int64_t>(0, keys.size()), block_keys_);
    const int64_t step = blocks == 0 ? 0 : round_up(ceil_div(keys.size(), blocks), kKeyStep);
    for (int64_t first = keys.begin; first < keys.end; first += step) {
      const Block block = fetch(job, {first, std::min(first + step, keys.end)});
      // The last panel sees the most keys, so it goes first and prefetches for the others.
      for (int64_t index = count - 1; index >= 0; --index) {
        add_block(job, panels[index], block,
                  index == count - 1 && setting_.cache_bytes > caches().l2 / 2);
      }
    }

    for (int64_t index = 0; index < count; ++index) {
      const Panel& panel = panels[index];
      if (job.limit(setting_, panel.rows.end - 1) <= keys.begin || blocks == 0)
        std::fill_n(panel.sums, setting_.head_size * width_, 0.F);
      transpose_({panel.sums, width_ * kFloat, setting_.head_size, panel.rows.size()},
                 {result.sums + (panel.rows.begin - job.rows.begin) * setting_.sums_row(),
                  setting_.sums_row() * kFloat});
    }
  }

  int64_t scratch_bytes() const override {
    return (queries_.size() + sums_.size() + scores_.size() + visible_.size()) * kFloat +
           gathered_.size() + keys_.size() + values_.size();
  }

 private:
  /// Even, so that pairs of keys are whole, and a multiple of the widest tile's height.
  static constexpr int64_t kKeyStep = 6;
  /// Enough that loading, rescaling and storing the sums is 1% of a block's work.
  static constexpr int64_t kBlockKeys = 32 * kKeyStep;

  /// A tile's width of rows or fewer. Its arrays have rows of `width_` words.
  struct Panel {
    Range rows;
    /// The rows, rounded up to whole vectors.
    int64_t columns;
    /// [head words]
    float* queries;
    /// [head_size]
    float* sums;
    float* greatest;
    float* total;
  };

  /// Keys and values as the tiles' words.
  struct Block {
    Range keys;
    const std::byte* k;
    int64_t k_row;
    const std::byte* v;
    int64_t v_row;
  };

  int64_t words(int64_t elements) const { return pairs_ ? (elements + 1) / 2 : elements; }

  void start(const Job& job, const Panel& panel) const {
    const int64_t bytes = setting_.row_bytes();
    const std::byte* rows = job.q + panel.rows.begin * bytes;
    if (!setting_.rows_are_in_order()) {
      for (int64_t index = 0; index < panel.rows.size(); ++index) {
        std::memcpy(&gathered_[index * bytes],
                    job.q + setting_.stored_row(panel.rows.begin + index) * bytes, bytes);
      }
      rows = gathered_.data();
    }
    along_head_.transpose({rows, bytes, panel.rows.size(), setting_.head_size},
                          {panel.queries, width_ * kFloat});
    std::fill_n(panel.greatest, panel.columns, Partial::kNoScore);
    std::fill_n(panel.total, panel.columns, 0.F);
  }

  Block fetch(const Job& job, Range keys) const {
    const int64_t bytes = setting_.row_bytes();
    Block block{keys, job.k + keys.begin * bytes, bytes, job.v + keys.begin * bytes, bytes};
    if (packs_keys_) {
      along_head_.copy({block.k, bytes, keys.size(), setting_.head_size},
                       {keys_.data(), packed_row_});
      block.k = keys_.data();
      block.k_row = packed_row_;
    }
    if (packs_values_) {
      pack_values_({block.v, bytes, keys.size(), setting_.head_size},
                   {values_.data(), packed_row_});
      block.v = values_.data();
      block.v_row = packed_row_;
    }
    return block;
  }

  void add_block(const Job& job, const Panel& panel, const Block& block, bool prefetches) const {
    const int64_t end = std::min(block.keys.end, job.limit(setting_, panel.rows.end - 1));
    if (end <= block.keys.begin) return;
    // On the diagonal, the first half of the panel stops early. Both parts must be worth a call.
    constexpr int64_t kLeastKeys = 12;
    const int64_t half = round_down(panel.columns / 2, family_.lanes);
    int64_t split =
        half == 0 || !setting_.causal ? end : job.limit(setting_, panel.rows.begin + half - 1);
    split =
        block.keys.begin + round_up(std::max<int64_t>(split - block.keys.begin,
                                                      block.keys.begin == job.keys.begin ? 1 : 0),
                                    2);
    if (split + kLeastKeys > end) split = end;
    if (split > block.keys.begin)
      add_keys(job, panel, 0, block, {block.keys.begin, split}, prefetches);
    if (split < end) add_keys(job, panel, half, block, {split, end}, false);
  }

  /// For the panel's columns from `column` on.
  void add_keys(const Job& job, const Panel& panel, int64_t column, const Block& block, Range keys,
                bool prefetches) const {
    const int64_t columns = panel.columns - column;
    const int vectors = static_cast<int>(columns / family_.lanes);
    const int64_t height = family_.max_rows[vectors - 1];
    const int64_t inset = keys.begin - block.keys.begin;
    const int64_t block_bytes = block.keys.size() * setting_.row_bytes();
    const int64_t next_block = block.keys.end * setting_.row_bytes();
    const bool is_first = keys.begin == job.keys.begin;

    // Each product prefetches what is read after the other one.
    Lookahead ahead;
    if (prefetches)
      ahead = Lookahead::along(job.v + next_block - (packs_values_ ? 0 : block_bytes), block_bytes,
                               ceil_div(keys.size(), height) * head_words_);
    gemm::Tiling(family_, keys.size(), columns, vectors)
        .multiply({.depth = head_words_,
                   .a_row = block.k_row,
                   .a_step = kFloat,
                   .b_step = width_ * kFloat,
                   .c_row = width_ * kFloat,
                   .lookahead = prefetches ? &ahead : nullptr},
                  block.k + inset * block.k_row, panel.queries + column, scores_.data());

    job.count_visible(setting_, panel.rows.begin + column, columns, keys, visible_.data());
    (pairs_ ? softmax_.by_key_pairs
            : softmax_.by_key)({scores_.data(), width_, keys.size(), columns, visible_.data(),
                                setting_.scale, panel.greatest + column, panel.total + column,
                                panel.sums + column, width_, is_first ? 0 : setting_.head_size});

    if (prefetches)
      ahead = Lookahead::along(job.k + next_block, block_bytes,
                               ceil_div(setting_.head_size, height) * words(keys.size()));
    value_tilings_[vectors - 1].multiply({.depth = words(keys.size()),
                                          .a_row = kFloat,
                                          .a_step = block.v_row,
                                          .b_step = width_ * kFloat,
                                          .c_row = width_ * kFloat,
                                          .flags = is_first ? 0U : Product::kAccumulate,
                                          .lookahead = prefetches ? &ahead : nullptr},
                                         block.v + words(inset) * block.v_row, scores_.data(),
                                         panel.sums + column);
  }

  Setting setting_;
  bool pairs_;

  const gemm::TileFamily& family_;
  SoftmaxKernels softmax_;
  gemm::Packers along_head_;
  gemm::Pack pack_values_;
  gemm::Pack transpose_;
  std::array<gemm::Tiling, gemm::kMaxTileVectors> value_tilings_;
  int64_t width_;
  int64_t head_words_;
  bool packs_keys_;
  bool packs_values_;
  int64_t packed_row_;
  int64_t block_keys_;
  Buffer<float> queries_, sums_, scores_;
  Buffer<> gathered_, keys_, values_;
  Buffer<int32_t> visible_;
};

}  // namespace

std::unique_ptr<Engine> make_flash(const Setting& setting, int64_t rows) {
  return std::make_unique<Flash>(setting, rows);
}

}  // namespace kernels::attention
