#include "kernels/vulkan/context.h"

#include <algorithm>
#include <array>

namespace kernels::vulkan {
namespace {

constexpr VkPipelineStageFlags kAllWork =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;

PhysicalDevice choose(const Instance& instance, std::string_view selector) {
  const std::vector<PhysicalDevice> devices = instance.devices();
  std::vector<DeviceInfo> infos(devices.size());
  std::ranges::transform(devices, infos.begin(), &PhysicalDevice::info);
  return devices[choose_device(infos, selector)];
}

Handle<VkDevice> open(const PhysicalDevice& physical) {
  constexpr float kPriority = 1;
  auto queue = structure<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue.queueFamilyIndex = physical.queue_family;
  queue.queueCount = 1;
  queue.pQueuePriorities = &kPriority;

  auto addresses = structure<VkPhysicalDeviceVulkan12Features>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  addresses.bufferDeviceAddress = VK_TRUE;
  auto storage = structure<VkPhysicalDeviceVulkan11Features>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &addresses);
  storage.storageBuffer16BitAccess = VK_TRUE;

  constexpr const char* kSubset = "VK_KHR_portability_subset";
  auto info = structure<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &storage);
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  info.enabledExtensionCount = physical.portability_subset ? 1 : 0;
  info.ppEnabledExtensionNames = &kSubset;
  VkDevice raw = VK_NULL_HANDLE;
  check(vkCreateDevice(physical.handle, &info, nullptr, &raw), "opening the device");
  return {raw, [](VkDevice device) { vkDestroyDevice(device, nullptr); }};
}

}  // namespace

uint32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed,
                            Residence residence) {
  constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  const bool local = residence == Residence::device;
  const VkMemoryPropertyFlags needed =
      local ? VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}
            : kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  for (const bool ideal_only : {true, false}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const VkMemoryPropertyFlags flags = memory.memoryTypes[type].propertyFlags;
      const bool ideal =
          local ? (flags & kVisible) == 0 : (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0;
      if ((allowed >> type & 1) != 0 && (flags & needed) == needed && (ideal || !ideal_only)) {
        return type;
      }
    }
  }
  throw Error(local ? "the device has no local memory" : "the device has no memory for staging");
}

void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages) {
  auto memory = structure<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
  memory.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
  memory.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

Context::Context(DeviceOptions options)
    : options_(std::move(options)),
      instance_(options_.on_validation_message ? &options_.on_validation_message : nullptr),
      physical_(choose(instance_, options_.selector)),
      device_(open(physical_)) {
  VkDevice device = device_;
  vkGetDeviceQueue(device, physical_.queue_family, 0, &queue_);

  auto pool = structure<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  pool.queueFamilyIndex = physical_.queue_family;
  command_pool_ = {device, vkCreateCommandPool, pool, vkDestroyCommandPool,
                   "making a command pool"};
  auto buffer =
      structure<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  buffer.commandPool = command_pool_;
  buffer.commandBufferCount = 1;
  check(vkAllocateCommandBuffers(device, &buffer, &commands_), "making a command buffer");

  auto queries = structure<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
  queries.queryType = VK_QUERY_TYPE_TIMESTAMP;
  queries.queryCount = 2;
  timestamps_ = {device, vkCreateQueryPool, queries, vkDestroyQueryPool, "making a query pool"};

  const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kPushBytes};
  auto layout =
      structure<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  layout.pushConstantRangeCount = 1;
  layout.pPushConstantRanges = &range;
  layout_ = {device, vkCreatePipelineLayout, layout, vkDestroyPipelineLayout, "making a layout"};
}

Allocation Context::allocate(int64_t bytes, Residence residence) const {
  const std::string doing = "allocating " + std::to_string(bytes) + " bytes";
  if (bytes > info().max_allocation) {
    throw BeyondDevice(doing + ": out of device memory; it allows at most " +
                       std::to_string(info().max_allocation) + " at once");
  }
  VkDevice device = device_;
  const bool local = residence == Residence::device;
  Allocation allocation;
  auto buffer = structure<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  buffer.size = bytes;
  buffer.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (local) {
    buffer.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }
  allocation.buffer = {device, vkCreateBuffer, buffer, vkDestroyBuffer, doing.c_str()};

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, allocation.buffer, &needs);
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(physical_.handle, &types);
  auto flags = structure<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  auto memory = structure<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                                local ? &flags : nullptr);
  memory.allocationSize = needs.size;
  memory.memoryTypeIndex = choose_memory_type(types, needs.memoryTypeBits, residence);
  if (needs.size > types.memoryHeaps[types.memoryTypes[memory.memoryTypeIndex].heapIndex].size) {
    check(VK_ERROR_OUT_OF_DEVICE_MEMORY, doing.c_str());
  }
  allocation.memory = {device, vkAllocateMemory, memory, vkFreeMemory, doing.c_str()};
  check(vkBindBufferMemory(device, allocation.buffer, allocation.memory, 0), doing.c_str());

  if (local) {
    auto query = structure<VkBufferDeviceAddressInfo>(VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO);
    query.buffer = allocation.buffer;
    allocation.address = vkGetBufferDeviceAddress(device, &query);
  } else {
    check(vkMapMemory(device, allocation.memory, 0, VK_WHOLE_SIZE, 0, &allocation.mapped),
          doing.c_str());
  }
  return allocation;
}

const Allocation& Context::staging() {
  if (staging_.mapped == nullptr) staging_ = allocate(kStagingBytes, Residence::staging);
  return staging_;
}

VkPipeline Context::pipeline(const std::string& shader, const std::vector<uint32_t>& constants) {
  Handle<VkPipeline>& pipeline = pipelines_[{shader, constants}];
  if (pipeline != VK_NULL_HANDLE) return pipeline;
  VkDevice device = device_;
  const std::string doing = "compiling the shader " + shader;
  const std::vector<uint32_t> code = shader_code(shader, options_.shader_dir);
  auto source = structure<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  source.codeSize = code.size() * sizeof(uint32_t);
  source.pCode = code.data();
  const Handle<VkShaderModule> module(device, vkCreateShaderModule, source, vkDestroyShaderModule,
                                      doing.c_str());

  std::vector<VkSpecializationMapEntry> entries(constants.size());
  for (uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, 4 * id, 4};
  const VkSpecializationInfo specialization = {
      static_cast<uint32_t>(entries.size()), entries.data(), 4 * entries.size(), constants.data()};
  auto info =
      structure<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  info.stage = structure<VkPipelineShaderStageCreateInfo>(
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO);
  info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  info.stage.module = module;
  info.stage.pName = "main";
  info.stage.pSpecializationInfo = &specialization;
  info.layout = layout_;
  VkPipeline raw = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &raw), doing.c_str());
  pipeline = {raw, [device](VkPipeline made) { vkDestroyPipeline(device, made, nullptr); }};
  return pipeline;
}

void Context::submit(const Record& record) {
  check(vkResetCommandPool(device_, command_pool_, 0), "resetting commands");
  auto begin = structure<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  begin.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
  check(vkBeginCommandBuffer(commands_, &begin), "recording commands");
  barrier(commands_, kAllWork);
  record(commands_);
  barrier(commands_, kAllWork | VK_PIPELINE_STAGE_HOST_BIT);
  check(vkEndCommandBuffer(commands_), "recording commands");

  auto info = structure<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.commandBufferCount = 1;
  info.pCommandBuffers = &commands_;
  check(vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "submitting work");
  check(vkQueueWaitIdle(queue_), "waiting for the device");
}

double Context::submit_timed(const Record& record) {
  // Throws if there are no timestamps, which it would be invalid even to ask for.
  nanoseconds_between(0, 0, info());
  submit([&](VkCommandBuffer commands) {
    vkCmdResetQueryPool(commands, timestamps_, 0, 2);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_, 0);
    record(commands);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_, 1);
  });
  std::array<uint64_t, 2> ticks{};
  check(vkGetQueryPoolResults(device_, timestamps_, 0, 2, sizeof(ticks), ticks.data(),
                              sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "reading timestamps");
  return 1e-9 * nanoseconds_between(ticks[0], ticks[1], info());
}

}  // namespace kernels::vulkan
