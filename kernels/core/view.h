// Shapes, and non-owning strided views of a caller's arrays.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <span>
#include <type_traits>

#include "kernels/core/dtype.h"
#include "kernels/core/error.h"

namespace kernels {

inline constexpr int kMaxRank = 8;

/// Up to kMaxRank sizes, strides or axes, held without allocation. Prints as `10x1024x128`.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const int64_t> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }

  int rank() const { return rank_; }
  int64_t operator[](int axis) const { return sizes_[axis]; }
  int64_t& operator[](int axis) { return sizes_[axis]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }
  int64_t back() const { return sizes_[rank_ - 1]; }

  void push_back(int64_t size) {
    require(rank_ < kMaxRank, "a shape has at most ", kMaxRank, " axes");
    sizes_[rank_++] = size;
  }

  /// The product of the sizes: 1 at rank 0.
  int64_t elements() const {
    int64_t product = 1;
    for (const int64_t size : *this) product *= size;
    return product;
  }

  /// The strides, in elements, of a row-major array of this shape.
  Shape row_major_strides() const {
    Shape strides = *this;
    int64_t stride = 1;
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      strides[axis] = stride;
      stride *= sizes_[axis];
    }
    return strides;
  }

  /// Entry i of the result is entry `axes[i]` of this.
  Shape permuted(const Shape& axes) const {
    Shape result;
    unsigned seen = 0;
    for (const int64_t axis : axes) {
      if (axis < 0 || axis >= rank_) break;
      seen |= 1U << axis;
      result.push_back(sizes_[axis]);
    }
    require(axes.rank() == rank_ && seen == (1U << rank_) - 1, "perm must name each axis of shape ",
            *this, " once");
    return result;
  }

  friend bool operator==(const Shape&, const Shape&) = default;

  friend std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
    if (shape.rank_ == 0) return stream << "()";
    for (int axis = 0; axis < shape.rank_; ++axis) stream << (axis > 0 ? "x" : "") << shape[axis];
    return stream;
  }

 private:
  std::array<int64_t, kMaxRank> sizes_{};
  int rank_ = 0;
};

/// An array that the caller owns. `Void` is `void` or `const void`; strides count elements.
template <class Void>
struct BasicView {
  Void* data;
  DType dtype;
  Shape shape;
  Shape strides;

  BasicView(Void* first, DType type, const Shape& sizes, const Shape& steps)
      : data(first), dtype(type), shape(sizes), strides(steps) {
    require(sizes.rank() == steps.rank(), "view: shape ", sizes, " has ", steps.rank(), " strides");
  }

  /// A row-major array.
  BasicView(Void* first, DType type, const Shape& sizes)
      : BasicView(first, type, sizes, sizes.row_major_strides()) {}

  template <class T>
  BasicView(T* first, const Shape& sizes)
      : BasicView(first, dtype_of<std::remove_const_t<T>>(), sizes) {}

  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other)
      : data(other.data), dtype(other.dtype), shape(other.shape), strides(other.strides) {}

  /// The same elements with their axes reordered; nothing is copied.
  BasicView permuted(const Shape& axes) const {
    return {data, dtype, shape.permuted(axes), strides.permuted(axes)};
  }

  bool is_row_major() const {
    int64_t stride = 1;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] != 1 && strides[axis] != stride) return shape.elements() == 0;
      stride *= shape[axis];
    }
    return true;
  }
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

}  // namespace kernels
