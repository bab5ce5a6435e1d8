// Convolution as neural networks have it: activation(cross-correlation + bias), in f32.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "kernels/core/activation.h"
#include "kernels/core/execution.h"

namespace kernels {

/// One spatial axis. The default is an axis that isn't there, as `height` is in one dimension.
struct ConvAxis {
  int64_t size = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  /// Zeros at each end.
  int64_t pad = 0;
  int64_t dilation = 1;

  /// The inputs from a window's first to its last.
  constexpr int64_t extent() const { return (kernel - 1) * dilation + 1; }
  constexpr int64_t outputs() const { return (size + 2 * pad - extent()) / stride + 1; }
};

/// Of the input and the output alike.
enum class ImageLayout : int32_t { nhwc, nchw };

struct ConvSpec {
  int64_t images = 1;
  ConvAxis height = {};
  ConvAxis width = {};
  int64_t in_channels = 1;
  int64_t out_channels = 1;
  int64_t groups = 1;
  Activation activation = Activation::none;
  ImageLayout layout = ImageLayout::nhwc;
  /// Winograd's method takes up to five times fewer multiplications for kernels of 3 or more. Its
  /// error, under 2⁻¹⁵, is relative to the outputs nearby and not to each one, and an infinity or a
  /// NaN spoils outputs up to 8 steps beyond those that depend on it.
  bool allow_winograd = true;
  /// Whether a GPU's tensor cores may round the factors to 11 bits. A CPU never does.
  bool allow_tf32 = false;

  int64_t input_elements() const { return images * height.size * width.size * in_channels; }
  int64_t output_elements() const {
    return images * height.outputs() * width.outputs() * out_channels;
  }
};

/// A planned convolution. It owns its packed weights and its scratch memory, so calls allocate
/// nothing and one plan serves one call at a time.
class Conv {
 public:
  /// `weights` is [out_channels, height.kernel, width.kernel, in_channels / groups], and `bias` is
  /// [out_channels] or empty. Neither is needed afterwards.
  Conv(const ConvSpec& spec, std::span<const float> weights, std::span<const float> bias = {},
       Execution execution = {});

  Conv(Conv&&) noexcept;
  Conv& operator=(Conv&&) noexcept;
  ~Conv();

  /// `x` and `y` are dense, in the spec's layout, and must not overlap.
  void run(std::span<const float> x, std::span<float> y);

  /// The name of the method chosen, such as `direct` or `Winograd F(4x4,3x3)`.
  const std::string& path() const;

  /// Bytes of working memory, the packed weights apart.
  int64_t scratch_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernels
