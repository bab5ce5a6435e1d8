#include "kernels/vulkan/tensor.h"

#include "kernels/vulkan/tensor_plan.h"

namespace kernels::vulkan {
namespace {

using tensor::Access;
using tensor::Loops;

// As the shaders number them.
constexpr int kFirstBinary = static_cast<int>(Unary::step) + 1;
constexpr int kCopy = kFirstBinary + static_cast<int>(Binary::gate) + 1;
constexpr int kNormalize = kCopy + 1;
static_assert(kFirstBinary == 17 && kCopy == 22,
              "shaders/include/tensor_functions.glsl lists the functions");
constexpr int kAbsent = 4;
constexpr int kTileSide = 32;
enum class Result { sum, log_sum, scales, place };

/// A thread adds up at most this many terms, which keeps long sums accurate.
constexpr int64_t kMostTerms = 256;

/// `operands` are x, y and the output; without y, it is ignored.
void add_map(Plan& plan, int code, double alpha, const ConstView& x, const ConstView* y,
             const Shape& shape, std::vector<Operand> operands) {
  Loops loops = tensor::classify("vulkan", x, y, dense(x.dtype, shape));

  if (code == kNormalize) loops.access[1] = Access::strided;
  bool whole = loops.columns().size % 4 == 0;
  LoopTable table;
  for (int loop = 0; loop < loops.count - 1; ++loop) {
    if (loop != loops.row_loop) add_loop(table, loops.loops[loop]);
    for (int input = 0; input < Loops::kMostInputs; ++input) {
      whole = whole && (loops.access[input] != Access::contiguous ||
                        loops.loops[loop].strides[input] % 4 == 0);
    }
  }
  add_loop(table, loops.rows());
  add_loop(table, loops.columns());

  const int64_t rows = loops.rows().size;
  const int64_t columns = loops.columns().size;
  // A narrow tile would leave most of its threads idle.
  for (Access& access : loops.access)
    access = access == Access::transposed && std::min(rows, columns) < 8 ? Access::strided : access;
  const bool tiled = std::ranges::count(loops.access, Access::transposed) > 0;
  const int64_t quads = loops.elements / columns * ceil_div(columns, 4);
  const int workgroup = plan.tuning.workgroup;
  operands.push_back(plan.table(std::as_bytes(std::span(table))));
  plan.launches.push_back(
      {.shader = "tensor_map",
       .groups = tiled ? loops.elements / (rows * columns) * ceil_div(rows, kTileSide) *
                             ceil_div(columns, kTileSide)
                       : ceil_div(quads, workgroup),
       .workgroup = workgroup,
       .constants = {x.dtype, code, loops.access[0],
                     y != nullptr ? static_cast<int>(loops.access[1]) : kAbsent, whole,
                     loops.count - 2},
       .operands = std::move(operands),
       .parameters = {quads, static_cast<float>(alpha)},
       .shared_bytes = 2 * kTileSide * (kTileSide + 1) * 4});
}

Recipe map(const std::string& op, int code, double alpha, const ConstView& x,
           const std::optional<ConstView>& y) {
  const Shape shape = y ? broadcast_shape(x.shape, y->shape) : x.shape;
  return tensor_recipe(op, {x, y.value_or(x)}, [=](Plan& plan, const DeviceInfo& /*device*/) {
    const Operand first = add_argument(plan, "x", x);
    const Operand second = y ? add_argument(plan, "y", *y) : first;
    add_map(plan, code, alpha, x, y ? &*y : nullptr, shape,
            {first, second, add_argument(plan, "out", dense(x.dtype, shape))});
  });
}

/// Reduces the axes that have size 1 in `kept`.
void add_reduction(Plan& plan, const DeviceInfo& device, const ConstView& x, const Shape& kept,
                   Result result, Operand from, Operand out) {
  Shape reduced = kept;
  for (int axis = 0; axis < kept.rank(); ++axis) reduced[axis] = x.shape[axis] / kept[axis];
  LoopTable table;
  const int line_loops = add_loops(table, x, kept, kept.row_major_strides());
  const int place_loops = add_loops(table, x, reduced, reduced.row_major_strides());
  bool contiguous =
      line_loops == 0 || (place_loops > 0 && table.back()[1] < table[line_loops - 1][1]);
  table.emplace_back();  // never empty
  const Operand loops = plan.table(std::as_bytes(std::span(table)));

  const int workgroup = plan.tuning.workgroup;
  const int64_t lines = kept.elements();
  for (int64_t length = reduced.elements(), pass = 0;; ++pass, contiguous = false) {
    // Each thread gets a few terms at least.
    const int along = threads_along(lines, ceil_div(length, 4), contiguous, workgroup);
    const int64_t line_groups = ceil_div(lines, workgroup / along);
    const int64_t terms = std::clamp<int64_t>(
        ceil_div(length * line_groups, along * groups_to_fill(device)), 16, kMostTerms);
    const int64_t splits = ceil_div(length, terms * along);
    const Operand to = splits == 1 ? out : plan.scratch(splits * lines * 8);
    plan.launches.push_back({.shader = "tensor_reduce",
                             .groups = line_groups * splits,
                             .workgroup = workgroup,
                             .constants = {x.dtype, result, pass > 0, splits > 1, along, contiguous,
                                           line_loops, place_loops},
                             .operands = {from, to, loops},
                             .parameters = {lines, length, terms * along},
                             .shared_bytes = 8 * workgroup,
                             .loop_iterations = terms * (place_loops + 2) + 32});
    if (splits == 1) return;
    from = to;
    length = splits;
  }
}

Recipe reduction(const std::string& op, const ConstView& x, const Shape& axes, Result result) {
  Shape kept = x.shape;
  for (const int64_t axis : axes) tensor::require_axis(op, x.shape, axis);
  for (int axis = 0; axis < kept.rank(); ++axis)
    kept[axis] = axes.rank() == 0 || std::ranges::count(axes, axis) > 0 ? 1 : kept[axis];
  return tensor_recipe(op, {x}, [=](Plan& plan, const DeviceInfo& device) {
    const Operand input = add_argument(plan, "x", x);
    const Operand out = add_argument(plan, "out",
                                     dense(result == Result::place ? DType::i64 : x.dtype,
                                           result == Result::scales ? x.shape : kept));
    if (result != Result::scales) return add_reduction(plan, device, x, kept, result, input, out);
    const Operand scales = plan.scratch(kept.elements() * 8);
    const ConstView of_lines = dense(x.dtype, kept);
    add_reduction(plan, device, x, kept, result, input, scales);
    add_map(plan, kNormalize, 0, x, &of_lines, x.shape, {input, scales, out});
  });
}

}  // namespace

Recipe apply(UnaryFunction function, const ConstView& x) {
  return map("unary", static_cast<int>(function.kind), function.alpha, x, {});
}

Recipe apply(Binary function, const ConstView& x, const ConstView& y) {
  return map("binary", kFirstBinary + static_cast<int>(function), 0, x, y);
}

Recipe copy(const ConstView& x) { return map("copy", kCopy, 0, x, {}); }

Recipe sum(const ConstView& x, const Shape& axes) { return reduction("sum", x, axes, Result::sum); }

Recipe argmax(const ConstView& x, int axis) {
  return reduction("argmax", x, {axis}, Result::place);
}

Recipe logsumexp(const ConstView& x, int axis) {
  return reduction("logsumexp", x, {axis}, Result::log_sum);
}

Recipe softmax(const ConstView& x, int axis) {
  return reduction("softmax", x, {axis}, Result::scales);
}

}  // namespace kernels::vulkan
