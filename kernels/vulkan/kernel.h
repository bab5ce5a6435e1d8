// An operation made ready on a device:
//
//   const Device device;
//   Kernel kernel(device, kv_score(layout, heads));
//   kernel.run({queries, keys, scores});
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/vulkan/buffer.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// In the order that the recipe's function documents. Outputs must not overlap inputs.
using Arguments = std::vector<Slice>;

class Kernel {
 public:
  /// With the tuning that the device's policy has for it. Compiles its shaders, unless the device
  /// has them already, and allocates its scratch. Throws BeyondDevice if the device can't run it.
  Kernel(const Device& device, const Recipe& recipe);
  Kernel(const Device& device, const Recipe& recipe, const Tuning& tuning);
  Kernel(const Device& device, Plan plan);
  Kernel(Kernel&&) noexcept;
  Kernel& operator=(Kernel&&) noexcept;
  ~Kernel();

  /// Returns once the results are written.
  void run(const Arguments& arguments);

  /// Runs it `iterations` times, one after another, going round the sets of arguments from where
  /// the last call stopped. Returns the seconds by the device's timestamps.
  double time(std::span<const Arguments> sets, int64_t iterations);

  const Plan& plan() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernels::vulkan
