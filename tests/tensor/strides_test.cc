// Elementwise operations on views of many short axes, in any order, with gaps, reversed or
// repeated.
#include <gtest/gtest.h>

#include <numeric>

#include "benchmarks/api/random.h"
#include "benchmarks/api/tensor.h"
#include "kernels/tensor/tensor.h"
#include "tests/support/cases.h"

namespace kernels {
namespace {

using bench::Random;
using bench::Tensor;

Shape draw_shape(Random& random) {
  for (;;) {
    Shape shape;
    for (int64_t rank = random.between(2, 6); shape.rank() < rank;)
      shape.push_back(random.chance(0.6) ? random.between(1, 9) : random.size(7, 3000));
    const double elements = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
    if (elements > 400 && elements < 6e4) return shape;
  }
}

/// A view whose last element in memory lies against a guard page.
struct Operand {
  Operand(Random& random, const Shape& shape, DType dtype)
      : strides(draw_strides(random, shape)),
        memory({"", dtype, {reach(shape, 1) + reach(shape, -1) + 1}},
               bench::Placement::against_guard_page),
        origin(reach(shape, -1)),
        view(memory.data<std::byte>() + origin * size_of(dtype), dtype, shape, strides) {
    memory.fill_uniform(random);
  }

  static Shape draw_strides(Random& random, const Shape& shape) {
    std::vector<int> order(shape.rank());
    std::iota(order.rbegin(), order.rend(), 0);
    for (int64_t swaps = random.pick({0, 1, 1, 4}); swaps > 0; --swaps)
      std::swap(order[random.between(0, shape.rank() - 1)],
                order[random.between(0, shape.rank() - 1)]);
    Shape result = shape;
    int64_t stride = 1;
    for (const int axis : order) {
      if (random.chance(0.07)) stride += random.between(1, 3);
      result[axis] = random.chance(0.12) ? 0 : random.chance(0.05) ? -stride : stride;
      if (result[axis] != 0) stride *= shape[axis];
    }
    return result;
  }

  /// How far the view goes from its first element, upwards or downwards.
  int64_t reach(const Shape& shape, int direction) const {
    int64_t total = 0;
    for (int axis = 0; axis < shape.rank(); ++axis)
      total += (shape[axis] - 1) * std::max<int64_t>(0, direction * strides[axis]);
    return total;
  }

  template <class T>
  T at(int64_t index) const {
    int64_t offset = origin;
    for (int axis = view.shape.rank(); axis-- > 0; index /= view.shape[axis])
      offset += index % view.shape[axis] * strides[axis];
    return memory.data<T>()[offset];
  }

  Shape strides;
  Tensor memory;
  int64_t origin;
  ConstView view;
};

template <class T>
void check_random_views(int count) {
  constexpr DType kType = dtype_of<T>();
  Random random(sizeof(T));
  for (int round = 0; round < count; ++round) {
    const Shape shape = draw_shape(random);
    const Operand x(random, shape, kType);
    const Operand y(random, shape, kType);
    std::vector<T> copied(shape.elements());
    std::vector<T> differences(copied.size());
    for (int64_t index = 0; index < shape.elements(); ++index) {
      copied[index] = x.at<T>(index);
      differences[index] = T(Compute<T>(copied[index]) - Compute<T>(y.at<T>(index)));
    }
    Tensor result({"", kType, shape}, bench::Placement::against_guard_page);
    const View out(result.data<T>(), shape);
    const auto holds = [&](const std::vector<T>& expected) {
      const bool same = std::equal(expected.begin(), expected.end(), result.data<T>(),
                                   [](Compute<T> left, Compute<T> right) { return left == right; });
      return same && result.guards_intact();
    };
    for (const Execution& execution : bench::test::every_execution()) {
      SCOPED_TRACE(testing::Message() << shape << " by " << x.strides << " and " << y.strides
                                      << " on " << name_of(execution.isa));
      std::vector<T> exponentials(copied.size());
      apply({Unary::exp}, {copied.data(), shape}, {exponentials.data(), shape}, execution);
      result.poison();
      apply({Unary::exp}, x.view, out, execution);
      ASSERT_TRUE(holds(exponentials));
      apply(Binary::subtract, x.view, y.view, out, execution);
      ASSERT_TRUE(holds(differences));
      copy(x.view, out, execution);
      ASSERT_TRUE(holds(copied));
      apply(Binary::subtract, out, y.view, out, execution);
      ASSERT_TRUE(holds(differences));
    }
  }
}

TEST(TensorStrides, AnyViewGivesWhatItsCopyGives) {
  check_random_views<float>(500);
  check_random_views<double>(200);
  check_random_views<BFloat16>(200);
}

}  // namespace
}  // namespace kernels
