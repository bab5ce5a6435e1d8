// The Vulkan instance, and what its devices say of themselves. Internal.
#pragma once

#include "kernels/vulkan/device.h"
#include "kernels/vulkan/handle.h"

namespace kernels::vulkan {

struct PhysicalDevice {
  VkPhysicalDevice handle;
  DeviceInfo info;
  uint32_t queue_family;
  /// Whether it is a layer over another API, such as MoltenVK.
  bool portability_subset;
};

class Instance {
 public:
  using OnMessage = std::function<void(std::string_view)>;

  /// With `on_message`, which must outlive it, the validation layers are on.
  explicit Instance(const OnMessage* on_message = nullptr);

  std::vector<PhysicalDevice> devices() const;

 private:
  Handle<VkInstance> instance_;
  Handle<VkDebugUtilsMessengerEXT> messenger_;
};

}  // namespace kernels::vulkan
