// Attention for a few rows against a long cache, which is read once, in the order it lies in.
#include "kernels/attention/engine.h"
#include "kernels/core/buffer.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/plan.h"
#include "kernels/matmul/skinny.h"

namespace kernels::attention {
int64_t knob(const char* name, int64_t value);
namespace {

class Decode : public Engine {
 public:
  Decode(const Setting& setting, int64_t rows)
      : setting_(setting),
        softmax_(softmax_kernels(setting.isa, setting.dtype).by_query),
        block_keys_(std::min(round_up(setting.keys + 1, 16), knob("DK", 512))),
        scores_row_(gemm::padded_stride(block_keys_ * kFloat) / kFloat),
        queries_(rows * setting.sums_row()),
        scores_(rows * scores_row_),
        visible_(rows) {
    const bool pairs = setting.dtype == DType::bf16 && gemm::has_pairs(setting.isa);
    const gemm::Format stored = gemm::stored_format(setting.dtype);
    pack_ = gemm::packers(setting.isa, setting.dtype,
                          pairs ? gemm::Pairing::columns : gemm::Pairing::none)
                .copy;
    dots_ = gemm::dot_kernel(setting.isa, pairs ? gemm::Format::bf16_pairs : stored);
    axpy_ = gemm::axpy_kernel(setting.isa, stored);
    family_ = &gemm::tile_family(setting.isa, stored);
    tiles_ = knob("DT", 0);
    ahead_ = knob("DA", 4096);
    va_ = knob("VA", 4096);
  }

  void attend(const Job& job, const Partial& result) override {
    const int64_t rows = job.rows.size();
    const int64_t bytes = setting_.row_bytes();
    const int64_t sums_row = setting_.sums_row();
    for (int64_t index = 0; index < rows; ++index) {
      pack_({job.q + setting_.stored_row(job.rows.begin + index) * bytes, 0, 1, setting_.head_size},
            {&queries_[index * sums_row], 0});
    }
    std::fill_n(result.sums, rows * sums_row, 0.F);
    std::fill_n(result.greatest, rows, Partial::kNoScore);
    std::fill_n(result.total, rows, 0.F);
    const auto bytes_of = [](float* floats) { return reinterpret_cast<std::byte*>(floats); };
    const int64_t end = std::min(job.keys.end, job.limit(setting_, job.rows.end - 1));
    for (int64_t first = job.keys.begin; first < end; first += block_keys_) {
      const Range keys = {first, std::min(first + block_keys_, end)};
      dots_({bytes_of(queries_.data()), sums_row * kFloat, rows, job.k + first * bytes, bytes,
             keys.size(), setting_.head_size, bytes_of(scores_.data()), scores_row_ * kFloat, false,
             ahead_ < 0 ? job.v - job.k : ahead_});
      job.count_visible(setting_, job.rows.begin, rows, keys, visible_.data());
      softmax_({scores_.data(), scores_row_, keys.size(), rows, visible_.data(), setting_.scale,
                result.greatest, result.total, result.sums, sums_row, setting_.head_size});
      if (tiles_) {
        const int pv = family_->panel_vectors(rows, setting_.head_size);
        const gemm::Tiling tiling(*family_, rows, setting_.head_size, pv);
        const int64_t n = ceil_div(rows, family_->max_rows[pv - 1]) *
                          ceil_div(setting_.head_size, pv * family_->lanes);
        gemm::Lookahead ahead = gemm::Lookahead::along(
            va_ < 0 ? job.k + keys.end * bytes : job.v + first * bytes + va_, bytes, n);
        for (int64_t key = 0; key < keys.size(); key += tiles_) {
          tiling.multiply({.depth = std::min(tiles_, keys.size() - key),
                           .a_row = scores_row_ * kFloat,
                           .a_step = kFloat,
                           .b_step = bytes,
                           .b_panel = pv * family_->lanes * size_of(setting_.dtype),
                           .c_row = sums_row * kFloat,
                           .flags = gemm::Product::kAccumulate,
                           .lookahead = va_ ? &ahead : nullptr},
                          &scores_[key], job.v + (first + key) * bytes, result.sums);
        }
        continue;
      }
      for (int64_t row = 0; row < rows; row += gemm::kMaxAxpyRows) {
        axpy_({bytes_of(&scores_[row * scores_row_]), scores_row_ * kFloat,
               std::min<int64_t>(gemm::kMaxAxpyRows, rows - row), job.v + first * bytes, bytes,
               setting_.head_size, keys.size(), bytes_of(result.sums + row * sums_row),
               sums_row * kFloat, true});
      }
    }
  }

  int64_t scratch_bytes() const override {
    return (queries_.size() + scores_.size() + visible_.size()) * kFloat;
  }

 private:
  Setting setting_;
  void (*softmax_)(const SoftmaxBlock&);
  gemm::Pack pack_;
  gemm::SkinnyKernel dots_, axpy_;
  const gemm::TileFamily* family_;
  int64_t tiles_, ahead_, va_;
  int64_t block_keys_;
  int64_t scores_row_;
  Buffer<float> queries_, scores_;
  Buffer<int32_t> visible_;
};

}  // namespace

std::unique_ptr<Engine> make_decode(const Setting& setting, int64_t rows) {
  return std::make_unique<Decode>(setting, rows);
}

}  // namespace kernels::attention
