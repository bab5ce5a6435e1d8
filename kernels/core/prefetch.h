// Software prefetching. No address here need be valid.
#pragma once

#include <cstdint>

namespace kernels {

inline constexpr int64_t kCacheLine = 64;

/// Starts the line `bytes` past `base` on its way to the second cache.
[[gnu::always_inline]] inline void prefetch(const void* base, int64_t bytes = 0) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the array.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes), 0,
                     2);
}

}  // namespace kernels
