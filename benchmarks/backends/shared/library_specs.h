// Cases in the library's terms, for our back ends on every device.
#pragma once

#include "benchmarks/workloads/attention.h"
#include "benchmarks/workloads/conv.h"
#include "benchmarks/workloads/fft.h"
#include "benchmarks/workloads/matmul.h"
#include "kernels/attention/attention.h"
#include "kernels/conv/conv.h"
#include "kernels/fft/fft.h"
#include "kernels/matmul/matmul.h"

namespace bench {

inline kernels::MatmulSpec spec_of(const MatmulCase& c) {
  return {.m = c.m,
          .n = c.n,
          .k = c.k,
          .batch = c.batch,
          .dtype = c.dtype,
          .transpose_a = c.transpose_a,
          .transpose_b = c.transpose_b,
          .bias = c.bias,
          .activation = c.activation,
          .allow_tf32 = c.tf32};
}

inline kernels::ConvSpec spec_of(const ConvCase& c) {
  return {.images = c.n,
          .height = c.two_dimensional ? kernels::ConvAxis{c.h, c.k, c.stride, c.pad, c.dilation}
                                      : kernels::ConvAxis{},
          .width = {c.w, c.k, c.stride, c.pad, c.dilation},
          .in_channels = c.c,
          .out_channels = c.o,
          .groups = c.groups,
          .activation = c.activation,
          .layout = c.nchw ? kernels::ImageLayout::nchw : kernels::ImageLayout::nhwc,
          .allow_tf32 = c.tf32};
}

/// Of `attn`.
inline kernels::AttentionSpec spec_of(const AttentionCase& c) {
  return {.batch = c.b,
          .heads = c.h,
          .kv_heads = c.hkv,
          .queries = c.sq,
          .keys = c.s,
          .head_size = c.d,
          .dtype = c.dtype,
          .causal = c.causal};
}

/// Of `attn_linear`.
inline kernels::LinearAttentionSpec linear_spec_of(const AttentionCase& c) {
  return {.batch = c.b,
          .heads = c.h,
          .length = c.s,
          .head_size = c.d,
          .dtype = c.dtype,
          .causal = c.causal};
}

inline kernels::FftKind kind_of(const FftCase& c) {
  using enum kernels::FftKind;
  if (c.kind == FftCase::Kind::c2c) return c.inverse ? inverse : forward;
  return c.inverse ? real_inverse : real_forward;
}

}  // namespace bench
