// qjl's random matrix, which the format defines by its seed.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/kv/format.h"

namespace kernels::kv {

/// Writes P, [kRowSize][kSketchSize]: normal values by Marsaglia's polar method on SplitMix64.
inline void generate_projection(uint64_t seed, float* matrix) {
  uint64_t state = seed == 0 ? 0x42 : seed;
  const auto draw = [&state] {
    uint64_t word = state += 0x9E3779B97F4A7C15U;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return static_cast<float>(((word ^ (word >> 31)) >> 11) & 0xFFFFFFU) * 0x1p-23F - 1;
  };
  // The store rounds the square, where a compiler would fuse it into the sum on some CPUs and so
  // give them another matrix.
  const auto square = [](float value) -> float {
    const volatile float rounded = value * value;
    return rounded;
  };
  for (int filled = 0; filled < kRowSize * kSketchSize;) {
    const float a = draw();
    const float b = draw();
    const float radius = square(a) + square(b);
    if (radius >= 1 || radius == 0) continue;
    const float factor = std::sqrt(-2 * std::log(radius) / radius);
    matrix[filled++] = a * factor;
    matrix[filled++] = b * factor;
  }
}

}  // namespace kernels::kv
