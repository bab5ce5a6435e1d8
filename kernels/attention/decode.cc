// Attention for a few rows against a long cache, which is read once, in the order it lies in.
#include "kernels/attention/engine.h"
#include "kernels/core/buffer.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/plan.h"
#include "kernels/matmul/skinny.h"

namespace kernels::attention {
namespace {

/// How far ahead to prefetch: a few times memory's latency times its bandwidth.
constexpr int64_t kLead = 16384;

std::byte* bytes_of(float* floats) { return reinterpret_cast<std::byte*>(floats); }

class Decode : public Engine {
 public:
  Decode(const Setting& setting, int64_t rows)
      : setting_(setting),
        pairs_(setting.dtype == DType::bf16 && gemm::has_pairs(setting.isa)),
        is_far_(setting.cache_bytes > caches().l3 / 4),
        softmax_(softmax_kernels(setting.isa, setting.dtype).by_query),
        pack_(gemm::packers(setting.isa, setting.dtype,
                            pairs_ ? gemm::Pairing::columns : gemm::Pairing::none)
                  .copy),
        dots_(gemm::dot_kernel(
            setting.isa, pairs_ ? gemm::Format::bf16_pairs : gemm::stored_format(setting.dtype))),
        axpy_(gemm::axpy_kernel(setting.isa, gemm::stored_format(setting.dtype))),
        narrow_(gemm::finisher(setting.isa, DType::bf16)),
        // One row's multiplies are no more work than pairing the values would be.
        pairs_values_(pairs_ && rows > 1),
        family_(pairs_values_ ? *paired_row_tiles(setting.isa)
                              : gemm::tile_family(setting.isa, gemm::stored_format(setting.dtype))),
        // Each change between k and v restarts a stream, so blocks are as long as 32 KiB of scores
        // allow.
        block_keys_(round_up(std::min({setting.keys + 1, 8192 / rows, int64_t{2048}}), 16)),
        scores_row_(gemm::padded_stride(block_keys_ * kFloat) / kFloat),
        vectors_(family_.panel_vectors(rows, setting.head_size)),
        tilings_(family_, vectors_),
        tiles_(ceil_div(rows, family_.max_rows[vectors_ - 1]) *
               ceil_div(setting.head_size, vectors_ * family_.lanes)),
        queries_(rows * setting.sums_row()),
        scores_(rows * scores_row_),
        rounded_(pairs_values_ ? scores_.size() : 0),
        visible_(rows) {
    // From the last cache the axpy's several streams are faster, and from memory the tiles'
    // prefetching. Tiles also spare short rows the loading and storing of their sums.
    const bool streams_well = !pairs_values_ && rows <= gemm::kMaxAxpyRows &&
                              setting.head_size > 4 * family_.lanes && !is_far_ &&
                              setting.cache_bytes > caches().l2;
    uses_tiles_ = !streams_well && (family_.reads_ragged || setting.head_size % family_.lanes == 0);
  }

  void attend(const Job& job, const Partial& result) override {
    const int64_t rows = job.rows.size();
    const int64_t bytes = setting_.row_bytes();
    const int64_t sums_row = setting_.sums_row();
    // Copying aligns the queries, which pays only if many keys meet them.
    const bool in_place = setting_.rows_are_in_order() &&
                          (pairs_ || setting_.dtype == DType::f32) && job.keys.size() < 32;
    const int64_t together = setting_.rows_are_in_order() ? rows : 1;
    for (int64_t index = 0; index < rows && !in_place; index += together) {
      pack_({job.q + setting_.stored_row(job.rows.begin + index) * bytes, bytes, together,
             setting_.head_size},
            {&queries_[index * sums_row], sums_row * kFloat});
    }

    std::fill_n(result.greatest, rows, Partial::kNoScore);
    std::fill_n(result.total, rows, 0.F);
    const int64_t end = std::min(job.keys.end, job.limit(setting_, job.rows.end - 1));
    if (end <= job.keys.begin) std::fill_n(result.sums, rows * sums_row, 0.F);
    for (int64_t first = job.keys.begin; first < end; first += block_keys_) {
      const Range keys = {first, std::min(first + block_keys_, end)};
      dots_({in_place ? job.q + job.rows.begin * bytes : bytes_of(queries_.data()),
             in_place ? bytes : sums_row * kFloat, rows, job.k + first * bytes, bytes, keys.size(),
             setting_.head_size, bytes_of(scores_.data()), scores_row_ * kFloat, false,
             is_far_ ? kLead : 0});
      job.count_visible(setting_, job.rows.begin, rows, keys, visible_.data());
      softmax_({scores_.data(), scores_row_, keys.size(), rows, visible_.data(), setting_.scale,
                result.greatest, result.total, result.sums, sums_row,
                first == job.keys.begin ? 0 : setting_.head_size});
      add_values(job.v + first * bytes, keys.size(), rows, result.sums, first == job.keys.begin);
    }
  }

  int64_t scratch_bytes() const override {
    return (queries_.size() + scores_.size() + rounded_.size() + visible_.size()) * kFloat;
  }

 private:
  void add_values(const std::byte* values, int64_t keys, int64_t rows, float* sums, bool is_first) {
    const int64_t bytes = setting_.row_bytes();
    const int64_t sums_row = setting_.sums_row();
    // The keys that tiles take; the axpy takes any others.
    const int64_t a_word = pairs_values_ ? 2 : 1;
    const int64_t tiled = uses_tiles_ ? keys - keys % a_word : 0;
    for (int64_t row = 0; row < rows && tiled < keys; row += gemm::kMaxAxpyRows) {
      axpy_({bytes_of(&scores_[row * scores_row_ + tiled]), scores_row_ * kFloat,
             std::min<int64_t>(gemm::kMaxAxpyRows, rows - row), values + tiled * bytes, bytes,
             setting_.head_size, keys - tiled, bytes_of(sums + row * sums_row), sums_row * kFloat,
             !is_first});
    }
    if (pairs_values_)
      narrow_({scores_.data(), scores_row_ * kFloat, rounded_.data(), scores_row_ * kFloat, rows,
               tiled});
    const float* weights = pairs_values_ ? rounded_.data() : scores_.data();
    const gemm::Lookahead pace = gemm::Lookahead::along(values + kLead, a_word * bytes, tiles_);
    // Few enough values at a time that they stay in the first cache from one tile to the next.
    constexpr int64_t kStep = 64;
    const gemm::Tiling& tiling = tilings_.of(rows, setting_.head_size);
    for (int64_t key = 0; key < tiled; key += kStep) {
      gemm::Lookahead ahead = pace.moved(key * bytes);
      tiling.multiply(
          {.depth = std::min(kStep, tiled - key) / a_word,
           .a_row = scores_row_ * kFloat,
           .a_step = kFloat,
           .b_step = a_word * bytes,
           .b_panel = vectors_ * family_.lanes * size_of(setting_.dtype),
           .c_row = sums_row * kFloat,
           .flags = is_first && key == 0 && tiled == keys ? 0U : gemm::Product::kAccumulate,
           .lookahead = is_far_ ? &ahead : nullptr},
          weights + key / a_word, values + key * bytes, sums);
    }
  }

  Setting setting_;
  bool pairs_;
  /// Whether to prefetch. From the last cache, the hardware is faster left alone.
  bool is_far_;
  bool uses_tiles_;
  void (*softmax_)(const SoftmaxBlock&);
  gemm::Pack pack_;
  gemm::SkinnyKernel dots_, axpy_;
  gemm::Finish narrow_;
  bool pairs_values_;
  const gemm::TileFamily& family_;
  int64_t block_keys_;
  int64_t scores_row_;
  /// The tiles of the product with the values: their width, their arrangement and their number.
  int vectors_;
  gemm::TilingMemo tilings_;
  int64_t tiles_;
  Buffer<float> queries_, scores_;
  /// The weights as bf16 pairs.
  Buffer<float> rounded_;
  Buffer<int32_t> visible_;
};

}  // namespace

std::unique_ptr<Engine> make_decode(const Setting& setting, int64_t rows) {
  return std::make_unique<Decode>(setting, rows);
}

}  // namespace kernels::attention
