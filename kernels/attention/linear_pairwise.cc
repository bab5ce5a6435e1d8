#include "kernels/attention/linear_pairwise.h"

#include "kernels/core/integers.h"
#include "kernels/matmul/plan.h"

namespace kernels::attention {
namespace {

constexpr int64_t kFloat = sizeof(float);

/// Whole vectors, so that a block's diagonal starts on one. Little of it is masked.
constexpr int64_t kCausalBlock = 16;
/// Whole tiles, whose scores stay in the first cache.
constexpr int64_t kPlainBlock = 48;

}  // namespace

Pairwise::Pairwise(const LinearAttentionSpec& spec, Isa isa)
    : spec_(spec),
      family_(gemm::tile_family(isa, gemm::Format::f32)),
      kernels_(linear_kernels(isa, spec.dtype)),
      transpose_(gemm::packers(isa, DType::f32).transpose),
      finish_(gemm::finisher(isa, spec.dtype)),
      row_(gemm::padded_stride(spec.head_size * kFloat) / kFloat),
      scores_row_(gemm::padded_stride(spec.length * kFloat) / kFloat),
      key_sum_(row_),
      queries_(spec.length * row_),
      keys_(spec.length * row_),
      values_(spec.length * row_),
      transposed_(spec.head_size * scores_row_),
      scores_(kPlainBlock * scores_row_) {}

bool Pairwise::is_faster(const LinearAttentionSpec& spec, Isa isa) {
  // Four arrays of the sequence must fit the second cache.
  if (4.0 * spec.length * spec.head_size * kFloat > 0.75 * caches().l2) return false;
  const int64_t lanes = gemm::tile_family(isa, gemm::Format::f32).lanes;
  const int64_t keys = round_up(spec.length, lanes);
  // Multiplies for each element of a row; transposing the keys is worth a few.
  if (spec.causal) return (keys + kCausalBlock) / 2 + 4 <= spec.head_size + kCausalChunk;
  return keys + 4 <= spec.head_size;
}

bool Pairwise::attend(const Head& head) const {
  const int64_t length = spec_.length;
  const int64_t size = spec_.head_size;
  const Features features{head.q,          head.k, head.v,       length,         size,
                          queries_.data(), row_,   keys_.data(), values_.data(), row_,
                          key_sum_.data()};
  if (kernels_.values(features) && spec_.causal) return false;
  std::fill_n(key_sum_.data(), row_, 0.F);
  if (spec_.causal) {
    kernels_.causal(features);
  } else {
    kernels_.keys(features);
    kernels_.queries(features);
  }
  transpose_({keys_.data(), row_ * kFloat, length, size},
             {transposed_.data(), scores_row_ * kFloat});

  const int64_t out_row = size * size_of(spec_.dtype);
  const int64_t block = spec_.causal ? kCausalBlock : kPlainBlock;
  for (int64_t first = 0; first < length; first += block) {
    const int64_t rows = std::min(block, length - first);
    const int64_t seen = spec_.causal ? first + rows : length;
    multiply(&queries_[first * row_], row_, transposed_.data(), scores_row_, scores_.data(),
             scores_row_, rows, round_up(seen, family_.lanes), size);
    if (spec_.causal) kernels_.mask(&scores_[first], scores_row_, rows);
    std::byte* out = head.out + first * out_row;
    if (spec_.dtype == DType::f32) {
      multiply(scores_.data(), scores_row_, values_.data(), row_, out, size, rows, size, seen);
      continue;
    }
    // The keys are done with, and their room takes the sums before they are rounded.
    multiply(scores_.data(), scores_row_, values_.data(), row_, keys_.data(), row_, rows, size,
             seen);
    finish_({keys_.data(), row_ * kFloat, out, out_row, rows, size});
  }
  return true;
}

void Pairwise::multiply(const float* a, int64_t a_row, const float* b, int64_t b_row, void* c,
                        int64_t c_row, int64_t rows, int64_t columns, int64_t depth) const {
  const int vectors = family_.panel_vectors(rows, columns);
  gemm::Tiling(family_, rows, columns, vectors)
      .multiply({.depth = depth,
                 .a_row = a_row * kFloat,
                 .a_step = kFloat,
                 .b_step = b_row * kFloat,
                 .b_panel = vectors * family_.lanes * kFloat,
                 .c_row = c_row * kFloat},
                a, b, c);
}

int64_t Pairwise::scratch_bytes() const {
  return (key_sum_.size() + 3 * queries_.size() + transposed_.size() + scores_.size()) * kFloat;
}

}  // namespace kernels::attention
