// The kernels behind timing.h.
#pragma once

#include "kernels/gpu/launch.h"

namespace kernels::gpu::probes {

inline constexpr int kThreads = 256;

/// Keeps the stream busy for this many of the device's cycles.
void hold(int64_t cycles, Stream stream);

/// Goes through `bytes`, round and round the first `span` of each array, which is a power of two of
/// at least kBlockBytes. Without a source it only writes; unless `write`, it only reads.
void move(const void* source, void* target, bool write, int64_t span, int64_t bytes, Stream stream);
inline constexpr int kBlockBytes = 4 * kThreads * kVectorBytes;

enum class Unit { f32, f64, tensor_f16, tensor_tf32, tensor_f64 };

/// Returns the FLOPs that it has enqueued: none if the platform has no such unit.
double burn(Unit unit, int64_t blocks, int rounds, void* sink, Stream stream);

}  // namespace kernels::gpu::probes
