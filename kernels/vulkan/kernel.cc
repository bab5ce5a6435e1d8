#include "kernels/vulkan/kernel.h"

#include <array>

#include "kernels/core/error.h"
#include "kernels/vulkan/context.h"

namespace kernels::vulkan {

struct Kernel::State {
  Device device;
  Plan plan;
  std::vector<VkPipeline> pipelines = {};
  std::vector<Buffer> owned = {};
  /// One for each of the plan's arrays; those of the arguments change with each call.
  std::vector<uint64_t> addresses = {};
  size_t next_set = 0;

  void bind(const Arguments& arguments) {
    size_t used = 0;
    for (size_t index = 0; index < plan.arrays.size(); ++index) {
      const Plan::Array& array = plan.arrays[index];
      if (array.argument.empty()) continue;
      require(used < arguments.size(), "vulkan kernel: the argument ", array.argument,
              " is missing");
      const Slice& slice = arguments[used++];
      require(slice.bytes >= array.bytes, "vulkan kernel: ", array.argument, " has ", slice.bytes,
              " bytes, but needs ", array.bytes);
      require(slice.address % Buffer::kAlignment == 0, "vulkan kernel: ", array.argument,
              " is not aligned to ", Buffer::kAlignment, " bytes");
      addresses[index] = slice.address;
    }
    require(used == arguments.size(), "vulkan kernel: it takes ", used, " arguments, not ",
            arguments.size());
  }

  void record(VkCommandBuffer commands) const {
    for (size_t index = 0; index < plan.launches.size(); ++index) {
      const Launch& launch = plan.launches[index];
      std::array<uint32_t, kPushBytes / 4> words{};
      uint32_t* next = words.data();
      for (const Operand operand : launch.operands) {
        const uint64_t address = addresses[static_cast<size_t>(operand)];
        *next++ = static_cast<uint32_t>(address);
        *next++ = static_cast<uint32_t>(address >> 32);
      }
      for (const Word parameter : launch.parameters) *next++ = parameter.bits;

      barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
      vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines[index]);
      const int64_t most = device.info().max_groups;
      for (int64_t first = 0; first < launch.groups; first += most) {
        *next = static_cast<uint32_t>(first);
        vkCmdPushConstants(commands, device.context()->layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           kPushBytes, words.data());
        vkCmdDispatch(commands, std::min(most, launch.groups - first), 1, 1);
      }
    }
  }
};

Kernel::Kernel(const Device& device, const Recipe& recipe)
    : Kernel(
          device, recipe,
          device.options().policy.find({device.info().policy_name(), recipe.kernel, recipe.size})) {
}

Kernel::Kernel(const Device& device, const Recipe& recipe, const Tuning& tuning)
    : Kernel(device, recipe.plan(device.info(), tuning)) {}

Kernel::Kernel(const Device& device, Plan plan)
    : state_(std::make_unique<State>(State{device, std::move(plan)})) {
  check_limits(state_->plan, device.info());
  for (const Plan::Array& array : state_->plan.arrays) {
    state_->addresses.push_back(0);
    if (!array.argument.empty()) continue;
    Buffer& buffer = state_->owned.emplace_back(device, array.bytes);
    buffer.upload(array.contents);
    state_->addresses.back() = Slice(buffer).address;
  }
  for (const Launch& launch : state_->plan.launches) {
    require(8 * launch.operands.size() + 4 * launch.parameters.size() + 4 <= kPushBytes,
            "vulkan kernel: ", launch.shader, " has over ", kPushBytes, " bytes of push constants");
    std::vector<uint32_t> constants = {static_cast<uint32_t>(launch.workgroup)};
    for (const Word constant : launch.constants) constants.push_back(constant.bits);
    state_->pipelines.push_back(device.context()->pipeline(launch.shader, constants));
  }
}

Kernel::Kernel(Kernel&&) noexcept = default;
Kernel& Kernel::operator=(Kernel&&) noexcept = default;
Kernel::~Kernel() = default;

void Kernel::run(const Arguments& arguments) {
  state_->bind(arguments);
  state_->device.context()->submit([&](VkCommandBuffer commands) { state_->record(commands); });
}

double Kernel::time(std::span<const Arguments> sets, int64_t iterations) {
  require(!sets.empty(), "vulkan kernel: there are no arguments to time it on");
  // Bounds the size of a command buffer, and spreads the cost of the timestamps to nothing.
  constexpr int64_t kMostInOne = 512;
  double seconds = 0;
  for (; iterations > 0; iterations -= kMostInOne) {
    seconds += state_->device.context()->submit_timed([&](VkCommandBuffer commands) {
      for (int64_t i = 0; i < std::min(iterations, kMostInOne); ++i) {
        state_->bind(sets[state_->next_set++ % sets.size()]);
        state_->record(commands);
      }
    });
  }
  return seconds;
}

const Plan& Kernel::plan() const { return state_->plan; }

}  // namespace kernels::vulkan
