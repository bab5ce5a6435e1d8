// A quantized KV cache on a Vulkan device. Arrays and results are those of kernels/kv/kv.h.
#pragma once

#include "kernels/kv/format.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Arguments: queries, keys, scores. Tuning: `workgroup` (32 to 512, a power of two) and `tile`,
/// the tokens that a workgroup takes.
Recipe kv_score(const kv::Layout& keys, int64_t heads);

/// Arguments: sketches, keys, values, output. Tuning: `workgroup` as above, and `splits` of the
/// tokens.
Recipe kv_attention(const kv::Layout& keys, const kv::Layout& values, const kv::Queries& queries);

/// For plans of other shaders that include kv_formats.glsl: adds their table operand.
Operand kv_table(Plan& plan, kv::Format format);

/// The `first_visible` of kv_formats.glsl.
int64_t kv_first_visible(const kv::Queries& queries, int64_t tokens);

}  // namespace kernels::vulkan
