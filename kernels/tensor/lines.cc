#include "kernels/tensor/lines.h"

#include "kernels/core/buffer.h"
#include "kernels/tensor/blocks.h"

namespace kernels::tensor {
namespace {

/// A transposed batch and its results stay in the first cache.
constexpr int64_t kBatchBytes = 16 << 10;
/// Scratch up to this size is on the stack, since allocating takes as long as a small call.
constexpr int64_t kStackBytes = 3 * kBatchBytes;
/// The most lines that any vector loop takes at once.
constexpr int64_t kWidestVector = 16;

enum class Method {
  rows,
  columns,
  /// [slabs, length · inner] is transposed, which makes it [length, inner · slabs].
  slabs_as_columns,
  /// Each [length, inner] is transposed.
  columns_as_rows,
};

class LineRunner {
 public:
  LineRunner(const LineOperation& operation, const Lines& lines, int64_t kept, const void* x,
             void* out, Isa isa)
      : operation_(operation),
        lines_(lines),
        kept_(kept),
        x_(x),
        out_(out),
        isa_(isa),
        slab_(lines.length * lines.inner),
        out_slab_(kept * lines.inner) {
    const auto fitting = [&] {
      return kBatchBytes /
             std::max(slab_ * operation.input_size, out_slab_ * operation.output_size);
    };
    if (slab_ < operation.small_slab && lines.inner < kWidestVector && lines.outer >= 4) {
      method_ = Method::slabs_as_columns;
      batch_ = std::max(kWidestVector, round_down(fitting(), kWidestVector));
    } else if (lines.inner == 1) {
      method_ = Method::rows;
    } else if (lines.inner < operation.few_columns && lines.length > lines.inner) {
      method_ = Method::columns_as_rows;

      batch_ = std::max(fitting(),
                        operation.rows_in_lanes ? ceil_div(2 * kWidestVector, lines.inner) : 1);
    }
    batch_ = std::min(batch_, lines.outer);
    stream_ = batch_ == 0 && x != out &&
              should_stream(static_cast<double>(lines.outer) *
                            (slab_ * operation.input_size + out_slab_ * operation.output_size));
  }

  void run(int threads) const {
    const bool by_columns = threads > 1 && method_ == Method::columns &&
                            lines_.outer % threads != 0 && lines_.outer < 8 * threads &&
                            lines_.inner >= least_columns() * threads;
    if (!by_columns) threads = static_cast<int>(std::min<int64_t>(threads, lines_.outer));
    const int64_t bytes =
        scratch_bytes() + input_bytes() + round_up(batch_ * out_slab_ * operation_.output_size, 64);
    const Buffer<> memory(bytes > kStackBytes ? bytes * threads : 0);
    parallel(threads, [&](Team team) {
      alignas(64) std::byte local[kStackBytes];
      void* const own = bytes > kStackBytes ? memory.data() + bytes * team.index : local;
      const Range slabs = by_columns ? Range{0, lines_.outer} : team.share(lines_.outer);
      if (method_ == Method::rows) {
        operation_.rows({input(slabs.begin), output(slabs.begin), slabs.size(), lines_.length,
                         kept_, 1, own, stream_});
      } else if (method_ == Method::columns) {
        run_columns(slabs,
                    by_columns ? team.share(lines_.inner, kWidestVector) : Range{0, lines_.inner},
                    own);
      } else {
        for (int64_t slab = slabs.begin; slab < slabs.end; slab += batch_)
          run_transposed(slab, std::min(batch_, slabs.end - slab), own);
      }
      if (stream_) finish_streaming();
    });
  }

 private:
  /// For a thread. Where two threads write each row, the cache line at their border bounces.
  int64_t least_columns() const {
    const bool shares_lines =
        kept_ > 1 && !operation_.rows_in_lanes && lines_.inner * operation_.output_size % 128 != 0;
    return shares_lines ? 2048 / operation_.output_size : kWidestVector;
  }

  int64_t scratch_bytes() const { return round_up(operation_.scratch_bytes, 64); }
  int64_t input_bytes() const { return round_up(batch_ * slab_ * operation_.input_size, 64); }
  const void* input(int64_t slab, int64_t column = 0) const {
    return advance(x_, (slab * slab_ + column) * operation_.input_size);
  }
  void* output(int64_t slab, int64_t column = 0) const {
    return advance(out_, (slab * out_slab_ + column) * operation_.output_size);
  }

  void run_columns(Range slabs, Range columns, void* scratch) const {
    for (int64_t slab = slabs.begin; slab < slabs.end && columns.size() > 0; ++slab) {
      operation_.columns({input(slab, columns.begin), output(slab, columns.begin), columns.size(),
                          lines_.length, kept_, lines_.inner, scratch, stream_});
    }
  }

  void run_transposed(int64_t first, int64_t slabs, void* scratch) const {
    const TransposeKernel gather = transpose_kernel(isa_, operation_.input_size);
    const TransposeKernel scatter = transpose_kernel(isa_, operation_.output_size);
    void* const gathered = advance(scratch, scratch_bytes());
    const int64_t count = slabs * lines_.inner;
    // With one result a line (and one line a slab, across lanes) the results are already in order.
    const bool in_order = method_ == Method::slabs_as_columns ? out_slab_ == 1 : kept_ == 1;
    void* const results = in_order ? output(first) : advance(gathered, input_bytes());
    const LineBatch batch{gathered, results, count, lines_.length, kept_, count, scratch};
    if (method_ == Method::slabs_as_columns) {
      gather(input(first), slab_, slabs, slab_, gathered, slabs);
      operation_.columns(batch);
      if (!in_order) scatter(results, slabs, out_slab_, slabs, output(first), out_slab_);
      return;
    }
    for (int64_t slab = 0; slab < slabs; ++slab) {
      gather(input(first + slab), lines_.inner, lines_.length, lines_.inner,
             advance(gathered, slab * slab_ * operation_.input_size), lines_.length);
    }
    operation_.rows(batch);
    for (int64_t slab = 0; slab < slabs && !in_order; ++slab) {
      scatter(advance(results, slab * out_slab_ * operation_.output_size), kept_, lines_.inner,
              kept_, output(first + slab), lines_.inner);
    }
  }

  const LineOperation& operation_;
  Lines lines_;
  int64_t kept_;
  const void* x_;
  void* out_;
  Isa isa_;
  int64_t slab_;
  int64_t out_slab_;
  Method method_ = Method::columns;
  /// Slabs transposed at a time.
  int64_t batch_ = 0;
  bool stream_ = false;
};

}  // namespace

void for_each_line(const LineOperation& operation, const Lines& lines, int64_t kept, const void* x,
                   void* out, const Execution& execution) {
  if (lines.elements() == 0 || kept == 0) return;
  // The commonest small call costs no more than it takes to recognise.
  if (lines.elements() <= kMostElementsAlone && operation.scratch_bytes == 0 && lines.outer == 1 &&
      (lines.inner == 1 || lines.inner >= std::max(kWidestVector, operation.few_columns))) {
    return (lines.inner == 1 ? operation.rows : operation.columns)(
        {x, out, lines.inner, lines.length, kept, lines.inner, nullptr});
  }
  LineRunner(operation, lines, kept, x, out, execution.isa)
      .run(threads_for_elements(lines.elements(), operation.nanoseconds, execution));
}

}  // namespace kernels::tensor
