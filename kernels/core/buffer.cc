#include "kernels/core/buffer.h"

#include <sys/mman.h>

#include <new>

#include "kernels/core/integers.h"

namespace kernels {

void* allocate_aligned(int64_t bytes) {
  if (bytes == 0) return nullptr;
  constexpr int64_t kHugePage = 2 << 20;
  const int64_t alignment = bytes >= kHugePage / 2 ? kHugePage : 64;
  const int64_t rounded = round_up(bytes, alignment);
  void* memory = std::aligned_alloc(alignment, rounded);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(memory, rounded, MADV_HUGEPAGE);
  return memory;
}

}  // namespace kernels
