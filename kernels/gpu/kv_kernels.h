// The kernels behind the KV cache.
#pragma once

#include "kernels/gpu/partials.h"
#include "kernels/kv/format.h"

namespace kernels::gpu::cache {

/// The queries of one KV head that a block takes, one for each of its warps to prepare.
inline constexpr int kQueries = kTileWarps;
/// The tokens that it takes at a time, 32 to a warp.
inline constexpr int kTokens = kTileThreads;

struct Rows {
  const uint8_t* data;
  int64_t bytes;
  int64_t head_bytes;
};

/// A KV head's queries are counted position by position, and within one head by head.
struct Work {
  const float* queries;
  Rows keys;
  Rows values;
  int tokens;
  /// If set, how many of those count.
  const int32_t* used_tokens;
  int heads;
  Divisor group;
  /// For each KV head.
  int query_count;
  Divisor query_blocks;
  Divisor splits;

  /// Of the keys in scoring and of the values in attention: the codebook, and a sign for each
  /// element, which is polar's residual direction or that of tbq3's transform.
  const float* codebook;
  const float* signs;
  /// What polar's residual bit adds along its direction; 0 if it doesn't count.
  float residual_step;

  // For scoring.
  float* scores;
  /// Whether the queries still need polar's transform.
  bool transforms_queries;

  // For attention.
  Means means;
  float scale;
  /// The tokens that position 0 sees, which may be negative, and those more for each later one.
  int first_seen;
  int seen_step;
};

struct Kernel {
  void (*function)(Work);
  int shared_bytes;
  /// Blocks that a multiprocessor has registers for.
  int resident;
};

Kernel score_kernel(const DeviceInfo& device, kv::Format keys);
/// If `single`, a KV head has only one query.
Kernel attention_kernel(const DeviceInfo& device, kv::Format values, bool single);

}  // namespace kernels::gpu::cache
