// Linear attention, a chunk of rows at a time. The state is Σφ(k)vᵀ, with Σφ(k) beside it.
//
// If causal, a chunk's output is [φ(q) | masked φ(q)·φ(k)ᵀ] times the state with the chunk's values
// below it: one product. With fewer heads than threads the sequence is cut into segments, and each
// starts from the sum of the states of those that it sees.
#include <numeric>
#include <vector>

#include "kernels/attention/attention.h"
#include "kernels/attention/checks.h"
#include "kernels/attention/linear_kernels.h"
#include "kernels/attention/linear_pairwise.h"
#include "kernels/core/buffer.h"
#include "kernels/core/threads.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/plan.h"

namespace kernels {
namespace attention {

namespace {

using gemm::Lookahead;
using gemm::Product;
using gemm::Tiling;

constexpr int64_t kFloat = sizeof(float);

/// Rows at a time where no mask is needed: whole tiles, whose features stay in the first cache.
constexpr int64_t kPlainChunk = 48;

/// One thread's state and scratch memory.
class Scanner {
 public:
  Scanner(const LinearAttentionSpec& spec, Isa isa)
      : size_(spec.head_size),
        row_bytes_(size_ * size_of(spec.dtype)),
        narrows_(spec.dtype != DType::f32),
        family_(gemm::tile_family(isa, gemm::Format::f32)),
        kernels_(linear_kernels(isa, spec.dtype)),
        transpose_(gemm::packers(isa, DType::f32).transpose),
        finish_(gemm::finisher(isa, spec.dtype)),
        vectors_(family_.panel_vectors(24, size_)),
        panels_(ceil_div(size_, vectors_ * family_.lanes)),
        row_(gemm::padded_stride(size_ * kFloat) / kFloat),
        queries_row_(gemm::padded_stride((size_ + kCausalChunk) * kFloat) / kFloat),
        chunk_(std::clamp<int64_t>(spec.length, kCausalChunk, kPlainChunk)),
        state_((1 + size_ + chunk_) * row_),
        queries_(chunk_ * queries_row_),
        keys_(chunk_ * row_),
        transposed_(size_ * kCausalChunk),
        state_tiling_(family_, size_, round_up(size_, family_.lanes), vectors_) {}

  /// The key sum, and then the state's rows.
  std::span<float> state() const {
    return {state_.data(), static_cast<size_t>((1 + size_) * row_)};
  }

  void absorb(const Head& head, Range rows) const {
    for (int64_t first = rows.begin; first < rows.end; first += chunk_) {
      const Features chunk = features(head, first, std::min(chunk_, rows.end - first));
      kernels_.keys(chunk);
      kernels_.values(chunk);
      const int64_t next = (first + chunk_) * row_bytes_;

      update(chunk, ahead_of(head.k + next, head.v - head.k, chunk, size_, chunk.rows));
    }
  }

  void answer(const Head& head, Range rows) const {
    for (int64_t first = rows.begin; first < rows.end; first += chunk_) {
      const Features chunk = features(head, first, std::min(chunk_, rows.end - first));
      kernels_.queries(chunk);
      const int64_t next = (first + chunk_) * row_bytes_;
      write(chunk, size_, head.out + first * row_bytes_,
            ahead_of(head.q + next, head.out - head.q, chunk, chunk.rows, size_));
    }
  }

  void scan(const Head& head, Range rows, int64_t step = kCausalChunk) const {
    for (int64_t first = rows.begin; first < rows.end; first += step) {
      const Features chunk = features(head, first, std::min(step, rows.end - first));
      // A later value enters a row's sum with weight 0, so it must be finite.
      if (kernels_.values(chunk) && step > 1) {
        scan(head, {first, first + chunk.rows}, 1);
        continue;
      }
      kernels_.causal(chunk);
      transpose_({chunk.keys, row_ * kFloat, chunk.rows, size_},
                 {transposed_.data(), kCausalChunk * kFloat});
      const int64_t columns = round_up(chunk.rows, family_.lanes);
      const int vectors = family_.panel_vectors(chunk.rows, columns);
      Tiling(family_, chunk.rows, columns, vectors)
          .multiply({.depth = size_,
                     .a_row = queries_row_ * kFloat,
                     .a_step = kFloat,
                     .b_step = kCausalChunk * kFloat,
                     .b_panel = vectors * family_.lanes * kFloat,
                     .c_row = queries_row_ * kFloat},
                    chunk.queries, transposed_.data(), chunk.queries + size_);
      kernels_.mask(chunk.queries + size_, queries_row_, chunk.rows);
      const int64_t next = (first + step) * row_bytes_;
      write(chunk, size_ + chunk.rows, head.out + first * row_bytes_,
            ahead_of(head.q + next, head.out - head.q, chunk, chunk.rows, size_ + chunk.rows));
      update(chunk, ahead_of(head.k + next, head.v - head.k, chunk, size_, chunk.rows));
    }
  }

  int64_t scratch_bytes() const {
    return (state_.size() + queries_.size() + keys_.size() + transposed_.size() + wide_.size()) *
           kFloat;
  }

 private:
  Features features(const Head& head, int64_t first, int64_t rows) const {
    const int64_t offset = first * row_bytes_;
    return {head.q + offset,
            head.k + offset,
            head.v + offset,
            rows,
            size_,
            queries_.data(),
            queries_row_,
            keys_.data(),
            &state_[(1 + size_) * row_],
            row_,
            state_.data()};
  }

  /// A cursor over the next chunk of two arrays, `apart` bytes apart, for a product of this size.
  Lookahead ahead_of(const std::byte* first, int64_t apart, const Features& chunk, int64_t rows,
                     int64_t depth) const {
    return Lookahead::over(first, apart, 2, chunk.rows * row_bytes_,
                           ceil_div(rows, family_.max_rows[vectors_ - 1]) * panels_ * depth,
                           vectors_ * family_.lanes * kFloat);
  }

  void update(const Features& chunk, Lookahead ahead) const {
    state_tiling_.multiply({.depth = chunk.rows,
                            .a_row = kFloat,
                            .a_step = row_ * kFloat,
                            .b_step = row_ * kFloat,
                            .b_panel = vectors_ * family_.lanes * kFloat,
                            .c_row = row_ * kFloat,
                            .flags = Product::kAccumulate,
                            .lookahead = &ahead},
                           chunk.keys, chunk.values, &state_[row_]);
  }

  /// The queries' first `depth` columns times the state and what follows it.
  void write(const Features& chunk, int64_t depth, std::byte* out, Lookahead ahead) const {
    Tiling(family_, chunk.rows, size_, vectors_)
        .multiply({.depth = depth,
                   .a_row = queries_row_ * kFloat,
                   .a_step = kFloat,
                   .b_step = row_ * kFloat,
                   .b_panel = vectors_ * family_.lanes * kFloat,
                   .c_row = narrows_ ? row_ * kFloat : row_bytes_,
                   .lookahead = &ahead},
                  chunk.queries, &state_[row_], narrows_ ? static_cast<void*>(wide_.data()) : out);
    if (narrows_) finish_({wide_.data(), row_ * kFloat, out, row_bytes_, chunk.rows, size_});
  }

  int64_t size_;
  int64_t row_bytes_;
  bool narrows_;

  const gemm::TileFamily& family_;
  LinearKernels kernels_;
  gemm::Pack transpose_;
  gemm::Finish finish_;
  /// Of a panel of the state, and how many panels it has.
  int vectors_;
  int64_t panels_;
  /// Floats from one row to the next: of the state, the keys and the values, and of the queries.
  int64_t row_, queries_row_;

  int64_t chunk_;
  /// The key sum, the state, and a chunk's values.
  Buffer<float> state_;
  Buffer<float> queries_, keys_, transposed_;
  /// A chunk's output before it is rounded to 16 bits.
  Buffer<float> wide_{narrows_ ? chunk_ * row_ : 0};
  Tiling state_tiling_;
};

}  // namespace
}  // namespace attention

class LinearAttention::State {
 public:
  State(const LinearAttentionSpec& spec, Execution resolved)
      : arrays("linear attention", spec.dtype, spec.batch, spec.heads, spec.heads, spec.length,
               spec.length, spec.head_size),
        spec_(spec),
        heads_(spec.batch * spec.heads) {
    if (arrays.is_empty()) return;
    // Two products of head_size² a row at 100 multiplies a nanosecond, and φ.
    threads_ =
        threads_for(heads_ * spec.length * (spec.head_size + 16.0) * (spec.head_size + 32) / 50,
                    resolved.threads);
    // Causal segments do part of the work twice, so they are only for threads that would be idle.
    if (heads_ < (spec.causal ? threads_ : 4 * threads_)) {
      segments_ =
          std::clamp<int64_t>(spec.length / 32, 1, threads_ / std::gcd<int64_t>(heads_, threads_));
    }
    threads_ = static_cast<int>(std::min<int64_t>(threads_, heads_ * segments_));
    for (int thread = 0; thread < threads_; ++thread) scanners_.emplace_back(spec, resolved.isa);
    if (segments_ == 1 && attention::Pairwise::is_faster(spec, resolved.isa)) {
      for (int thread = 0; thread < threads_; ++thread) pairwise_.emplace_back(spec, resolved.isa);
    }
    if (segments_ > 1)
      states_ = Buffer<float>(heads_ * segments_ * std::ssize(scanners_[0].state()));
  }

  void run(const attention::Head& all) const {
    if (arrays.is_empty()) return;
    const int64_t floats = std::ssize(scanners_[0].state());
    const auto head_of = [&](int64_t task) {
      const int64_t offset =
          task / segments_ * spec_.length * spec_.head_size * size_of(spec_.dtype);
      return attention::Head{all.q + offset, all.k + offset, all.v + offset, all.out + offset};
    };

    const auto rows_of = [&](int64_t task) {
      return share_of(spec_.length, segments_, task % segments_, attention::kCausalChunk);
    };
    parallel(threads_, [&](Team team) {
      const attention::Scanner& scanner = scanners_[team.index];
      const std::span<float> state = scanner.state();
      const Range mine = team.share(heads_ * segments_);
      if (segments_ > 1) {
        for (int64_t task = mine.begin; task < mine.end; ++task) {
          if (spec_.causal && task % segments_ == segments_ - 1) continue;
          std::ranges::fill(state, 0.F);
          scanner.absorb(head_of(task), rows_of(task));
          std::ranges::copy(state, &states_[task * floats]);
        }
        team.barrier();
      }
      for (int64_t task = mine.begin; task < mine.end; ++task) {
        if (!pairwise_.empty() && pairwise_[team.index].attend(head_of(task))) continue;
        std::ranges::fill(state, 0.F);
        const int64_t first = task - task % segments_;
        const int64_t end = spec_.causal || segments_ == 1 ? task : first + segments_;
        for (int64_t other = first; other < end; ++other) {
          std::transform(state.begin(), state.end(), &states_[other * floats], state.begin(),
                         std::plus());
        }
        if (!spec_.causal && segments_ == 1) scanner.absorb(head_of(task), rows_of(task));
        spec_.causal ? scanner.scan(head_of(task), rows_of(task))
                     : scanner.answer(head_of(task), rows_of(task));
      }
    });
  }

  int64_t scratch_bytes() const {
    int64_t bytes = states_.size() * attention::kFloat;
    for (const auto& scanner : scanners_) bytes += scanner.scratch_bytes();
    for (const auto& pairwise : pairwise_) bytes += pairwise.scratch_bytes();
    return bytes;
  }

  std::string path() const {
    return !pairwise_.empty() ? "pairwise" : spec_.causal ? "chunked" : "two passes";
  }

  const attention::Arrays arrays;

 private:
  LinearAttentionSpec spec_;
  /// In the whole batch.
  int64_t heads_;
  int threads_ = 1;
  int64_t segments_ = 1;
  std::vector<attention::Scanner> scanners_;
  /// Empty unless the sequence is short.
  std::vector<attention::Pairwise> pairwise_;
  /// Each segment's own state, if there are several.
  Buffer<float> states_;
};

LinearAttention::LinearAttention(const LinearAttentionSpec& spec, Execution execution)
    : state_(std::make_unique<State>(spec, execution.resolved())) {}

LinearAttention::LinearAttention(LinearAttention&&) noexcept = default;
LinearAttention& LinearAttention::operator=(LinearAttention&&) noexcept = default;
LinearAttention::~LinearAttention() = default;

void LinearAttention::check(DType dtype, int64_t q, int64_t k, int64_t v, int64_t out) const {
  state_->arrays.check(dtype, {q, k, v, out});
}

void LinearAttention::run_unchecked(const void* q, const void* k, const void* v, void* out) {
  state_->run({static_cast<const std::byte*>(q), static_cast<const std::byte*>(k),
               static_cast<const std::byte*>(v), static_cast<std::byte*>(out)});
}

std::string LinearAttention::path() const { return state_->path(); }

int64_t LinearAttention::scratch_bytes() const { return state_->scratch_bytes(); }

}  // namespace kernels
