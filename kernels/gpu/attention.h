// Softmax attention and linear attention on a GPU, with the meanings of
// kernels/attention/attention.h. The arguments are q, k, v and the output.
#pragma once

#include "kernels/attention/attention.h"
#include "kernels/gpu/plan.h"

namespace kernels::gpu {

/// For caches that are still `filling`, an argument before the output has an int32 for each item of
/// the batch: how many of its keys count, which is clamped to [0, spec.keys]. It is read on the
/// device, so one plan or graph serves every length. Tuning: `tile`, 16 for the decoding kernel and
/// 128 for the prefill one, and `splits` of the keys.
Recipe attention(const AttentionSpec& spec, bool filling = false);

/// Tuning: `tile`, the tokens in a chunk, a multiple of 64.
Recipe linear_attention(const LinearAttentionSpec& spec);

}  // namespace kernels::gpu
