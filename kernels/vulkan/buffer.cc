#include "kernels/vulkan/buffer.h"

#include <cstring>

#include "kernels/core/error.h"
#include "kernels/core/integers.h"
#include "kernels/vulkan/context.h"

namespace kernels::vulkan {
namespace {

// Shaders read whole aligned quads, and a little ahead, so they may look this far past the end.
constexpr int64_t kPadding = 32;

}  // namespace

struct Buffer::State {
  std::shared_ptr<Context> context;
  Allocation allocation;
  int64_t bytes;

  void check_range(const char* call, int64_t offset, int64_t count) const {
    require(offset >= 0 && count >= 0 && count <= bytes - offset, "vulkan ", call, ": ", count,
            " bytes at offset ", offset, " are outside a buffer of ", bytes);
  }

  void copy(VkBuffer from, int64_t from_offset, VkBuffer to, int64_t to_offset,
            int64_t count) const {
    const VkBufferCopy region = {static_cast<VkDeviceSize>(from_offset),
                                 static_cast<VkDeviceSize>(to_offset),
                                 static_cast<VkDeviceSize>(count)};
    context->submit(
        [&](VkCommandBuffer commands) { vkCmdCopyBuffer(commands, from, to, 1, &region); });
  }
};

Buffer::Buffer(const Device& device, int64_t bytes) {
  require(bytes >= 0 && bytes < int64_t{1} << 62, "vulkan buffer: bytes is ", bytes);
  state_ = std::make_unique<State>(
      State{device.context(),
            device.context()->allocate(round_up(bytes, kAlignment) + kPadding, Residence::device),
            bytes});
}

Buffer::Buffer(Buffer&&) noexcept = default;
Buffer& Buffer::operator=(Buffer&&) noexcept = default;
Buffer::~Buffer() = default;

int64_t Buffer::bytes() const { return state_->bytes; }

Slice Buffer::slice(int64_t offset, int64_t bytes) const {
  state_->check_range("slice", offset, bytes);
  require(offset % kAlignment == 0, "vulkan slice: offset ", offset, " is not a multiple of ",
          kAlignment);
  return {state_->allocation.address + offset, bytes};
}

void Buffer::upload(std::span<const std::byte> from, int64_t offset) {
  state_->check_range("upload", offset, std::ssize(from));
  const Allocation& staging = state_->context->staging();
  for (int64_t done = 0; done < std::ssize(from); done += Context::kStagingBytes) {
    const int64_t count = std::min(Context::kStagingBytes, std::ssize(from) - done);
    std::memcpy(staging.mapped, &from[done], count);
    state_->copy(staging.buffer, 0, state_->allocation.buffer, offset + done, count);
  }
}

void Buffer::download(std::span<std::byte> to, int64_t offset) const {
  state_->check_range("download", offset, std::ssize(to));
  const Allocation& staging = state_->context->staging();
  for (int64_t done = 0; done < std::ssize(to); done += Context::kStagingBytes) {
    const int64_t count = std::min(Context::kStagingBytes, std::ssize(to) - done);
    state_->copy(state_->allocation.buffer, offset + done, staging.buffer, 0, count);
    std::memcpy(&to[done], staging.mapped, count);
  }
}

void Buffer::fill(uint8_t value) {
  state_->context->submit([&](VkCommandBuffer commands) {
    vkCmdFillBuffer(commands, state_->allocation.buffer, 0, VK_WHOLE_SIZE, value * 0x01010101U);
  });
}

void Buffer::repeat(int64_t period) {
  require(period > 0, "vulkan repeat: period is ", period);
  VkBuffer buffer = state_->allocation.buffer;
  for (int64_t filled = period; filled < bytes(); filled *= 2) {
    state_->copy(buffer, 0, buffer, filled, std::min(filled, bytes() - filled));
  }
}

}  // namespace kernels::vulkan
