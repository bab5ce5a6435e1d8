// Softmax attention on a Vulkan device: softmax(q kᵀ / √d) v, computed in f32.
#pragma once

#include "kernels/core/dtype.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// Dense row-major arrays: q and the output [batch,heads,queries,d]; k and v
/// [batch,kv_heads,keys,d].
struct AttentionShape {
  int64_t batch = 1;
  /// A multiple of `kv_heads`; consecutive query heads share one of those.
  int64_t heads = 1;
  int64_t kv_heads = 1;
  int64_t queries = 0;
  int64_t keys = 0;
  /// At most 512.
  int64_t d = 0;
  /// Query p sees the keys up to p + keys − queries; one that sees none gives zeros.
  bool causal = false;
  /// Of every array: f32, f16 or bf16.
  DType dtype = DType::f32;
};

/// Arguments: q, k, v, output. Tuning: `tile`, the queries that a workgroup takes (4 to 64, a power
/// of two), and `splits` of the keys.
Recipe attention(const AttentionShape& shape);

}  // namespace kernels::vulkan
