// The checks that both kinds of attention make of their arguments.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/attention/attention.h"
#include "kernels/core/dtype.h"
#include "kernels/core/error.h"

namespace kernels::attention {

/// The type and the lengths that a plan's arrays must have.
class Arrays {
 public:
  /// Refuses sizes and types that no plan takes.
  Arrays(const char* operation, DType dtype, int64_t batch, int64_t heads, int64_t kv_heads,
         int64_t queries, int64_t keys, int64_t head_size)
      : operation_(operation), dtype_(dtype) {
    require(is_floating(dtype) && dtype != DType::f64, operation, ": dtype is ", name_of(dtype),
            "; it must be f32, f16 or bf16");
    require(std::min({batch, queries, keys}) >= 0, operation, ": batch is ", batch, ", with ",
            queries, " queries and ", keys, " keys; none may be negative");
    require(head_size >= 1, operation, ": head_size is ", head_size, "; it must be 1 or more");
    require(heads >= 1 && kv_heads >= 1 && heads % kv_heads == 0, operation, ": heads (", heads,
            ") must be a positive multiple of kv_heads (", kv_heads, ")");
    // Far beyond any memory, and low enough that no offset in bytes overflows.
    require(
        (batch + 1.0) * heads * (std::max({queries, keys, head_size}) + 1.0) * head_size < 0x1p56,
        operation, ": the tensors are too large");
    const int64_t q = batch * heads * queries * head_size;
    const int64_t kv = batch * kv_heads * keys * head_size;
    sizes_ = {q, kv, kv, q};
  }

  bool is_empty() const { return sizes_[0] == 0; }

  /// The sizes are those of q, k, v and the output.
  void check(DType dtype, const std::array<int64_t, 4>& sizes) const {
    require(dtype == dtype_, operation_, ": the arrays are ", name_of(dtype),
            ", but the plan is for ", name_of(dtype_));
    constexpr std::array kNames = {"q", "k", "v", "out"};
    for (size_t index = 0; index < sizes.size(); ++index) {
      require(sizes[index] == sizes_[index], operation_, ": ", kNames[index], " has ", sizes[index],
              " elements, but needs ", sizes_[index]);
    }
  }

 private:
  const char* operation_;
  DType dtype_;
  std::array<int64_t, 4> sizes_;
};

/// Of the logits.
inline double scale_of(const AttentionSpec& spec) {
  const double scale = spec.scale ? *spec.scale : 1 / std::sqrt(spec.head_size);
  require(scale > 0 && scale < 1e38, "attention: scale is ", scale,
          "; it must be positive and finite");
  return scale;
}

}  // namespace kernels::attention
