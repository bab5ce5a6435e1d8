// Measures what a device can do at best, for rooflines.
#pragma once

#include "kernels/vulkan/device.h"

namespace kernels::vulkan {

/// Bytes a second; `copy` counts both directions.
struct Bandwidth {
  double read = 0;
  double write = 0;
  double copy = 0;
};

struct Limits {
  /// f32 FLOPs a second.
  double peak = 0;
  /// The most data that is read markedly faster than from memory; 0 if there is no such size.
  int64_t cache_bytes = 0;
  Bandwidth cache;
  Bandwidth memory;
};

/// Takes about a second.
Limits measure_limits(const Device& device);

}  // namespace kernels::vulkan
