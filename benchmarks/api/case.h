// A case and its tensors, as workloads, the harness and back ends all see them.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/core/activation.h"
#include "kernels/core/dtype.h"
#include "kernels/core/view.h"

namespace bench {

using kernels::Activation;
using kernels::BFloat16;
using kernels::DType;
using kernels::Float16;
using kernels::Shape;

inline constexpr std::array<std::string_view, 4> kActivationNames = {"none", "relu", "gelu",
                                                                     "silu"};

/// An operation with a valid value for every key, defaults included. Each family's header under
/// workloads/ turns this into a typed struct, so that key strings go no further.
struct Case {
  std::string op;
  /// Key and canonical text, in declared order.
  std::vector<std::pair<std::string, std::string>> values;

  bool has(std::string_view key) const { return find(key) != values.end(); }

  const std::string& text(std::string_view key) const {
    const auto found = find(key);
    if (found == values.end()) throw std::logic_error(op + " has no key " + std::string(key));
    return found->second;
  }

  int64_t integer(std::string_view key) const { return number<int64_t>(key); }
  uint64_t bits(std::string_view key) const { return number<uint64_t>(key); }
  double real(std::string_view key) const { return number<double>(key); }
  bool flag(std::string_view key) const { return text(key) == "1"; }

  /// The numbers of a shape (`10x1024`) or an axis list (`0_2_1`); none for a word such as `all`.
  Shape list(std::string_view key) const {
    const std::string& value = text(key);
    const char* const end = value.data() + value.size();
    Shape numbers;
    for (const char* next = value.data(); next < end;) {
      int64_t entry = 0;
      const auto [stop, error] = std::from_chars(next, end, entry);
      if (error != std::errc()) break;
      numbers.push_back(entry);
      next = stop + 1;
    }
    return numbers;
  }

  /// The enumerator at the position that the key's value has in `names`.
  template <class Enum, size_t kCount>
  Enum choice(std::string_view key, const std::array<std::string_view, kCount>& names) const {
    return static_cast<Enum>(std::find(names.begin(), names.end(), text(key)) - names.begin());
  }

  /// `dtype:tf32` is f32 tensors, of which a product may take only the first 11 bits.
  bool allows_tf32() const { return text("dtype") == "tf32"; }
  DType dtype() const {
    return allows_tf32() ? DType::f32 : choice<DType>("dtype", kernels::kDTypeNames);
  }
  Activation activation() const { return choice<Activation>("act", kActivationNames); }

 private:
  decltype(values)::const_iterator find(std::string_view key) const {
    return std::find_if(values.begin(), values.end(),
                        [&](const auto& entry) { return entry.first == key; });
  }

  template <class Number>
  Number number(std::string_view key) const {
    const std::string& value = text(key);
    Number result{};
    std::from_chars(value.data(), value.data() + value.size(), result);
    return result;
  }
};

/// A row-major array that a case reads or writes.
struct TensorSpec {
  std::string name;
  DType dtype = DType::f32;
  Shape shape;
  /// Whether `prepare` may read and pack it.
  bool constant = false;

  int64_t bytes() const { return shape.elements() * size_of(dtype); }
};

/// A case with the tensors that its workload derives from it.
struct Problem : Case {
  std::vector<TensorSpec> inputs;
  TensorSpec output;
};

/// Where one call finds a problem's tensors in host memory. Under `--cold` they move between
/// calls, and in tests they are aligned to their element size only.
struct Buffers {
  const void* const* inputs;
  void* output;

  template <class T = void>
  const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }

  template <class T = void>
  T* out() const {
    return static_cast<T*>(output);
  }
};

}  // namespace bench
