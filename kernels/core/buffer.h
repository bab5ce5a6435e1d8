// Owned, aligned, uninitialised memory for a plan's tables and scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace kernels {

/// At least 64-byte aligned; from 1 MiB up, on huge pages where the system allows them.
/// Release it with std::free. Throws std::bad_alloc.
void* allocate_aligned(int64_t bytes);

template <class T = std::byte>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t count)
      : data_(count == 0 ? nullptr : static_cast<T*>(allocate_aligned(count * sizeof(T)))),
        size_(count) {}

  T* data() const { return data_.get(); }
  int64_t size() const { return data_ ? size_ : 0; }
  T& operator[](int64_t index) const { return data_.get()[index]; }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };
  std::unique_ptr<T, Free> data_;
  int64_t size_ = 0;
};

}  // namespace kernels
