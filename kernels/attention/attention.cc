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
#include "kernels/core/trials.h"
#include "kernels/matmul/tile.h"

namespace kernels {

using attention::Engine;
using attention::Job;
using attention::kFloat;
using attention::Partial;

class Attention::State {
 public:
  State(const AttentionSpec& spec, Execution resolved, std::optional<AttentionMethod> method = {})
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
    choose_method(method);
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
      const int64_t head = row_parts_ == 1 ? part : part / row_parts_;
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

  int threads() const { return threads_; }
  AttentionMethod rival() const {
    return decodes_ ? AttentionMethod::flash : AttentionMethod::decode;
  }

  const attention::Arrays arrays;
  /// The estimates for one thread: of the chosen method, and of the other.
  double cycles = 0;
  double rival_cycles = 0;

 private:
  void choose_method(std::optional<AttentionMethod> method) {
    const int64_t lanes = gemm::tile_family(setting_.isa, gemm::Format::f32).lanes;
    const double rows = setting_.rows();
    const double row_vectors = ceil_div(setting_.rows(), lanes);
    const double head_vectors = ceil_div(setting_.head_size, lanes);
    const double keys = setting_.keys;
    // Flash wastes the lanes that rows don't fill, and transposes the queries and the results.
    // Decoding wastes those that the head doesn't fill, and sums across a vector for each score.
    const double seen = setting_.causal ? std::min(keys, keys - setting_.queries / 2.0 + 16) : keys;
    const double flash =
        std::max(1.2, row_vectors) * (setting_.head_size + 4) * std::max(seen, 1.0) +
        row_vectors * (9 * lanes * head_vectors + 200) + 400;
    const double decode = std::max(rows, 2.0) * (1.15 * head_vectors + 1.3) * (keys + 2) +
                          rows * (4 * head_vectors + 40) + 250;
    decodes_ = method ? *method == AttentionMethod::decode : decode < flash;
    cycles = kv_heads_ * (decodes_ ? decode : flash);
    rival_cycles = kv_heads_ * (decodes_ ? flash : decode);
  }

  void divide_work(int most_threads) {
    const gemm::TileFamily& family = gemm::tile_family(setting_.isa, gemm::Format::f32);
    const int64_t rows = setting_.rows();
    // The estimates leave out memory's time.
    constexpr double kCyclesANanosecond = 3.5;
    const double nanoseconds = 1.3 * cycles / kCyclesANanosecond;
    threads_ = threads_for(nanoseconds, most_threads);

    // A decoding job's queries and sums stay in the first cache, unless a long cache would then be
    // read more than once.
    const int64_t decoded_rows =
        setting_.keys > 64
            ? 64
            : std::clamp<int64_t>(caches().l1 / 4 / (setting_.head_size * kFloat), 6, 64);
    row_step_ = decodes_ ? ceil_div(rows, ceil_div(rows, decoded_rows)) : family.lanes;
    const int64_t panels = decodes_ ? 1 : ceil_div(rows, family.max_vectors * family.lanes);
    // A job's panels share the fetching of each key, and stay in a quarter of the second cache.
    const int64_t panel_bytes = 2 * family.max_vectors * family.lanes * setting_.head_size * kFloat;
    row_parts_ = ceil_div(
        panels, std::clamp<int64_t>(caches().l2 / 4 / panel_bytes, 1, attention::kMaxFlashPanels));
    if (decodes_) row_parts_ = ceil_div(rows, row_step_);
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
    : state_(std::make_unique<State>(spec, execution.resolved())) {
  if (execution.planning == Planning::estimate || state_->arrays.is_empty()) return;
  const Execution resolved = execution.resolved();
  std::vector<double> cycles = {state_->cycles, state_->rival_cycles};
  const bool tries_alone = state_->threads() > 1 && cycles[0] < 2 * kCyclesWorthThreads;
  if (tries_alone) cycles.insert(cycles.begin(), cycles[0]);
  std::vector<std::unique_ptr<State>> states(cycles.size());
  states[0] = std::move(state_);
  const int64_t row = spec.batch * spec.head_size * size_of(spec.dtype);
  const int64_t query_bytes = row * spec.heads * spec.queries.value_or(spec.keys);
  const int64_t key_bytes = row * spec.kv_heads.value_or(spec.heads) * spec.keys;
  TrialArrays arrays;
  const size_t best = fastest_candidate(cycles, [&](size_t index) {
    if (index + 1 == cycles.size()) {
      states[index] = std::make_unique<State>(spec, resolved, states[0]->rival());
    } else if (index > 0) {
      states[index] = std::make_unique<State>(spec, Execution{1, resolved.isa});
    }
    return [state = states[index].get(), q = arrays.at(0, query_bytes), k = arrays.at(1, key_bytes),
            v = arrays.at(2, key_bytes),
            out = arrays.at(3, query_bytes)] { state->run(q, k, v, out, {}); };
  });
  state_ = std::move(states[best]);
}

Attention::Attention(const AttentionSpec& spec, AttentionMethod method, Execution execution)
    : state_(std::make_unique<State>(spec, execution.resolved(), method)) {}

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
