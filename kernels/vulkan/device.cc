#include "kernels/vulkan/device.h"

#include <array>
#include <cstdio>

#include "kernels/core/selector.h"
#include "kernels/vulkan/context.h"

namespace kernels::vulkan {

std::string DeviceInfo::policy_name() const {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "vulkan:%04x:%04x", vendor_id, device_id);
  return text.data();
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> infos;
  for (const PhysicalDevice& device : Instance().devices()) infos.push_back(device.info);
  return infos;
}

size_t choose_device(std::span<const DeviceInfo> devices, std::string_view selector) {
  if (devices.empty()) throw Error("there is no Vulkan device");
  size_t best = devices.size();
  std::string listing;
  for (size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& device = devices[index];
    listing += (index == 0 ? "" : "; ") + std::to_string(index) + " is " + device.name;
    if (!device.unusable.empty()) {
      listing += ", unusable: " + device.unusable;
    } else if (selects(selector, index, device.name) &&
               (best == devices.size() || device.kind < devices[best].kind)) {
      best = index;
    }
  }
  if (best < devices.size()) return best;
  throw Error("no usable Vulkan device" +
              (selector.empty() ? "" : " matches '" + std::string(selector) + "'") + ": " +
              listing);
}

double nanoseconds_between(uint64_t start, uint64_t end, const DeviceInfo& device) {
  if (device.timestamp_bits == 0)
    throw Error(device.name + " has no timestamps, so can't be timed");
  const uint64_t ticks = (end - start) & (~uint64_t{0} >> (64 - device.timestamp_bits));
  return static_cast<double>(ticks) * device.timestamp_period;
}

Device::Device(DeviceOptions options) {
  if (!options.shader_dir.empty() && !is_directory(options.shader_dir)) {
    throw Error("the shader folder " + options.shader_dir.string() + " does not exist");
  }
  context_ = std::make_shared<Context>(std::move(options));
}

const DeviceInfo& Device::info() const { return context_->info(); }

const DeviceOptions& Device::options() const { return context_->options(); }

}  // namespace kernels::vulkan
