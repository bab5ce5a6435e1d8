// Memory on the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kernels/vulkan/device.h"

namespace kernels::vulkan {

/// Part of a Buffer, as a kernel takes it. It does not keep the buffer alive.
struct Slice {
  uint64_t address = 0;
  int64_t bytes = 0;
};

/// Device-local and uninitialised. The host reaches it by copying, through a staging buffer.
class Buffer {
 public:
  /// Slices start at multiples of this.
  static constexpr int64_t kAlignment = 16;

  /// Throws BeyondDevice if the device has no room.
  Buffer(const Device& device, int64_t bytes);
  Buffer(Buffer&&) noexcept;
  Buffer& operator=(Buffer&&) noexcept;
  ~Buffer();

  int64_t bytes() const;
  Slice slice(int64_t offset, int64_t bytes) const;
  operator Slice() const { return slice(0, bytes()); }

  /// Each returns once the copy is complete. `offset` counts bytes and needs no alignment.
  void upload(std::span<const std::byte> from, int64_t offset = 0);
  void download(std::span<std::byte> to, int64_t offset = 0) const;

  /// Sets every byte.
  void fill(uint8_t value);

  /// Repeats the first `period` bytes to the end of the buffer.
  void repeat(int64_t period);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernels::vulkan
