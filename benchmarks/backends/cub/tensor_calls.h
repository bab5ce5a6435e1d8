// CUB's device-wide algorithms, behind one signature.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/dtype.h"
#include "kernels/gpu/runtime.h"

namespace bench::cub_calls {

/// Contiguous rows, of under 2^31 elements in all.
struct Rows {
  const void* x;
  void* out;
  int count;
  int length;
  /// On the device: where each row starts, and where the last ends.
  const int* offsets;
  /// Room for a value that is not wanted.
  void* spare;
};

struct Algorithm {
  const char* name;
  /// Whether it takes one row a call.
  bool by_row;
  /// False if it waits for the device in the middle.
  bool capturable;
  /// As in CUB, a null `work` only asks for `work_bytes`.
  void (*call)(void* work, size_t& work_bytes, const Rows& rows, kernels::gpu::Stream stream);
};

/// The ways to do `sum`, `argmax`, `cumsum` or `sort`, in f32 or f64.
std::vector<Algorithm> algorithms_for(const std::string& op, kernels::DType dtype);

std::string version();

/// Throws unless CUB's kernels were built for the current device.
void require_code();

}  // namespace bench::cub_calls
