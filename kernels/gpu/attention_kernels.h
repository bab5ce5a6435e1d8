// The kernels behind both kinds of attention.
#pragma once

#include "kernels/gpu/partials.h"

namespace kernels::gpu::attend {

struct Inputs {
  const void* q;
  const void* k;
  const void* v;
  int head_size;
  /// Whether each row of the three starts on 16 bytes.
  bool aligned;
};

/// A head that is wider than a kernel's tiles is taken in panels: all of them for the scores, and
/// one to a block for the output.
template <class Parameters>
struct Kernel {
  void (*function)(Parameters);
  int panel;
  /// A block's queries, and the keys that it takes at a time.
  int rows;
  int keys;
  int shared_bytes;
  /// Blocks that a multiprocessor has registers for.
  int resident;
};

/// A sheet is the rows of q that are cut into tiles together: one head's, or those of all the heads
/// that share a KV head.
struct Flash {
  Inputs inputs;
  Means means;
  int sheet_rows;
  Divisor queries;
  Divisor sheets_per_kv_head;
  int keys;
  /// If set, how many of those count in each item of the batch.
  const int32_t* used_keys;
  Divisor sheets_per_item;
  /// The keys that a query sees more than the one before: 1 if causal, and else 0.
  int seen_step;
  Divisor panels;
  Divisor splits;
  int tiles;
  /// Of sheets by tiles.
  Bands bands;
};

Kernel<Flash> flash_kernel(const DeviceInfo& device, DType dtype, int64_t head_size, bool decodes);

/// The side of a piece of a state, and the tokens that go into it at a time.
inline constexpr int kPiece = 64;

/// A state is Σφ(k)vᵀ, side × side with `side` a multiple of kPiece, and then a row of Σφ(k).
struct Linear {
  Inputs inputs;
  void* output;
  bool causal;
  int length;
  int chunk;
  int side;
  /// [heads][states], one for each chunk but, if causal, the last.
  float* states;
  Divisor state_count;
  Divisor pieces;
  Divisor panels;
  Divisor tiles;

  constexpr int64_t state_size() const { return int64_t{side} * (side + 1); }
};

struct LinearKernels {
  /// Each chunk's own state, a piece to a block.
  Kernel<Linear> summarise;
  Kernel<Linear> answer;
};

LinearKernels linear_kernels(const DeviceInfo& device, DType dtype, int64_t side);

/// Adds to each state all those before it. If not causal, only the last is written.
void accumulate_states(const Linear& linear, int64_t heads, Stream stream);

}  // namespace kernels::gpu::attend
