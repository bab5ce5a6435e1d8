#include "benchmarks/backends/shared/conv_composed.h"

#include <omp.h>

#include "benchmarks/backends/shared/passes.h"
#include "benchmarks/workloads/conv.h"
#include "kernels/core/integers.h"

namespace bench {
namespace {

using kernels::ceil_div;
using kernels::Range;

class Im2col {
 public:
  Im2col(const Request& request, Multiply<float> product)
      : c_(request),
        product_(std::move(product)),
        threads_(request.settings().threads),
        group_in_(c_.c / c_.groups),
        group_out_(c_.o / c_.groups),
        pixels_(c_.out_height() * c_.out_width()),
        weights_(c_.o * c_.depth()) {
    // NHWC multiplies by [group][depth][output], and NCHW [output][channel][tap] by the columns.
    const float* stored = request.buffers.in<float>(1);
    for (int64_t output = 0; output < c_.o; ++output) {
      for (int64_t step = 0; step < c_.depth(); ++step) {
        const int64_t index =
            c_.nchw ? output * c_.depth() + step % group_in_ * c_.k * c_.k + step / group_in_
                    : (output / group_out_ * c_.depth() + step) * group_out_ + output % group_out_;
        weights_[index] = stored[output * c_.depth() + step];
      }
    }
    // A block stays in the second cache, but is never so short that repacking the weights tells.
    const int64_t all = c_.nchw ? pixels_ : c_.n * pixels_;
    const int64_t most = is_pointwise() ? all : std::max<int64_t>(512, (1 << 16) / c_.depth());
    blocks_ = ceil_div(all, most);
    if (!is_pointwise() && all >= 64 * threads_) blocks_ = kernels::round_up(blocks_, threads_);
    if (!is_pointwise())
      columns_.assign(threads_, std::vector<float>(ceil_div(all, blocks_) * c_.depth()));
  }

  bool is_pointwise() const { return c_.k == 1 && c_.stride == 1 && c_.pad == 0; }

  void operator()(const Buffers& buffers) {
    const int64_t tasks = c_.nchw ? c_.n * blocks_ : blocks_;
    for_each_call(
        tasks, 2.0 * c_.n * pixels_ * c_.o * c_.depth() / tasks, threads_, [&](int64_t task) {
          float* columns = is_pointwise() ? nullptr : columns_[omp_get_thread_num()].data();
          if (c_.nchw)
            return planar_block(buffers, task / blocks_,
                                kernels::share_of(pixels_, blocks_, task % blocks_), columns);
          interleaved_block(buffers, kernels::share_of(c_.n * pixels_, blocks_, task), columns);
        });
  }

 private:
  /// Calls `body(line, first column, count, pixels done)` for each output row that `pixels` meets.
  template <class Body>
  void for_rows(Range pixels, const Body& body) const {
    const int64_t width = c_.out_width();
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
      const int64_t count = std::min(pixels.end - pixel, width - pixel % width);
      body(pixel / width, pixel % width, count, pixel - pixels.begin);
      pixel += count;
    }
  }

  void gather_windows(const float* x, Range pixels, float* to) const {
    const int64_t height = c_.out_height();
    const int64_t run = c_.k * group_in_;
    const bool adjacent = c_.dilation == 1 && c_.groups == 1;
    for_rows(pixels, [&](int64_t line, int64_t first, int64_t count, int64_t /*done*/) {
      const float* image = x + line / height * c_.h * c_.w * c_.c;
      const int64_t top = line % height * c_.stride - c_.pad_height();
      for (int64_t left = first * c_.stride - c_.pad; count > 0; --count, left += c_.stride) {
        for (int64_t i = 0, row = top; i < c_.kernel_height(); ++i, row += c_.dilation) {
          const bool has_row = row >= 0 && row < c_.h;
          if (has_row && adjacent && left >= 0 && left + c_.k <= c_.w) {
            to = std::copy_n(image + (row * c_.w + left) * c_.c, run, to);
            continue;
          }
          for (int64_t j = 0, column = left; j < c_.k; ++j, column += c_.dilation) {
            const bool inside = has_row && column >= 0 && column < c_.w;
            to = inside ? std::copy_n(image + (row * c_.w + column) * c_.c, group_in_, to)
                        : std::fill_n(to, group_in_, 0.F);
          }
        }
      }
    });
  }

  void interleaved_block(const Buffers& buffers, Range pixels, float* columns) const {
    float* out = buffers.out<float>() + pixels.begin * c_.o;
    for (int64_t group = 0; group < c_.groups; ++group) {
      const float* x = buffers.in<float>(0) + group * group_in_;
      if (columns != nullptr) gather_windows(x, pixels, columns);
      product_({.m = pixels.size(),
                .n = group_out_,
                .k = c_.depth(),
                .stride_a = columns != nullptr ? 0 : c_.c,
                .stride_c = c_.o},
               columns != nullptr ? columns : x + pixels.begin * c_.c,
               &weights_[group * group_out_ * c_.depth()], out + group * group_out_);
    }
    if (c_.bias || c_.activation != Activation::none) {
      finish_rows(out, c_.bias ? buffers.in<float>(2) : nullptr, c_.activation, pixels.size(), c_.o,
                  out);
    }
  }

  void gather_shifts(const float* planes, Range pixels, float* columns) const {
    for (int64_t step = 0; step < c_.depth(); ++step) {
      const float* plane = planes + step / (c_.k * c_.k) * c_.h * c_.w;
      const int64_t down = step / c_.k % c_.k * c_.dilation - c_.pad;
      const int64_t across = step % c_.k * c_.dilation - c_.pad;
      // The output columns whose input is not padding.
      const Range inside = {ceil_div(std::max<int64_t>(0, -across), c_.stride),
                            ceil_div(std::max<int64_t>(0, c_.w - across), c_.stride)};
      for_rows(pixels, [&](int64_t line, int64_t first, int64_t count, int64_t done) {
        const int64_t row = line * c_.stride + down;
        const int64_t begin = std::clamp(inside.begin, first, first + count);
        const int64_t end =
            row < 0 || row >= c_.h ? begin : std::clamp(inside.end, begin, first + count);
        float* to = std::fill_n(columns + step * pixels.size() + done, begin - first, 0.F);
        for (int64_t column = begin; column < end; ++column)
          *to++ = plane[row * c_.w + across + column * c_.stride];
        std::fill_n(to, first + count - end, 0.F);
      });
    }
  }

  void planar_block(const Buffers& buffers, int64_t image, Range pixels, float* columns) const {
    for (int64_t group = 0; group < c_.groups; ++group) {
      const float* planes = buffers.in<float>(0) + (image * c_.c + group * group_in_) * c_.h * c_.w;
      float* out =
          buffers.out<float>() + (image * c_.o + group * group_out_) * pixels_ + pixels.begin;
      if (columns != nullptr) gather_shifts(planes, pixels, columns);
      for (int64_t row = 0; c_.bias && row < group_out_; ++row) {
        std::fill_n(out + row * pixels_, pixels.size(),
                    buffers.in<float>(2)[group * group_out_ + row]);
      }
      product_({.m = group_out_,
                .n = pixels.size(),
                .k = c_.depth(),
                .stride_c = pixels_,
                .beta = c_.bias ? 1.0 : 0.0},
               &weights_[group * group_out_ * c_.depth()], columns != nullptr ? columns : planes,
               out);
      for (int64_t row = 0; c_.activation != Activation::none && row < group_out_; ++row) {
        finish_rows<float>(out + row * pixels_, nullptr, c_.activation, 1, pixels.size(),
                           out + row * pixels_);
      }
    }
  }

  ConvCase c_;
  Multiply<float> product_;
  int threads_;
  int64_t group_in_, group_out_;
  /// Of one output image.
  int64_t pixels_;
  /// Of all images in NHWC, and of each in NCHW.
  int64_t blocks_ = 1;
  std::vector<float> weights_;
  std::vector<std::vector<float>> columns_;
};

}  // namespace

Prepared composed_conv(const Request& request, const Multiply<float>& product) {
  Im2col plan(request, product);
  const char* kernel = plan.is_pointwise() ? "product" : "im2col";
  return {std::move(plan), kernel};
}

}  // namespace bench
