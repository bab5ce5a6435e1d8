// A case's tensors in a device's memory, with the guards that they have on the host.
#pragma once

#include <cstring>
#include <span>

#include "benchmarks/api/case.h"
#include "kernels/core/integers.h"

namespace bench {

/// `Buffer` is the device's memory, with `fill`, `upload`, `repeat` and `download`. The tensors are
/// the inputs and then the output.
template <class Buffer>
class DeviceOperands {
 public:
  /// There are enough copies of them all to cover `span` bytes, and one at least.
  template <class Allocate>
  DeviceOperands(const Problem& problem, int64_t span, const Allocate& allocate)
      : specs_(specs_of(problem)) {
    int64_t bytes = 0;
    for (const TensorSpec& spec : specs_) bytes += period_of(spec) - 2 * kGuard;
    copies_ = std::max<int64_t>(kernels::ceil_div(span, std::max(bytes, kGuard)), 1);
    for (const TensorSpec& spec : specs_) buffers_.push_back(allocate(period_of(spec) * copies_));
  }

  /// Whether the problem's tensors have the sizes of these.
  bool serves(const Problem& problem) const {
    return std::ranges::equal(specs_, specs_of(problem), {}, &TensorSpec::bytes,
                              &TensorSpec::bytes);
  }

  int64_t copies() const { return copies_; }
  size_t tensors() const { return specs_.size(); }
  const Buffer& buffer(size_t tensor) const { return buffers_[tensor]; }
  int64_t bytes(size_t tensor) const { return specs_[tensor].bytes(); }

  /// Where a copy of a tensor starts in its buffer.
  int64_t offset(size_t tensor, int64_t copy) const {
    const TensorSpec& spec = specs_[tensor];
    return copy * period_of(spec) + kGuard + (misaligned_ ? size_of(spec.dtype) : 0);
  }

  /// Sets the inputs of every copy, and makes the outputs NaN. If `misaligned`, each tensor lies
  /// one element further on.
  void upload(const Buffers& buffers, bool misaligned = false) {
    misaligned_ = misaligned;
    for (size_t index = 0; index < tensors(); ++index) {
      buffers_[index].fill(kPoison);
      if (index + 1 == tensors()) break;
      buffers_[index].upload({buffers.in<std::byte>(index), static_cast<size_t>(bytes(index))},
                             offset(index, 0));
      buffers_[index].repeat(period_of(specs_[index]));
    }
  }

  /// Fetches the first copy's output. Throws if its inputs or any of its guards have changed.
  void download(const Buffers& buffers) const {
    const auto poisoned = [](std::span<const uint8_t> guard) {
      return std::ranges::count(guard, kPoison) == std::ssize(guard);
    };
    std::vector<uint8_t> found;
    for (size_t index = 0; index < tensors(); ++index) {
      const TensorSpec& spec = specs_[index];
      const int64_t start = offset(index, 0);
      found.resize(period_of(spec));
      buffers_[index].download(std::as_writable_bytes(std::span(found)));
      if (!poisoned(std::span(found).first(start)) ||
          !poisoned(std::span(found).subspan(start + spec.bytes()))) {
        throw std::runtime_error("wrote outside " + spec.name + " on the device");
      }
      if (index + 1 == tensors()) {
        std::memcpy(buffers.output, &found[start], spec.bytes());
      } else if (std::memcmp(buffers.in(index), &found[start], spec.bytes()) != 0) {
        throw std::runtime_error("changed its input " + spec.name + " on the device");
      }
    }
  }

 private:
  /// Also the alignment of each copy, as a device's own allocations have it.
  static constexpr int64_t kGuard = 256;
  static constexpr uint8_t kPoison = 0xFF;

  static int64_t period_of(const TensorSpec& spec) {
    return kernels::round_up(spec.bytes(), kGuard) + 2 * kGuard;
  }

  static std::vector<TensorSpec> specs_of(const Problem& problem) {
    std::vector<TensorSpec> specs = problem.inputs;
    specs.push_back(problem.output);
    return specs;
  }

  std::vector<TensorSpec> specs_;
  int64_t copies_;
  /// One for each tensor: every copy of it, between guards.
  std::vector<Buffer> buffers_;
  bool misaligned_ = false;
};

/// How many bytes of copies flush any device's caches: three times the largest, which hold 128 MiB.
inline int64_t beyond_device_caches(int64_t device_memory) {
  return std::min<int64_t>(384 << 20, device_memory / 8);
}

}  // namespace bench
