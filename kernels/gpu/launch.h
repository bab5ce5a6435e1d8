// Launching a kernel. Host code in plain C++ may do so too, given the kernel's address.
#pragma once

#include <array>
#include <bit>
#include <type_traits>
#include <utility>

#include "kernels/gpu/runtime.h"

namespace kernels::gpu {

/// The lanes that shuffle among themselves. A wavefront of 64 is two such warps, so no kernel
/// depends on the hardware's width.
inline constexpr int kWarp = 32;

/// The widest access to memory, in bytes.
inline constexpr int kVectorBytes = 16;

inline bool is_aligned(const void* address, int64_t bytes = kVectorBytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

/// The least number of bits that can count this many things: ⌈log2 count⌉, and 0 for none.
constexpr int bits_for(int64_t count) {
  return count > 1 ? static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1))) : 0;
}

struct Grid {
  /// Along x. With none, nothing is launched.
  int64_t blocks;
  /// In a block, along x.
  int threads;
  /// Dynamic shared memory. More than 48 KiB is asked for as needed.
  int64_t shared_bytes = 0;
  /// At most 65,535 each.
  int64_t blocks_y = 1;
  int64_t blocks_z = 1;
};

/// A kernel and its arguments, without their types.
struct Call {
  const void* kernel;
  std::span<void*> arguments;
  /// With `invoke`, what it takes to make the call without a vendor's runtime.
  std::span<const size_t> sizes;
  void (*invoke)(const void* kernel, void** arguments);
};

/// Throws BeyondDevice for a grid that is too large.
void launch(const Call& call, const Grid& grid, Stream stream);

template <class... Parameters>
void invoke_erased(const void* kernel, void** arguments) {
  const auto typed = reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(kernel));
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    typed(*static_cast<Parameters*>(arguments[kIndex])...);
  }(std::index_sequence_for<Parameters...>());
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Grid& grid, Stream stream,
            std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> addresses = {static_cast<void*>(&arguments)...};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): of pointers too
  const std::array<size_t, sizeof...(Parameters)> sizes = {sizeof(Parameters)...};
  launch({reinterpret_cast<const void*>(kernel), addresses, sizes, invoke_erased<Parameters...>},
         grid, stream);
}

/// Division of 31-bit numbers by a constant, as a multiplication and a shift.
class Divisor {
 public:
  Divisor() = default;
  constexpr explicit Divisor(int64_t divisor) : value_(static_cast<uint32_t>(divisor)) {
    while ((int64_t{1} << shift_) < divisor) ++shift_;
    // The 33-bit ⌊2^(32 + shift) / divisor⌋ + 1, less its top bit.
    multiplier_ = static_cast<uint32_t>((((uint64_t{1} << shift_) - value_) << 32) / value_ + 1);
  }

  constexpr uint32_t value() const { return value_; }
  constexpr uint32_t quotient(uint32_t number) const {
    return (static_cast<uint32_t>(uint64_t{number} * multiplier_ >> 32) + number) >> shift_;
  }
  /// Returns the remainder, and leaves the quotient in `number`.
  constexpr uint32_t split(uint32_t& number) const {
    const uint32_t whole = number;
    number = quotient(whole);
    return whole - number * value_;
  }

 private:
  uint32_t value_ = 1;
  uint32_t multiplier_ = 1;
  uint32_t shift_ = 0;
};

}  // namespace kernels::gpu
