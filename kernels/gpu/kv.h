// Scoring and attending to a quantized KV cache on a GPU, with the meanings of kernels/kv/kv.h. A
// cache must be aligned to 4 bytes, or to 2 if its rows are qjl or polar. Tuning: `splits` of the
// tokens.
//
// For a cache that is still `filling`, an argument before the output is one int32: how many of the
// layout's tokens count, which is clamped to those. It is read on the device, so one plan or graph
// serves every length. The other tokens' scores are left as they were, and a causal mask moves back
// by as many tokens as don't count.
#pragma once

#include "kernels/gpu/plan.h"
#include "kernels/kv/format.h"

namespace kernels::gpu {

/// Arguments: queries [heads][query_size(format)], the keys, and scores [heads][tokens].
Recipe kv_score(const kv::Layout& keys, int64_t heads, bool filling = false);

/// Arguments: sketches [positions][heads][kSketchSize], the keys, the values, and the output
/// [positions][heads][kRowSize].
Recipe kv_attention(const kv::Layout& keys, const kv::Layout& values, const kv::Queries& queries,
                    bool filling = false);

}  // namespace kernels::gpu
