// A case's tensors on a Vulkan device.
#pragma once

#include "benchmarks/backends/shared/device_operands.h"
#include "kernels/vulkan/kernel.h"

namespace bench {

class Operands : public DeviceOperands<kernels::vulkan::Buffer> {
 public:
  /// If `cold`, there are enough copies of them all to flush any device's cache.
  Operands(const kernels::vulkan::Device& device, const Problem& problem, bool cold)
      : DeviceOperands(problem, cold ? beyond_device_caches(device.info().local_memory) : 0,
                       [&](int64_t size) { return kernels::vulkan::Buffer(device, size); }),
        sets_(copies()) {
    for (int64_t copy = 0; copy < copies(); ++copy) {
      for (size_t tensor = 0; tensor < tensors(); ++tensor)
        sets_[copy].push_back(buffer(tensor).slice(offset(tensor, copy), bytes(tensor)));
    }
  }

  /// The inputs and then the output, for each copy.
  const std::vector<kernels::vulkan::Arguments>& sets() const { return sets_; }

 private:
  std::vector<kernels::vulkan::Arguments> sets_;
};

}  // namespace bench
