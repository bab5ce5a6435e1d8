#include "benchmarks/workloads/tensor_keys.h"

#include <format>

namespace bench {
namespace {

Shape identity(int rank) {
  Shape axes;
  while (axes.rank() < rank) axes.push_back(axes.rank());
  return axes;
}

Key perm_key(const std::string& name, const std::string& shape) {
  return Key::axes(name).otherwise("identity", [shape](const Case& c) {
    return list_text(identity(c.list(shape).rank()), '_');
  });
}

}  // namespace

std::string list_text(const Shape& list, char separator) {
  std::string text;
  for (const int64_t entry : list) text += std::to_string(entry) + separator;
  return text.substr(0, text.size() - 1);
}

std::vector<Key> tensor_keys(std::vector<Key> more, bool with_16_bits) {
  more.insert(more.begin(), {Key::shape("shape"), perm_key("perm", "shape")});
  more.push_back(with_16_bits ? Key::dtype({DType::f32, DType::f64, DType::f16, DType::bf16})
                              : Key::dtype({DType::f32, DType::f64}));
  return more;
}

std::vector<Key> second_operand_keys() {
  return {
      Key::shape("shape_b").otherwise(
          "x's view",
          [](const Case& c) { return list_text(c.list("shape").permuted(c.list("perm")), 'x'); }),
      perm_key("perm_b", "shape_b")};
}

Key axis_key() { return Key::size("axis", INT64_MIN); }

void require_axes(const TensorCase& c) {
  for (const int64_t axis : c.axes) {
    kernels::require(axis >= 0 && axis < c.x.shape.rank(), "axis ", axis,
                     " is out of range for shape ", c.x.shape);
    kernels::require(std::ranges::count(c.axes, axis) == 1, "axis ", axis, " of shape ", c.x.shape,
                     " is given twice");
  }
}

Shape draw_shape(Random& random, int least_rank) {
  const int rank = std::max(least_rank, random.pick({1, 2, 2, 2, 2, 3, 3, 3, 4}));
  const int64_t largest = std::array{1 << 26, 1 << 15, 1 << 11, 1 << 8}[rank - 1];
  Shape shape;
  while (shape.rank() < rank) shape.push_back(random.size(1, largest));
  return shape;
}

std::string draw_operand(Random& random, const Shape& view, std::string_view suffix) {
  Shape perm = identity(view.rank());
  if (random.chance(0.35)) {
    for (int axis = view.rank() - 1; axis > 0; --axis)
      std::swap(perm[axis], perm[static_cast<int>(random.between(0, axis))]);
  }
  Shape stored = view;
  for (int axis = 0; axis < view.rank(); ++axis) stored[static_cast<int>(perm[axis])] = view[axis];
  return std::format("shape{0}:{1}/perm{0}:{2}/", suffix, list_text(stored, 'x'),
                     list_text(perm, '_'));
}

std::string draw_dtype(Random& random, bool with_16_bits) {
  return std::string("dtype:") + (with_16_bits
                                      ? random.pick({"f32", "f32", "f32", "f64", "f16", "bf16"})
                                      : random.pick({"f32", "f32", "f64"}));
}

}  // namespace bench
