// Element types, and scalar conversions for the two 16-bit storage types.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace kernels {

enum class DType : int32_t { f32, f64, f16, bf16, i64, u8 };

inline constexpr std::array<std::string_view, 6> kDTypeNames = {"f32",  "f64", "f16",
                                                                "bf16", "i64", "u8"};

constexpr std::string_view name_of(DType dtype) { return kDTypeNames[static_cast<size_t>(dtype)]; }

constexpr int64_t size_of(DType dtype) {
  return std::array{4, 8, 2, 2, 8, 1}[static_cast<size_t>(dtype)];
}

/// IEEE binary16. A storage type: arithmetic is done in float. Rounds to nearest, ties to even.
struct Float16 {
  uint16_t bits;

  Float16() = default;
  constexpr explicit Float16(float value) {
    const uint32_t word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFFFFFFU;
    uint32_t half = 0;
    if (magnitude >= 0x47800000U) {  // 65536 or more, or NaN
      half = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    } else if (magnitude < 0x38800000U) {
      // Subnormal. Floats next to 0.5 are 2^-24 apart, as subnormals are, so the sum rounds for us.
      half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      half = (magnitude - (112U << 23) + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<uint16_t>(half | ((word >> 16) & 0x8000U));
  }

  constexpr operator float() const {
    const uint32_t magnitude = bits & 0x7FFFU;
    uint32_t word = (magnitude << 13) + (112U << 23);
    if (magnitude < 0x400U)
      word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    if (magnitude >= 0x7C00U) word |= 0x7F800000U;
    return std::bit_cast<float>(word | ((bits & 0x8000U) << 16));
  }
};

/// The upper half of a float. A storage type. Rounds to nearest, ties to even.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  constexpr explicit BFloat16(float value) {
    const uint32_t word = std::bit_cast<uint32_t>(value);
    const bool nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    bits = static_cast<uint16_t>((nan ? word | 0x400000U : word + 0x7FFFU + ((word >> 16) & 1U)) >>
                                 16);
  }

  constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, float>)
    return DType::f32;
  else if constexpr (std::is_same_v<T, double>)
    return DType::f64;
  else if constexpr (std::is_same_v<T, Float16>)
    return DType::f16;
  else if constexpr (std::is_same_v<T, BFloat16>)
    return DType::bf16;
  else if constexpr (std::is_same_v<T, int64_t>)
    return DType::i64;
  else {
    static_assert(std::is_same_v<T, uint8_t>, "not an element type");
    return DType::u8;
  }
}

constexpr bool is_floating(DType dtype) { return dtype != DType::i64 && dtype != DType::u8; }

/// The type that arithmetic on stored values of type T is done in.
template <class T>
using Compute = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Returns `visitor(T{})` for the floating type T that `dtype` names.
template <class Visitor>
decltype(auto) visit_floating(DType dtype, Visitor&& visitor) {
  if (dtype == DType::f64) return visitor(double{});
  if (dtype == DType::f16) return visitor(Float16{});
  if (dtype == DType::bf16) return visitor(BFloat16{});
  return visitor(float{});
}

/// Returns `visitor(T{})` for the type T that `dtype` names.
template <class Visitor>
decltype(auto) visit(DType dtype, Visitor&& visitor) {
  if (dtype == DType::i64) return visitor(int64_t{});
  if (dtype == DType::u8) return visitor(uint8_t{});
  return visit_floating(dtype, visitor);
}

}  // namespace kernels
