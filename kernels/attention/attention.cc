// Shares softmax attention out over the threads, and joins the parts of a split cache.
#include "kernels/attention/attention.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "kernels/attention/checks.h"
#include "kernels/attention/engine.h"
#include "kernels/core/per_thread.h"
#include "kernels/core/threads.h"
#include "kernels/matmul/tile.h"

namespace kernels {

using attention::Engine;
using attention::Job;
using attention::kFloat;
using attention::Partial;

class Attention::State {
 public:
  State(const AttentionSpec& spec, Execution resolved)
      : arrays("attention", spec.dtype, spec.batch, spec.heads, spec.kv_heads.value_or(spec.heads),
               spec.queries.value_or(spec.keys), spec.keys, spec.head_size),
        kv_heads_(spec.batch * spec.kv_heads.value_or(spec.heads)),
        normalise_(attention::softmax_kernels(resolved.isa, spec.dtype).normalise) {
    const double scale = attention::scale_of(spec);
    const int64_t queries = spec.queries.value_or(spec.keys);
    setting_ = {resolved.isa,
                spec.dtype,
                spec.head_size,
                spec.heads / spec.kv_heads.value_or(spec.heads),
                queries,
                spec.keys,
                spec.causal && queries > 1,
                static_cast<float>(scale * std::numbers::log2e),
                2 * kv_heads_ * spec.keys * spec.head_size * size_of(spec.dtype)};
    if (arrays.is_empty()) return;
    divide_work(resolved.threads);
    const int64_t rows = ceil_div(ceil_div(setting_.rows(), row_step_), row_parts_) * row_step_;
    partial_rows_ = round_up(rows, 16);
    partials_ = PerThread<float>(key_parts_ > 1 ? kv_heads_ * row_parts_ * key_parts_ : threads_,
                                 partial_rows_ * (setting_.sums_row() + 2));
    for (int thread = 0; thread < threads_; ++thread) {
      engines_.push_back(decodes_ ? make_decode(setting_, rows) : make_flash(setting_, rows));
      if (setting_.causal) careful_.push_back(make_decode(setting_, 1));
    }
  }

  void run(const void* q, const void* k, const void* v, void* out,
           std::optional<int64_t> used_keys) {
    const int64_t keys = used_keys.value_or(setting_.keys);
    require(keys >= 0 && keys <= setting_.keys, "attention: used_keys is ", keys, ", but k has ",
            setting_.keys);
    if (arrays.is_empty()) return;
    const int64_t group_bytes = setting_.rows() * setting_.row_bytes();
    const int64_t cache_bytes = setting_.keys * setting_.row_bytes();
    // A head's last rows come first: if causal they take longest.
    const auto job_at = [&](int64_t part, Range span) {
      const int64_t head = part / row_parts_;
      return Job{
          static_cast<const std::byte*>(q) + head * group_bytes,
          static_cast<const std::byte*>(k) + head * cache_bytes,
          static_cast<const std::byte*>(v) + head * cache_bytes,
          share_of(setting_.rows(), row_parts_, row_parts_ - 1 - part % row_parts_, row_step_),
          span,
          keys};
    };
    const auto out_at = [&](int64_t part) {
      return static_cast<std::byte*>(out) + part / row_parts_ * group_bytes;
    };
    const int64_t parts = kv_heads_ * row_parts_;
    if (key_parts_ == 1) {
      return for_each(parts, [&](int64_t part, int thread) {
        const Job job = job_at(part, {0, keys});
        engines_[thread]->attend(job, partial(thread));
        emit(job, partial(thread), out_at(part), thread);
      });
    }
    for_each(parts * key_parts_, [&](int64_t task, int thread) {
      engines_[thread]->attend(
          job_at(task / key_parts_, share_of(keys, key_parts_, task % key_parts_, 16)),
          partial(task));
    });
    for (int64_t part = 0; part < parts; ++part) {
      const Job job = job_at(part, {0, keys});
      for (int64_t other = 1; other < key_parts_; ++other) {
        merge(partial(part * key_parts_), partial(part * key_parts_ + other), job.rows.size());
      }
      emit(job, partial(part * key_parts_), out_at(part), 0);
    }
  }

  std::string path() const {
    const std::string name = decodes_ ? "decode" : "flash";
    return key_parts_ == 1 ? name : name + ", keys in " + std::to_string(key_parts_) + " parts";
  }

  int64_t scratch_bytes() const {
    int64_t bytes = partials_.bytes();
    for (const auto& engine : engines_) bytes += engine->scratch_bytes();
    for (const auto& engine : careful_) bytes += engine->scratch_bytes();
    return bytes;
  }

  const attention::Arrays arrays;

 private:
  void divide_work(int most_threads) {
    const gemm::TileFamily& family = gemm::tile_family(setting_.isa, gemm::Format::f32);
    const int64_t rows = setting_.rows();
    // Flash wastes the lanes that rows don't fill, and decoding those that the head doesn't fill
    // and a sum across a vector for each score. Both figures are cycles a key.
    const double flash =
        std::max<double>(1.2, ceil_div(rows, family.lanes)) * (setting_.head_size + 4);
    const double decode =
        std::max<double>(rows, 2) * (1.15 * ceil_div(setting_.head_size, family.lanes) + 1.3);
    decodes_ = decode < flash && rows < 2 * family.lanes;
    constexpr double kCyclesANanosecond = 3.5;
    const double nanoseconds = kv_heads_ *
                               (std::min(flash, decode) * (setting_.keys + 16) * 1.5 + 600) /
                               kCyclesANanosecond;
    threads_ = threads_for(nanoseconds, most_threads);

    row_step_ = decodes_ ? rows : family.lanes;
    const int64_t panels = decodes_ ? 1 : ceil_div(rows, family.max_vectors * family.lanes);
    // A job's panels share the fetching of each key, and stay in a quarter of the second cache.
    const int64_t panel_bytes = 2 * family.max_vectors * family.lanes * setting_.head_size * kFloat;
    row_parts_ = ceil_div(
        panels, std::clamp<int64_t>(caches().l2 / 4 / panel_bytes, 1, attention::kMaxFlashPanels));
    const auto is_balanced = [&] {
      const int64_t parts = kv_heads_ * row_parts_;
      return parts >= 8 * threads_ ||
             (setting_.causal && row_parts_ > 1 ? kv_heads_ : parts) % threads_ == 0;
    };
    while (!is_balanced() && row_parts_ < panels) ++row_parts_;
    const int64_t parts = kv_heads_ * row_parts_;
    // Joining a part costs as much as some dozen keys.
    constexpr int64_t kLeastKeys = 128;
    if (parts < 4 * threads_ && parts % threads_ != 0) {
      key_parts_ = std::clamp<int64_t>(setting_.keys / kLeastKeys, 1,
                                       threads_ / std::gcd<int64_t>(parts, threads_));
    }
    threads_ = static_cast<int>(std::min<int64_t>(threads_, parts * key_parts_));
    // Taking tasks on demand costs a cache miss each, and loses what a core had in its cache.
    on_demand_ =
        nanoseconds / (parts * key_parts_) > 1e5 || (setting_.causal && kv_heads_ % threads_ != 0);
  }

  template <class Body>
  void for_each(int64_t tasks, const Body& body) const {
    on_demand_ ? parallel_for(threads_, tasks, body) : parallel_runs(threads_, tasks, body);
  }

  Partial partial(int64_t index) const {
    float* first = partials_[index];
    return {first + 2 * partial_rows_, first, first + partial_rows_};
  }

  void merge(const Partial& into, const Partial& other, int64_t rows) const {
    for (int64_t row = 0; row < rows; ++row) {
      const float greatest = std::max(into.greatest[row], other.greatest[row]);
      const float own = std::exp2((into.greatest[row] - greatest) * setting_.scale);
      const float others = std::exp2((other.greatest[row] - greatest) * setting_.scale);
      into.greatest[row] = greatest;
      into.total[row] = into.total[row] * own + other.total[row] * others;
      const int64_t first = row * setting_.sums_row();
      for (int64_t index = first; index < first + setting_.head_size; ++index) {
        into.sums[index] = into.sums[index] * own + other.sums[index] * others;
      }
    }
  }

  /// Writes the job's rows. A hidden value enters the sums with weight 0, so if it is a NaN or
  /// infinite it spoils them; each row is then done again, alone with the keys that it sees.
  void emit(const Job& job, const Partial& result, std::byte* out, int thread) const {
    if (!write(job.rows, result, out) || !setting_.causal) return;
    Job single = job;
    for (int64_t row = job.rows.begin; row < job.rows.end; ++row) {
      single.rows = {row, row + 1};
      careful_[thread]->attend(single, result);
      write(single.rows, result, out);
    }
  }

  /// Returns whether any sum was a NaN or infinite.
  bool write(Range rows, const Partial& result, std::byte* out) const {
    const int64_t step = setting_.rows_are_in_order() ? 1 : setting_.group;
    bool spoiled = false;
    for (int64_t first = 0; first < std::min(step, rows.size()); ++first) {
      spoiled |=
          normalise_({result.sums + first * setting_.sums_row(), step * setting_.sums_row(),
                      result.total + first, step,
                      out + setting_.stored_row(rows.begin + first) * setting_.row_bytes(),
                      setting_.head_size, ceil_div(rows.size() - first, step), setting_.head_size});
    }
    return spoiled;
  }

  attention::Setting setting_ = {};
  /// In the whole batch.
  int64_t kv_heads_;
  bool (*normalise_)(const attention::Normalisation&);
  bool decodes_ = false;
  bool on_demand_ = false;
  int threads_ = 1;
  /// A job is one KV head's part of this grid. Rows are cut at multiples of the step.
  int64_t row_parts_ = 1, key_parts_ = 1, row_step_ = 1;
  int64_t partial_rows_ = 0;
  /// One for each thread or, if the keys are split, for each job.
  PerThread<float> partials_;
  std::vector<std::unique_ptr<Engine>> engines_, careful_;
};

Attention::Attention(const AttentionSpec& spec, Execution execution)
    : state_(std::make_unique<State>(spec, execution.resolved())) {}

Attention::Attention(Attention&&) noexcept = default;
Attention& Attention::operator=(Attention&&) noexcept = default;
Attention::~Attention() = default;

void Attention::check(DType dtype, int64_t q, int64_t k, int64_t v, int64_t out) const {
  state_->arrays.check(dtype, {q, k, v, out});
}

void Attention::run_unchecked(const void* q, const void* k, const void* v, void* out,
                              std::optional<int64_t> used_keys) {
  state_->run(q, k, v, out, used_keys);
}

std::string Attention::path() const { return state_->path(); }

int64_t Attention::scratch_bytes() const { return state_->scratch_bytes(); }

}  // namespace kernels
