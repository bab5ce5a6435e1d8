// conv1d and conv2d: act(cross-correlation + bias). Inputs: x, weight, and bias if `bias`.
#pragma once

#include "benchmarks/api/case.h"

namespace bench {

/// A conv1d case is an image of height 1, with a kernel of height 1 and no padding above or below.
struct ConvCase {
  bool two_dimensional;
  int64_t n, h, w, c, o, k, stride, pad, dilation, groups;
  bool bias, nchw, tf32;
  Activation activation;

  explicit ConvCase(const Case& keys)
      : two_dimensional(keys.op == "conv2d"),
        n(keys.integer("n")),
        h(two_dimensional ? keys.integer("h") : 1),
        w(keys.integer(two_dimensional ? "w" : "l")),
        c(keys.integer("c")),
        o(keys.integer("o")),
        k(keys.integer("k")),
        stride(keys.integer("stride")),
        pad(keys.integer("pad")),
        dilation(keys.integer("dilation")),
        groups(keys.integer("groups")),
        bias(keys.flag("bias")),
        nchw(two_dimensional && keys.text("layout") == "nchw"),
        tf32(keys.allows_tf32()),
        activation(keys.activation()) {}

  int64_t kernel_height() const { return two_dimensional ? k : 1; }
  int64_t pad_height() const { return two_dimensional ? pad : 0; }
  int64_t out_height() const { return two_dimensional ? outputs(h) : 1; }
  int64_t out_width() const { return outputs(w); }
  /// The products that one output sums.
  int64_t depth() const { return kernel_height() * k * (c / groups); }
  /// Whether the error is bounded by its norm. That of a few outputs may be small by chance, so
  /// those are bounded one by one.
  bool open_to_winograd() const {
    return k >= 3 && c > groups && (stride == 1 || dilation == 1) &&
           n * out_height() * out_width() * o >= 256;
  }

 private:
  int64_t outputs(int64_t size) const {
    return (size + 2 * pad - (k - 1) * dilation - 1) / stride + 1;
  }
};

}  // namespace bench
