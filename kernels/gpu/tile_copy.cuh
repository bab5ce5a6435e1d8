// Bringing tiles to shared memory, for blocks of four warps.
#pragma once

#include "kernels/gpu/memory.cuh"
#include "kernels/gpu/tile_grid.h"

namespace kernels::gpu {

/// threadIdx.x, for a path that is seldom taken. What is derived from it is worked out there, and
/// not once before the loop around it, where it would hold registers throughout.
KERNELS_DEVICE int thread_afresh() {
#if defined(KERNELS_GPU_PTX)
  // `opaque` would hide it from the compiler, but not from the assembler.
  int thread = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
#else
  return opaque<int>(threadIdx.x);
#endif
}

/// A thread's 16-byte pieces of a tile: `lines` lines of `length` elements, and zeros for the rest.
template <int kLines, int kLength, int kPitch, class T>
class Pieces {
 public:
  /// `aligned` says that every line starts on 16 bytes.
  static KERNELS_DEVICE bool suit(int length, bool aligned) {
    return aligned && (length >= kLength || length % kVector<T> == 0);
  }

  KERNELS_DEVICE Pieces(unsigned thread, const T* global, int64_t stride, int lines, int length)
      : stride_(stride) {
    const int line = thread / kLanes;
    const int column = thread % kLanes * kVector<T>;
    idle_ = column >= kLength;
    left_ = column < length ? lines - line : 0;
    place_ = line * kPitch + column;
    global_ = global + line * stride + column;
  }

  /// Starts one of `parts` shares of the copies, from the tile that is `offset` further on.
  KERNELS_DEVICE void start(T* shared, int64_t offset = 0, int part = 0, int parts = 1) const {
    if (kLanes * kVector<T> > kLength && idle_) return;
    const T* global = global_ + offset;
#pragma unroll
    for (int line = 0; line < kLines; line += kAtOnce, global += kAtOnce * stride_) {
      if (line * parts / kLines == part)
        copy_async(shared + place_ + line * kPitch, global, line < left_);
    }
  }

 private:
  static constexpr int kLanes = std::bit_ceil<unsigned>(kLength / kVector<T>);
  static constexpr int kAtOnce = kTileThreads / kLanes;
  static_assert(kLines % kAtOnce == 0);

  const T* global_;
  int64_t stride_;
  int place_;
  int left_;
  bool idle_;
};

/// Starts copying such a tile, however it lies.
template <int kLines, int kLength, int kPitch, class T>
KERNELS_DEVICE void copy_tile(T* shared, const T* global, int64_t stride, int lines, int length,
                              bool aligned) {
  using Wide = Pieces<kLines, kLength, kPitch, T>;
  const unsigned thread = thread_afresh();
  if (Wide::suit(length, aligned)) return Wide(thread, global, stride, lines, length).start(shared);
  // An element at a time. 16-bit ones are too small for an asynchronous copy, so each thread has
  // several loads under way before it stores.
  constexpr int kLanes = kLength % kWarp == 0 ? kWarp : kLength;
  constexpr int kAtOnce = kTileThreads / kLanes;
  constexpr int kBatch = kLines / kAtOnce < 8 ? kLines / kAtOnce : 8;
#pragma unroll 1
  for (int column = thread % kLanes; column < kLength; column += kLanes) {
    const int limit = column < length ? lines : 0;
    const T* source = global + thread / kLanes * stride + column;
#pragma unroll 1
    for (int line = thread / kLanes; line < kLines; line += kBatch * kAtOnce) {
      T* const target = shared + line * kPitch + column;
      [[maybe_unused]] T held[kBatch];
#pragma unroll
      for (int turn = 0; turn < kBatch; ++turn, source += kAtOnce * stride) {
        const bool valid = line + turn * kAtOnce < limit;
        if constexpr (sizeof(T) == 2) {
          held[turn] = valid ? *source : T{};
        } else {
          copy_async<sizeof(T)>(target + turn * kAtOnce * kPitch, source, valid);
        }
      }
      if constexpr (sizeof(T) == 2) {
#pragma unroll
        for (int turn = 0; turn < kBatch; ++turn) target[turn * kAtOnce * kPitch] = held[turn];
      }
    }
  }
}

/// Waits for all of the block's copies.
KERNELS_DEVICE void finish_copies() {
  commit_copies();
  wait_copies<0>();
  __syncthreads();
}

/// A ring of one to four tiles in shared memory. `fetch(step, slot)` starts a step's copies, and
/// `use(step, slot)` comes once they have landed, with those of later steps under way meanwhile.
class Pipeline {
 public:
  /// Fills all the slots but one.
  template <class Fetch>
  KERNELS_DEVICE Pipeline(int slots, int steps, const Fetch& fetch) : slots_(slots), steps_(steps) {
#pragma unroll 1
    for (; free_ < slots - 1; ++free_) {
      if (free_ < steps) fetch(free_, free_);
      commit_copies();
    }
  }

  /// Takes the steps that have one before `end` to fetch, with a body that has no branch and may
  /// mix the two: `both(slot to use, step to fetch, its slot)`. Needs two slots or more.
  template <class Both>
  KERNELS_DEVICE void overlap(int end, const Both& both) {
#pragma unroll 1
    for (; step_ + slots_ <= end; ++step_) {
      wait();
      const int target = advance();
      both(free_, step_ + slots_ - 1, target);
      commit_copies();
    }
  }

  /// Takes the steps that remain.
  template <class Fetch, class Use>
  KERNELS_DEVICE void finish(const Fetch& fetch, const Use& use) {
#pragma unroll 1
    for (; step_ < steps_; ++step_) {
      wait();
      const int target = advance();
      if (step_ + slots_ <= steps_) fetch(step_ + slots_ - 1, target);
      commit_copies();
      if (slots_ == 1) finish_copies();
      use(step_, free_);
    }
  }

 private:
  /// For this step's copies, and for every warp to be done with the step before.
  KERNELS_DEVICE void wait() const {
    wait_copies<2>();
    if (slots_ < 4) wait_copies<1>();
    if (slots_ < 3) wait_copies<0>();
    __syncthreads();
  }

  /// Returns the free slot. The next, which this step uses, is free after it.
  KERNELS_DEVICE int advance() {
    const int slot = free_;
    free_ = slot + 1 == slots_ ? 0 : slot + 1;
    return slot;
  }

  int slots_;
  int steps_;
  int step_ = 0;
  int free_ = 0;
};

/// The first `count` of four elements, widened, and zeros. If `whole` they are there and aligned.
template <class T>
KERNELS_DEVICE Pack<Compute<T>, 4> load_some(const T* address, int count, bool whole) {
  if (whole) return widen(load<4>(address));
  Pack<Compute<T>, 4> pack;
#pragma unroll
  for (int index = 0; index < 4; ++index) pack[index] = index < count ? widen(address[index]) : 0;
  return pack;
}

/// The reverse.
template <class T>
KERNELS_DEVICE void store_some(T* address, const Pack<Compute<T>, 4>& values, int count,
                               bool whole) {
  const Pack<T, 4> pack = narrow<T>(values);
  if (whole) return store(address, pack);
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    if (index < count) address[index] = pack[index];
  }
}

}  // namespace kernels::gpu
