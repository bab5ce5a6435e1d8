#include "kernels/vulkan/instance.h"

#include <algorithm>
#include <mutex>

namespace kernels::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

const char* reason_for(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return "out of host memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return "out of device memory";
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      return "no Vulkan driver is installed";
    case VK_ERROR_INITIALIZATION_FAILED:
      return "the driver failed to initialise";
    case VK_ERROR_LAYER_NOT_PRESENT:
      return "the validation layers are not installed";
    case VK_ERROR_TOO_MANY_OBJECTS:
      return "too many objects";
    default:
      return "Vulkan reports an error";
  }
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](auto& entry) { return entry.extensionName == name; });
}

VKAPI_ATTR VkBool32 VKAPI_CALL forward(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                       VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                       const VkDebugUtilsMessengerCallbackDataEXT* data,
                                       void* on_message) {
  (*static_cast<const Instance::OnMessage*>(on_message))(data->pMessage);
  return VK_FALSE;
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::discrete;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return DeviceKind::integrated;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? DeviceKind::software : DeviceKind::other;
}

/// Fills in what Vulkan 1.2 tells, and returns what the device lacks.
std::string describe_further(VkPhysicalDevice device, DeviceInfo& info) {
  auto newer = structure<VkPhysicalDeviceVulkan12Properties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  auto older = structure<VkPhysicalDeviceVulkan11Properties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &newer);
  auto properties = structure<VkPhysicalDeviceProperties2>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &older);
  vkGetPhysicalDeviceProperties2(device, &properties);
  info.driver = std::string(newer.driverName) + " " + newer.driverInfo;
  info.subgroup_size = static_cast<int>(older.subgroupSize);
  info.max_allocation = std::min<uint64_t>(older.maxMemoryAllocationSize, INT64_MAX);
  // Mesa's guard against endless loops counts all of a thread's loops together.
  if (newer.driverID == VK_DRIVER_ID_MESA_LLVMPIPE) info.loop_limit = 65535;

  auto addresses = structure<VkPhysicalDeviceVulkan12Features>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  auto storage = structure<VkPhysicalDeviceVulkan11Features>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &addresses);
  auto features =
      structure<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &storage);
  vkGetPhysicalDeviceFeatures2(device, &features);
  if (addresses.bufferDeviceAddress == VK_FALSE) return "no buffer device addresses";
  if (storage.storageBuffer16BitAccess == VK_FALSE) return "no 16-bit storage";
  const bool arithmetic =
      (older.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) != 0;
  return arithmetic && older.subgroupSize >= 4 ? "" : "no arithmetic on subgroups of 4 or more";
}

PhysicalDevice describe(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(handle, &properties);
  const VkPhysicalDeviceLimits& limits = properties.limits;
  DeviceInfo info = {
      .name = properties.deviceName,
      .api_version = std::to_string(VK_API_VERSION_MAJOR(properties.apiVersion)) + "." +
                     std::to_string(VK_API_VERSION_MINOR(properties.apiVersion)) + "." +
                     std::to_string(VK_API_VERSION_PATCH(properties.apiVersion)),
      .vendor_id = properties.vendorID,
      .device_id = properties.deviceID,
      .kind = kind_of(properties.deviceType),
      .timestamp_period = limits.timestampPeriod,
      .max_workgroup = static_cast<int>(
          std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0])),
      .shared_bytes = static_cast<int>(limits.maxComputeSharedMemorySize),
      .max_groups = limits.maxComputeWorkGroupCount[0]};
  info.unusable = properties.apiVersion < VK_API_VERSION_1_2 ? "older than Vulkan 1.2"
                                                             : describe_further(handle, info);

  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    info.local_memory = std::max<int64_t>(info.local_memory, heap.size);
  }

  const auto families = enumerate<VkQueueFamilyProperties>([&](uint32_t* count, auto data) {
    vkGetPhysicalDeviceQueueFamilyProperties(handle, count, data);
  });
  const auto family = std::ranges::max_element(families, {}, [](const auto& candidate) {
    return std::pair((candidate.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0,
                     candidate.timestampValidBits > 0);
  });
  if (family == families.end() || (family->queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) {
    info.unusable = "no compute queue";
  } else {
    info.timestamp_bits = static_cast<int>(family->timestampValidBits);
  }

  const auto extensions = enumerate<VkExtensionProperties>([&](uint32_t* count, auto data) {
    check(vkEnumerateDeviceExtensionProperties(handle, nullptr, count, data), "listing extensions");
  });
  return {handle, info, static_cast<uint32_t>(family - families.begin()),
          has_extension(extensions, "VK_KHR_portability_subset")};
}

}  // namespace

void check(VkResult result, const char* doing) {
  if (result >= VK_SUCCESS) return;
  const std::string message =
      std::string(doing) + ": " + reason_for(result) + " (VkResult " + std::to_string(result) + ")";
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) {
    throw BeyondDevice(message);
  }
  throw Error(message);
}

Instance::Instance(const OnMessage* on_message) {
  // The entry points are the loader's own, which serve every instance, so they are loaded once.
  static const VkResult kLoaded = volkInitialize();
  if (kLoaded != VK_SUCCESS) throw Error("no Vulkan loader (libvulkan) is installed");
  if (volkGetInstanceVersion() < VK_API_VERSION_1_2) {
    throw Error("the Vulkan loader is older than 1.2");
  }

  auto application = structure<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "kernels";
  application.apiVersion = VK_API_VERSION_1_2;
  auto info = structure<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;

  std::vector<const char*> extensions;
  const auto offered = enumerate<VkExtensionProperties>([](uint32_t* count, auto data) {
    check(vkEnumerateInstanceExtensionProperties(nullptr, count, data), "listing extensions");
  });
  if (has_extension(offered, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }

  auto messages = structure<VkDebugUtilsMessengerCreateInfoEXT>(
      VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
  messages.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                             VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
  messages.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
  messages.pfnUserCallback = forward;
  messages.pUserData = const_cast<OnMessage*>(on_message);
  constexpr auto kHazards = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  auto validation =
      structure<VkValidationFeaturesEXT>(VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, &messages);
  validation.enabledValidationFeatureCount = 1;
  validation.pEnabledValidationFeatures = &kHazards;
  if (on_message != nullptr) {
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
    info.pNext = &validation;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  VkInstance raw = VK_NULL_HANDLE;
  check(vkCreateInstance(&info, nullptr, &raw), "starting Vulkan");
  static std::once_flag entry_points;
  std::call_once(entry_points, volkLoadInstance, raw);
  instance_ = {raw, [](VkInstance instance) { vkDestroyInstance(instance, nullptr); }};
  if (on_message == nullptr) return;
  // An extension's entry points exist only for an instance that has it.
  messenger_ = {raw,
                reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
                    vkGetInstanceProcAddr(raw, "vkCreateDebugUtilsMessengerEXT")),
                messages,
                reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
                    vkGetInstanceProcAddr(raw, "vkDestroyDebugUtilsMessengerEXT")),
                "listening to the validation layers"};
}

std::vector<PhysicalDevice> Instance::devices() const {
  const auto handles = enumerate<VkPhysicalDevice>([&](uint32_t* count, auto data) {
    check(vkEnumeratePhysicalDevices(instance_, count, data), "looking for a Vulkan device");
  });
  std::vector<PhysicalDevice> devices(handles.size());
  std::ranges::transform(handles, devices.begin(), describe);
  return devices;
}

}  // namespace kernels::vulkan
