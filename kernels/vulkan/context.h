// All that belongs to an open device. Internal.
#pragma once

#include <map>

#include "kernels/vulkan/instance.h"

namespace kernels::vulkan {

/// The most that Vulkan guarantees.
inline constexpr uint32_t kPushBytes = 128;

enum class Residence { device, staging };

/// The best of the `allowed` memory types. For the device that is local memory, and of that a
/// type that the host can't see: on a discrete GPU the visible kind is small or across the bus.
uint32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed,
                            Residence residence);

struct Allocation {
  Handle<VkDeviceMemory> memory;
  Handle<VkBuffer> buffer;
  /// Set for the device.
  uint64_t address = 0;
  /// Set for staging.
  void* mapped = nullptr;
};

class Context {
 public:
  explicit Context(DeviceOptions options);

  const DeviceInfo& info() const { return physical_.info; }
  const DeviceOptions& options() const { return options_; }
  VkPipelineLayout layout() const { return layout_; }

  Allocation allocate(int64_t bytes, Residence residence) const;

  /// kStagingBytes of host memory that the device can copy from and to.
  const Allocation& staging();
  static constexpr int64_t kStagingBytes = 8 << 20;

  /// Compiled on first use. Constant i specializes `constant_id` i.
  VkPipeline pipeline(const std::string& shader, const std::vector<uint32_t>& constants);

  using Record = std::function<void(VkCommandBuffer)>;

  /// Runs the commands after all earlier ones, waits, and makes their writes visible to the host.
  void submit(const Record& record);

  /// The same, and returns the seconds between timestamps on either side.
  double submit_timed(const Record& record);

 private:
  DeviceOptions options_;
  Instance instance_;
  PhysicalDevice physical_;
  Handle<VkDevice> device_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Handle<VkCommandPool> command_pool_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  Handle<VkQueryPool> timestamps_;
  Handle<VkPipelineLayout> layout_;
  Allocation staging_;
  std::map<std::pair<std::string, std::vector<uint32_t>>, Handle<VkPipeline>> pipelines_;
};

/// Orders what follows after what came before, and makes the writes of the one visible to the
/// other.
void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages);

/// A shader's SPIR-V: from `<name>.spv` in `folder` if that exists, and otherwise the embedded one.
std::vector<uint32_t> shader_code(const std::string& name, const std::filesystem::path& folder);

}  // namespace kernels::vulkan
