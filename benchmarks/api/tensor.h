// A case's array in host memory, between guard bytes.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "benchmarks/api/case.h"
#include "benchmarks/api/random.h"

namespace bench {

enum class Placement {
  /// On a cache line, and on huge pages if large: how timed data lies.
  aligned,
  /// Ending at an unmapped page, so that reading past the end faults.
  against_guard_page,
  /// Starting right after an unmapped page.
  behind_guard_page,
  /// One element past a page's start, so that no vector in it is aligned.
  misaligned,
};

class Tensor {
 public:
  explicit Tensor(TensorSpec spec, Placement placement = Placement::aligned);

  const TensorSpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  int64_t size() const { return size_; }
  std::span<std::byte> bytes() const { return bytes_; }

  template <class T = void>
  T* data() const {
    void* const first = bytes_.data();
    return static_cast<T*>(first);
  }

  /// The element at a row-major position, exactly.
  double operator[](int64_t index) const {
    return kernels::visit(spec_.dtype,
                          [&](auto zero) -> double { return data<decltype(zero)>()[index]; });
  }

  /// Rounds `value` to the tensor's type.
  void set(int64_t index, double value) {
    kernels::visit(spec_.dtype, [&](auto zero) {
      data<decltype(zero)>()[index] = static_cast<decltype(zero)>(value);
    });
  }

  /// Every element, exactly.
  std::vector<double> values() const;

  /// Uniform in [low, high), rounded to the tensor's type.
  void fill_uniform(Random& random, double low = -1, double high = 1);

  /// Sets every byte to 0xFF, which is NaN in each floating type.
  void poison();

  /// Whether the bytes on either side are as they were made.
  bool guards_intact() const;

 private:
  struct Unmap {
    size_t length;
    void operator()(std::byte* memory) const;
  };

  TensorSpec spec_;
  int64_t size_;
  std::unique_ptr<std::byte, Unmap> mapping_;
  std::span<std::byte> bytes_;
  std::span<std::byte> guard_before_;
  std::span<std::byte> guard_after_;
};

/// A case's inputs, in the order of Problem::inputs.
using Tensors = std::vector<Tensor>;

}  // namespace bench
