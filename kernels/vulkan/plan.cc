#include "kernels/vulkan/plan.h"

#include "kernels/core/error.h"

namespace kernels::vulkan {

uint32_t Word::narrow(int64_t value) {
  require_32_bits(std::abs(static_cast<double>(value)), "a size");
  return static_cast<uint32_t>(value);
}

Operand Plan::argument(std::string name, int64_t bytes) {
  arrays.push_back({std::move(name), bytes, {}});
  return static_cast<Operand>(arrays.size() - 1);
}

Operand Plan::scratch(int64_t bytes) { return argument("", bytes); }

Operand Plan::table(std::span<const std::byte> contents) {
  const Operand operand = scratch(std::ssize(contents));
  arrays.back().contents.assign(contents.begin(), contents.end());
  return operand;
}

void check_limits(const Plan& plan, const DeviceInfo& device) {
  for (const Launch& launch : plan.launches) {
    const auto at_most = [&](int64_t needed, int64_t limit, const char* what) {
      if (needed <= limit) return;
      throw BeyondDevice(launch.shader + " needs " + std::to_string(needed) + " " + what +
                         ", and the device allows " + std::to_string(limit));
    };
    at_most(launch.workgroup, device.max_workgroup, "threads a workgroup");
    at_most(launch.shared_bytes, device.shared_bytes, "bytes of shared memory");
    at_most(launch.groups, INT32_MAX, "workgroups");
    if (device.loop_limit > 0)
      at_most(launch.loop_iterations, device.loop_limit, "loop iterations");
  }
}

void require_32_bits(double count, std::string_view what) {
  if (count < 0x1p31) return;
  throw BeyondDevice(std::string(what) + " is 2^31 or more, which the shaders can't index");
}

int64_t groups_to_fill(const DeviceInfo& device) {
  // Vulkan doesn't tell the number of cores. The largest GPUs have up to some 150 to 300 and
  // integrated ones 8 to 40, each holding about four such workgroups.
  if (device.kind == DeviceKind::software) return 16;
  return device.kind == DeviceKind::integrated ? 256 : 1024;
}

Splits split(const SplitRequest& request, const DeviceInfo& device, const Tuning& tuning) {
  require(tuning.splits >= 0, "vulkan: splits is ", tuning.splits);
  const int64_t steps = std::max<int64_t>(ceil_div(request.length, request.step), 1);
  const int64_t wanted =
      tuning.splits > 0 ? tuning.splits
                        : std::min(groups_to_fill(device) / std::max<int64_t>(request.groups, 1),
                                   steps / request.least_steps);
  int64_t steps_each = ceil_div(steps, std::max<int64_t>(wanted, 1));
  if (device.loop_limit > 0) {
    // An eighth is left for what comes before and after the loop.
    steps_each =
        std::clamp<int64_t>(device.loop_limit * 7 / 8 / request.iterations_per_step, 1, steps_each);
  }
  return {ceil_div(steps, steps_each), steps_each * request.step};
}

}  // namespace kernels::vulkan
