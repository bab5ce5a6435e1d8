// Emulated memory.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "kernels/core/integers.h"

namespace emulation {

/// NaN bytes that end, as nearly as their alignment allows, at an unmapped page.
class Memory {
 public:
  Memory(int64_t bytes, int64_t alignment) : bytes_(bytes) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    mapped_ = kernels::round_up(bytes, page) + 2 * page;
    mapping_ = mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    char* const first = static_cast<char*>(mapping_) + page;
    mprotect(first, mapped_ - 2 * page, PROT_READ | PROT_WRITE);
    std::memset(first, 0xFF, mapped_ - 2 * page);
    data_ = first + mapped_ - 2 * page - kernels::round_up(bytes, alignment);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { munmap(mapping_, mapped_); }

  char* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  void poison() const { std::memset(data_, 0xFF, bytes_); }

  bool holds(const void* address, int64_t size) const {
    const auto offset = reinterpret_cast<intptr_t>(address) - reinterpret_cast<intptr_t>(data_);
    return offset >= 0 && offset + size <= bytes_;
  }

 private:
  int64_t bytes_;
  int64_t mapped_;
  void* mapping_;
  char* data_;
};

}  // namespace emulation
