#include "kernels/conv/depthwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/depthwise_kernels.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using conv::DepthwiseRow;
using V = Vector<float>;
constexpr int kWidth = kLanes<float>;

/// How a kernel row meets the inputs: any way; through a permutation of the lanes; or, for positive
/// values, as that many taps at a stride of kStride, so that one load serves several of them.
constexpr int kAnyTaps = 0;
constexpr int kPermuted = -1;

/// `load_at(address, offset, near_edge)` also gets the input's column, counted from the run's
/// first, and whether it could be padding.
template <int kPixels, int kTaps, int kStride, class Load>
HWY_INLINE void add_kernel_row(const DepthwiseRow& job, V* sums, const float* x,
                               const float* weights, int64_t taps, const Load& load_at) {
  const Tag<float> d;
  if constexpr (kTaps > 0) {
    V scales[kTaps];
    unroll<kTaps>([&](auto tap) KERNELS_LAMBDA { scales[tap] = load(d, weights + tap * kWidth); });
    constexpr int kInputs = (kPixels - 1) * kStride + kTaps;
    const int64_t step = job.width.dilation * job.in_channels;
#pragma GCC unroll 32
    for (int input = 0; input < kInputs; ++input, x += step) {
      V values =
          load_at(x, input * job.width.dilation, input < kTaps / 2 || input >= kInputs - kTaps / 2);
      keep_in_register(values);
      // Hides the stride from the optimiser, which would otherwise keep a pointer an input.
      asm("" : "+r"(x));
#pragma GCC unroll 8
      for (int tap = 0; tap < kTaps; ++tap) {
        const int pixel = (input - tap) / kStride;
        if (input >= tap && pixel * kStride == input - tap && pixel < kPixels)
          sums[pixel] = hn::MulAdd(values, scales[tap], sums[pixel]);
      }
    }
  } else if constexpr (kTaps == kAnyTaps) {
    const int64_t pixel_step = job.width.stride * job.in_channels;
    for (int64_t tap = 0; tap < taps; ++tap, x += job.width.dilation * job.in_channels) {
      const V scale = load(d, weights + tap * kWidth);
      const float* from = x;
      unroll<kPixels>([&](auto pixel) KERNELS_LAMBDA {
        const V values = load_at(std::exchange(from, from + pixel_step),
                                 pixel * job.width.stride + tap * job.width.dilation, true);
        sums[pixel] = hn::MulAdd(values, scale, sums[pixel]);
        // Hides the stride from the optimiser, which would otherwise keep a pointer a pixel.
        asm("" : "+r"(from));
      });
    }
  } else {
    const int64_t pixel_step = job.width.stride * job.in_channels;
    for (int64_t tap = 0; tap < taps; ++tap, x += job.width.dilation * job.in_channels) {
      V values[kPixels];
      unroll<kPixels>([&](auto pixel) KERNELS_LAMBDA {
        values[pixel] = load_at(x + pixel * pixel_step,
                                pixel * job.width.stride + tap * job.width.dilation, true);
      });
      for (int64_t channel = 0; channel < job.group_in; ++channel, weights += kWidth) {
        const V scale = load(d, weights);
#pragma GCC unroll 16
        for (int pixel = 0; pixel < kPixels; ++pixel) {
          const V value = hn::TableLookupLanes(
              values[pixel], hn::SetTableIndices(d, job.sources + channel * kWidth));
          sums[pixel] = hn::MulAdd(value, scale, sums[pixel]);
        }
      }
    }
  }
}

/// The outputs that share loads lie as far apart as the taps.
template <int kTaps>
int64_t spacing_of(const DepthwiseRow& job) {
  return kTaps > 0 ? job.width.dilation : 1;
}

/// All channels of kPixels outputs from `column` on, from the kernel columns in `taps`.
template <int kPixels, int kTaps, int kStride = 1>
HWY_NOINLINE void convolve_pixels(const DepthwiseRow& arguments, int64_t column, Range taps) {
  const Tag<float> d;
  const DepthwiseRow job = arguments;
  const int64_t tap_weights = job.group_in * kWidth;
  const int64_t first = column * job.width.stride - job.width.pad + taps.begin * job.width.dilation;
  const int64_t span = (kPixels - 1) * spacing_of<kTaps>(job) * job.width.stride +
                       (taps.size() - 1) * job.width.dilation;
  const bool meets_padding = first < 0 || first + span >= job.width.size;
  const float* x = job.x + first * job.in_channels;
  const float* weights = job.weights + taps.begin * tap_weights;
  const float* bias = job.bias;
  float* y = job.y + column * job.out_channels;
  for (int64_t in = 0, out = 0; in < job.in_channels; in += job.chunk_in, out += job.chunk_out) {
    V sums[kPixels];
    unroll<kPixels>([&](auto pixel) KERNELS_LAMBDA { sums[pixel] = load(d, bias); });
    const auto add_rows = [&](const auto& load_at) KERNELS_LAMBDA {
      for (int64_t row = 0; row < job.kernel_rows; ++row) {
        add_kernel_row<kPixels, kTaps, kStride>(job, sums, x + row * job.x_row + in,
                                                weights + row * job.width.kernel * tap_weights,
                                                taps.size(), load_at);
      }
    };
    const int64_t inputs = job.in_channels - in;
    const auto add_checked = [&](auto... count) KERNELS_LAMBDA {
      add_rows([&](const float* from, int64_t offset, bool near_edge) KERNELS_LAMBDA {
        if (near_edge &&
            static_cast<uint64_t>(first + offset) >= static_cast<uint64_t>(job.width.size))
          return hn::Zero(d);
        return load(d, from, count...);
      });
    };
    if (inputs < kWidth) {
      add_checked(inputs);
    } else if (kTaps > 0 || meets_padding) {
      add_checked();
    } else {
      add_rows([&](const float* from, auto...) KERNELS_LAMBDA { return load(d, from); });
    }
    if (job.relu)
      unroll<kPixels>([&](auto pixel) KERNELS_LAMBDA { sums[pixel] = relu(d, sums[pixel]); });
    const auto write = [&](auto... count) KERNELS_LAMBDA {
      unroll<kPixels>([&](auto pixel) KERNELS_LAMBDA {
        store(sums[pixel], d, y + pixel * spacing_of<kTaps>(job) * job.out_channels + out,
              count...);
      });
    };
    // Lanes past this chunk's channels are overwritten by the next one.
    const int64_t outputs = job.out_channels - out;
    outputs < kWidth ? write(outputs) : write();
    weights += job.chunk_weights;
    bias += kWidth;
  }
}

template <int kTaps, int kStride = 1>
void convolve_row(const DepthwiseRow& job) {
  // Eight sums keep the multipliers busy; permuting also holds each pixel's input.
  constexpr int kMany = kTaps == kPermuted && kRegisters == 16 ? 6 : 8;
  constexpr int kFew = 4;
  constexpr int kSingleTaps = std::min(kTaps, kAnyTaps);
  const Range all = {0, job.width.kernel};
  const int64_t spacing = spacing_of<kTaps>(job);
  for (int64_t first = job.columns.begin;
       first < std::min(job.columns.begin + spacing, job.columns.end); ++first) {
    const int64_t count =
        spacing == 1 ? job.columns.size() : ceil_div(job.columns.end - first, spacing);
    for (int64_t done = 0; done < count;) {
      // The last run is moved back to end with the row.
      const auto start = [&](int64_t pixels) {
        return first + std::min(done, count - pixels) * spacing;
      };
      if (count - done > kFew && count >= kMany) {
        convolve_pixels<kMany, kTaps, kStride>(job, start(kMany), all);
        done += kMany;
      } else if (count - done > 1 && count >= kFew) {
        convolve_pixels<kFew, kTaps, kStride>(job, start(kFew), all);
        done += kFew;
      } else {
        convolve_pixels<1, kSingleTaps>(job, start(1), conv::taps_inside(job.width, start(1)));
        ++done;
      }
    }
  }
}

}  // namespace

void convolve_depthwise(const DepthwiseRow& job) {
  if (job.sources != nullptr) return convolve_row<kPermuted>(job);
  if (job.width.pad > job.width.kernel / 2 * job.width.dilation) return convolve_row<kAnyTaps>(job);
  const bool adjacent = job.width.stride == 1 && job.columns.size() >= 4 * job.width.dilation;
  if (job.width.stride == 2 && job.width.dilation == 1 && job.width.kernel == 3)
    return convolve_row<3, 2>(job);
  if (job.width.stride == 2 && job.width.dilation == 1 && job.width.kernel == 5)
    return convolve_row<5, 2>(job);
  if (adjacent && job.width.kernel == 3) return convolve_row<3>(job);
  if (adjacent && job.width.kernel == 5) return convolve_row<5>(job);
  if (adjacent && job.width.kernel == 7) return convolve_row<7>(job);
  convolve_row<kAnyTaps>(job);
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::conv::DepthwiseKernel kernels::conv::depthwise_kernel(Isa isa) {
  return KERNELS_FOR_ISA(isa, convolve_depthwise);
}
#endif
