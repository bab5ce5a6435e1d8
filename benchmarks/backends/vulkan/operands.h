// A case's tensors in device memory, with the guards that they have on the host.
#pragma once

#include "benchmarks/api/case.h"
#include "kernels/vulkan/kernel.h"

namespace bench {

class Operands {
 public:
  /// If `cold`, there are enough copies of them all to flush any device's cache.
  Operands(const kernels::vulkan::Device& device, const Problem& problem, bool cold);

  /// Whether the problem's tensors have the sizes of these.
  bool serves(const Problem& problem) const;

  /// The inputs and then the output, for each copy.
  const std::vector<kernels::vulkan::Arguments>& sets() const { return sets_; }

  /// Sets the inputs of every copy, and makes the outputs NaN.
  void upload(const Buffers& buffers);

  /// Fetches the first copy's output. Throws if its inputs or any of its guards have changed.
  void download(const Buffers& buffers) const;

 private:
  std::vector<TensorSpec> specs_;
  /// One for each tensor: every copy of it, between guards.
  std::vector<kernels::vulkan::Buffer> buffers_;
  std::vector<kernels::vulkan::Arguments> sets_;
};

}  // namespace bench
