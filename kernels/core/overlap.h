// Whether a caller's arrays share memory.
#pragma once

#include <cstdint>
#include <span>

namespace kernels {

template <class A, class B>
bool overlap(std::span<A> a, std::span<B> b) {
  const auto first = reinterpret_cast<uintptr_t>(a.data());
  const auto second = reinterpret_cast<uintptr_t>(b.data());
  return first < second + b.size_bytes() && second < first + a.size_bytes();
}

}  // namespace kernels
