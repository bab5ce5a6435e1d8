#include "kernels/conv/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd_kernels.cc"
#include <hwy/foreach_target.h>

#include "kernels/core/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using V = Vector<float>;
constexpr int kWidth = kLanes<float>;

/// sum + factor · x, as a plain addition or subtraction where the constant allows.
HWY_INLINE V add_scaled(V sum, double factor, V x) {
  if (factor == 1) return hn::Add(sum, x);
  if (factor == -1) return hn::Sub(sum, x);
  return hn::MulAdd(hn::Set(Tag<float>(), static_cast<float>(factor)), x, sum);
}

/// The addresses of a tile's pixels, row by row.
template <int kRows, int kColumns, class Float>
HWY_INLINE std::array<Float*, size_t{kRows} * kColumns> pixels_of(
    const conv::TilePlace<Float>& place) {
  std::array<Float*, size_t{kRows} * kColumns> pixels;
  const bool is_whole =
      place.column >= 0 && place.column + (kColumns - 1) * place.column_step < place.width;
#pragma GCC unroll 1
  for (int i = 0; i < kRows; ++i) {
    const int64_t row = place.row + i * place.row_step;
    const bool has_row = row >= 0 && row < place.height;
    const auto at = [&](int64_t column) {
      return place.image + (row * place.width + column) * place.pixel_floats;
    };
    if (has_row && is_whole) {
      Float* first = at(place.column);
      for (int j = 0; j < kColumns; ++j)
        pixels[i * kColumns + j] = first + j * place.column_step * place.pixel_floats;
      continue;
    }
#pragma GCC unroll 1
    for (int j = 0; j < kColumns; ++j) {
      const int64_t column = place.column + j * place.column_step;
      pixels[i * kColumns + j] =
          has_row && column >= 0 && column < place.width ? at(column) : place.outside;
    }
  }
  return pixels;
}

/// Apart from the transforms, so that each doesn't carry a copy of the activations.
HWY_NOINLINE void activate_pixels(std::span<float* const> pixels, int64_t channels,
                                  Activation activation, const float* outside) {
  const Tag<float> d;
  for (float* pixel : pixels) {
    if (pixel == outside) continue;
    int64_t done = 0;
    for (; done + kWidth <= channels; done += kWidth)
      store(activate(d, activation, load(d, pixel + done)), d, pixel + done);
    if (done < channels)
      store(activate(d, activation, load(d, pixel + done, channels - done)), d, pixel + done,
            channels - done);
  }
}

template <int kVariant>
struct Transform {
  static constexpr conv::Winograd kF = conv::kWinograds[kVariant];
  static constexpr int kPoints = kF.points;
  static constexpr int kOutputs = kF.outputs;

  /// Every other input from `in` on, times the monic polynomial without pair kOmitted.
  template <int kOmitted>
  static HWY_INLINE V alternate(const V* in) {
    constexpr auto kCoefficients = kF.product_without(kOmitted);
    constexpr int kDegree = kF.pairs() - (kOmitted >= 0 ? 1 : 0);
    V sum = in[2 * kDegree];
    unroll<kDegree>([&](auto power) KERNELS_LAMBDA {
      sum = add_scaled(sum, kCoefficients[power], in[2 * power]);
    });
    return sum;
  }

  /// The rows for ±p are (x ± p) times one even polynomial, so they share its two dot products.
  static HWY_INLINE void forward(const V* in, V* out) {
    constexpr int kShift = kF.has_zero() ? 1 : 0;
    unroll<kF.pairs()>([&](auto pair) KERNELS_LAMBDA {
      const V low = alternate<pair>(in + kShift);
      const V high = alternate<pair>(in + kShift + 1);
      out[2 * pair] = add_scaled(high, kF.positive[pair], low);
      out[2 * pair + 1] = add_scaled(high, -kF.positive[pair], low);
    });
    if constexpr (kF.has_zero()) out[kPoints - 2] = alternate<-1>(in);
    out[kPoints - 1] = alternate<-1>(in + kShift);
  }

  /// Output t is Σ pointᵗ · value; 0 adds only to the first, and ∞ only to the last.
  static HWY_INLINE void backward(const V* in, V* out) {
    const Tag<float> d;
    unroll<kF.pairs()>([&](auto pair) KERNELS_LAMBDA {
      const V even = hn::Add(in[2 * pair], in[2 * pair + 1]);
      const V odd = hn::Sub(in[2 * pair], in[2 * pair + 1]);
      double power = 1;
#pragma GCC unroll 8
      for (int t = 0; t < kOutputs; ++t, power *= kF.positive[pair]) {
        const V term = t % 2 == 0 ? even : odd;
        if (pair > 0) {
          out[t] = add_scaled(out[t], power, term);
        } else if (t == kOutputs - 1 || (t == 0 && kF.has_zero())) {
          out[t] = add_scaled(in[t == 0 ? kPoints - 2 : kPoints - 1], power, term);
        } else {
          out[t] = power == 1 ? term : hn::Mul(hn::Set(d, static_cast<float>(power)), term);
        }
      }
    });
  }

  template <bool kBothAxes>
  static void input(const conv::TilePlace<const float>& place, int64_t channels, float* to,
                    int64_t point_stride) {
    const Tag<float> d;
    constexpr int kRows = kBothAxes ? kPoints : 1;
    const auto pixels = pixels_of<kRows, kPoints>(place);
    // The pixels that the next tile adds are prefetched: they are too scattered for the hardware.
    const int64_t ahead = (kBothAxes ? 1 : 4) * kOutputs * place.column_step * place.pixel_floats;
    for (int64_t channel = 0; channel < channels; channel += kWidth, to += kWidth) {
      V across[kRows][kPoints];
      const auto transform_rows = [&](auto... count) KERNELS_LAMBDA {
#pragma GCC unroll 1
        for (int row = 0; row < kRows; ++row) {
          V in[kPoints];
#pragma GCC unroll 8
          for (int i = 0; i < kPoints; ++i)
            in[i] = load(d, pixels[row * kPoints + i] + channel, count...);
          forward(in, across[row]);
#pragma GCC unroll 8
          for (int i = kPoints - kOutputs; i < kPoints; ++i)
            __builtin_prefetch(pixels[row * kPoints + i] + channel + ahead, 0, 2);
        }
      };
      channels - channel < kWidth ? transform_rows(channels - channel) : transform_rows();
#pragma GCC unroll 1
      for (int column = 0; column < kPoints; ++column) {
        V in[kRows];
        V out[kRows];
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i) out[i] = in[i] = across[i][column];
        if constexpr (kBothAxes) forward(in, out);
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i)
          store(out[i], d, to + (i * kPoints + column) * point_stride);
      }
    }
  }

  template <bool kBothAxes>
  static void output(const float* from, int64_t point_stride, int64_t channels, const float* bias,
                     Activation activation, const conv::TilePlace<float>& place) {
    const Tag<float> d;
    constexpr int kRows = kBothAxes ? kPoints : 1;
    constexpr int kOutputRows = kBothAxes ? kOutputs : 1;
    const auto pixels = pixels_of<kOutputRows, kOutputs>(place);
    const int64_t ahead = (kBothAxes ? 1 : 4) * kOutputs * place.column_step * place.pixel_floats;
    const V floor =
        hn::Set(d, activation == Activation::relu ? 0 : -std::numeric_limits<float>::infinity());
    for (int64_t channel = 0; channel < channels; channel += kWidth, from += kWidth) {
      V down[kPoints][kOutputRows];
#pragma GCC unroll 1
      for (int column = 0; column < kPoints; ++column) {
        V in[kRows];
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i)
          in[i] = load(d, from + (i * kPoints + column) * point_stride);
        if constexpr (kBothAxes) {
          backward(in, down[column]);
        } else {
          down[column][0] = in[0];
        }
      }
      const V offset = load(d, bias + channel);
#pragma GCC unroll 1
      for (int row = 0; row < kOutputRows; ++row) {
        V in[kPoints];
        V out[kOutputs];
#pragma GCC unroll 8
        for (int i = 0; i < kPoints; ++i) in[i] = down[i][row];
        backward(in, out);
        const auto write = [&](auto... count) KERNELS_LAMBDA {
#pragma GCC unroll 8
          for (int i = 0; i < kOutputs; ++i) {
            __builtin_prefetch(pixels[row * kOutputs + i] + channel + ahead, 1);
            store(at_least(hn::Add(out[i], offset), floor), d, pixels[row * kOutputs + i] + channel,
                  count...);
          }
        };
        channels - channel < kWidth ? write(channels - channel) : write();
      }
    }
    if (activation > Activation::relu) activate_pixels(pixels, channels, activation, place.outside);
  }
};

}  // namespace

conv::WinogradKernels winograd_kernels_for(int variant, bool both_axes) {
  conv::WinogradKernels result{};
  unroll<conv::kWinograds.size()>([&](auto index) {
    using F = Transform<index>;
    if (index != variant) return;
    result = both_axes
                 ? conv::WinogradKernels{&F::template input<true>, &F::template output<true>}
                 : conv::WinogradKernels{&F::template input<false>, &F::template output<false>};
  });
  return result;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::conv::WinogradKernels kernels::conv::winograd_kernels(Isa isa, int variant,
                                                               bool both_axes) {
  return KERNELS_FOR_ISA(isa, winograd_kernels_for(variant, both_axes));
}
#endif
