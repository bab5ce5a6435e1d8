// Scratch memory of which each thread has its own.
#pragma once

#include <cstdint>

#include "kernels/core/buffer.h"
#include "kernels/core/integers.h"

namespace kernels {

/// `count` elements for each thread, each starting on a cache line.
///
/// A core's prefetcher runs several strides past the end of a strided walk, and would take lines
/// from the thread whose memory follows. So each part is followed by an unused gap of its own size.
template <class T>
class PerThread {
 public:
  PerThread() = default;
  PerThread(int threads, int64_t count)
      : bytes_(threads * count * sizeof(T)),
        pitch_(round_up(threads == 1 || count == 0 ? count : 2 * count + 4096 / sizeof(T), 64)),
        memory_(threads * pitch_) {}

  T* operator[](int thread) const { return memory_.data() + thread * pitch_; }
  /// Without the gaps.
  int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
  int64_t pitch_ = 0;
  Buffer<T> memory_;
};

}  // namespace kernels
