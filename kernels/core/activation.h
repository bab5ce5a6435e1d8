// The activations that matmul and convolution can fuse.
#pragma once

#include <cstdint>

namespace kernels {

enum class Activation : int32_t { none, relu, gelu, silu };

}  // namespace kernels
