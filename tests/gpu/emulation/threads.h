// The emulated threads of a grid: one block at a time, and one fiber a thread.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
};

inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;
inline int warpSize = 32;

namespace emulation {

struct Launch {
  dim3 blocks;
  int threads;
  int64_t dynamic_bytes;
  /// The most that static and dynamic shared memory may come to.
  int64_t shared_limit;
  std::function<void()> body;
};

/// Returns what went wrong, or nothing.
std::string run_grid(const Launch& launch);

// The rest is for the running thread.

/// Ends the launch with this message.
[[noreturn]] void fault(const std::string& message);

void barrier(int line);

/// Waits for the warp's 32 lanes, and returns the value of each. They last until the lane's next
/// call. A lane that has left the kernel gives all ones.
const void* gather_bytes(const void* value, int bytes);

template <class T>
const T* gather(const T& value) {
  return static_cast<const T*>(gather_bytes(static_cast<const void*>(&value), sizeof(T)));
}

void* static_shared(const void* key, int64_t bytes);
void* dynamic_shared();

/// Copies zeros if `global` is null.
void start_copy(void* shared, const void* global, int bytes);
void commit_copies();
void wait_copies(int pending_groups);

int64_t clock();

}  // namespace emulation
