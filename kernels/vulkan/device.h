// Finding and opening a Vulkan device. No header of this library needs Vulkan's own.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/tuning/policy.h"

namespace kernels::vulkan {

/// No loader, no device, a lost device, a broken shader: `what()` says which.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The work is valid, but exceeds this device's memory or another of its limits.
struct BeyondDevice : Error {
  using Error::Error;
};

/// In order of preference.
enum class DeviceKind { discrete, integrated, other, software };

/// The defaults are those that Vulkan guarantees.
struct DeviceInfo {
  std::string name = {};
  std::string driver = {};
  std::string api_version = {};
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;
  DeviceKind kind = DeviceKind::other;
  /// Why it can't run these kernels; empty if it can.
  std::string unusable = {};

  int subgroup_size = 32;
  /// 0 if it has no timestamps.
  int timestamp_bits = 0;
  /// Nanoseconds a tick.
  double timestamp_period = 1;
  int max_workgroup = 128;
  int shared_bytes = 16384;
  /// Workgroups in one dispatch. A launch may have more.
  int64_t max_groups = 65535;
  int64_t max_allocation = int64_t{1} << 30;
  int64_t local_memory = 0;
  /// The loop iterations after which a thread silently leaves its loops; 0 if it never does.
  int64_t loop_limit = 0;

  /// Names the model in a Policy: `vulkan:10de:2330`.
  std::string policy_name() const;
};

/// Every device, usable or not. Throws Error if there is no loader or no driver.
std::vector<DeviceInfo> list_devices();

/// The index of the device that `selector` names: an index, or a part of its name in any case.
/// An empty selector takes the most capable usable one. Throws Error, listing the devices.
size_t choose_device(std::span<const DeviceInfo> devices, std::string_view selector);

/// The time between two timestamps, whose counter may have wrapped once. Throws Error if the
/// device has none.
double nanoseconds_between(uint64_t start, uint64_t end, const DeviceInfo& device);

struct DeviceOptions {
  /// As for `choose_device`.
  std::string selector = {};
  /// Where `<shader>.spv` exists in this folder, it replaces the embedded shader.
  std::filesystem::path shader_dir = {};
  Policy policy = {};
  /// If set, the validation layers are required, and this gets each of their warnings and errors.
  /// It must not throw.
  std::function<void(std::string_view)> on_validation_message = {};
};

class Context;

/// An open device with one compute queue. Copies share it, and buffers and kernels keep it open.
/// It serves one thread at a time.
class Device {
 public:
  explicit Device(DeviceOptions options = {});

  const DeviceInfo& info() const;
  const DeviceOptions& options() const;

  /// For the runtime's own use.
  const std::shared_ptr<Context>& context() const { return context_; }

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace kernels::vulkan
