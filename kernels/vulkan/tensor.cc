#include "kernels/vulkan/tensor.h"

#include <numeric>

#include "kernels/tensor/layout.h"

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
enum class Writes { partials, sum, log_sum, scales };

/// A thread adds up at most this many terms, which keeps long sums accurate.
constexpr int64_t kMostTerms = 256;

using LoopTable = std::vector<std::array<uint32_t, 4>>;

void add_loop(LoopTable& table, const Loops::Loop& loop) {
  table.push_back({Word(loop.size).bits, Word(loop.strides[0]).bits, Word(loop.strides[1]).bits,
                   Word(loop.out_stride).bits});
}

View dense(DType dtype, const Shape& shape) { return {nullptr, dtype, shape}; }

Operand add_argument(Plan& plan, const char* name, const ConstView& view) {
  int64_t extent = 1;
  for (int axis = 0; axis < view.shape.rank(); ++axis)
    extent += (view.shape[axis] - 1) * view.strides[axis];
  require_32_bits(static_cast<double>(extent), name);
  return plan.argument(name, extent * size_of(view.dtype));
}

/// `describe(plan, device)` adds the arguments and launches.
Recipe recipe(const std::string& op, std::initializer_list<ConstView> inputs,
              const std::function<void(Plan&, const DeviceInfo&)>& describe) {
  for (const ConstView& view : inputs) {
    require(view.dtype == DType::f32 || size_of(view.dtype) == 2, "vulkan ", op, ": dtype is ",
            name_of(view.dtype));
    require(view.shape.elements() > 0, "vulkan ", op, ": shape ", view.shape, " is empty");
    require(std::ranges::all_of(view.strides, [](int64_t stride) { return stride >= 0; }),
            "vulkan ", op, ": strides ", view.strides, " are negative");
  }
  const auto plan_for = [=](const DeviceInfo& device, const Tuning& tuning) {
    const int workgroup =
        tuning.workgroup > 0 ? tuning.workgroup : std::min(256, device.max_workgroup);
    require(std::has_single_bit<unsigned>(workgroup), "vulkan ", op, ": workgroup ", workgroup,
            " is not a power of two");
    Plan plan{.tuning = {.workgroup = workgroup}};
    describe(plan, device);
    return plan;
  };
  return {"tensor/" + op,
          inputs.begin()->shape.elements(),
          plan_for,
          {{.workgroup = 64}, {.workgroup = 128}, {.workgroup = 256}, {.workgroup = 512}}};
}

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
  return recipe(op, {x, y.value_or(x)}, [=](Plan& plan, const DeviceInfo& /*device*/) {
    const Operand first = add_argument(plan, "x", x);
    const Operand second = y ? add_argument(plan, "y", *y) : first;
    add_map(plan, code, alpha, x, y ? &*y : nullptr, shape,
            {first, second, add_argument(plan, "out", dense(x.dtype, shape))});
  });
}

/// The merged loops over x's axes of a size above 1 in `shape`, in the order of its memory, with
/// x's strides and those of a row-major array of that shape. Returns how many it added.
int add_loops(LoopTable& table, const ConstView& x, const Shape& shape) {
  std::vector<int64_t> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(),
                           [&](int64_t axis) { return x.strides[static_cast<int>(axis)]; });
  const Shape order(axes);
  const ConstView result = dense(x.dtype, shape).permuted(order);
  const Loops loops =
      tensor::classify("vulkan", ConstView(nullptr, x.dtype, shape, x.strides).permuted(order),
                       &result, dense(x.dtype, result.shape));
  const size_t before = table.size();
  for (const Loops::Loop& loop : std::span(loops.loops).first(loops.count)) {
    if (loop.size > 1) add_loop(table, loop);
  }
  return static_cast<int>(table.size() - before);
}

/// Reduces the axes that have size 1 in `kept`.
void add_reduction(Plan& plan, const DeviceInfo& device, const ConstView& x, const Shape& kept,
                   Writes writes, Operand from, Operand out) {
  Shape reduced = kept;
  for (int axis = 0; axis < kept.rank(); ++axis) reduced[axis] = x.shape[axis] / kept[axis];
  LoopTable table;
  const int line_loops = add_loops(table, x, kept);
  const int place_loops = add_loops(table, x, reduced);
  bool contiguous =
      line_loops == 0 || (place_loops > 0 && table.back()[1] < table[line_loops - 1][1]);
  table.emplace_back();  // never empty
  const Operand loops = plan.table(std::as_bytes(std::span(table)));

  const int workgroup = plan.tuning.workgroup;
  const int64_t lines = kept.elements();
  const auto power_of_two = [&](int64_t count) {
    return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(count, workgroup)));
  };
  for (int64_t length = reduced.elements(), pass = 0;; ++pass, contiguous = false) {
    // Side by side, 32 lines make a whole memory transaction; each thread gets a few terms at
    // least.
    const int along =
        std::min(power_of_two(ceil_div(length, 4)),
                 contiguous ? workgroup : workgroup / power_of_two(std::min<int64_t>(lines, 32)));
    const int64_t line_groups = ceil_div(lines, workgroup / along);
    const int64_t terms = std::clamp<int64_t>(
        ceil_div(length * line_groups, along * groups_to_fill(device)), 16, kMostTerms);
    const int64_t splits = ceil_div(length, terms * along);
    const Operand to = splits == 1 ? out : plan.scratch(splits * lines * 8);
    plan.launches.push_back({.shader = "tensor_reduce",
                             .groups = line_groups * splits,
                             .workgroup = workgroup,
                             .constants = {x.dtype, writes != Writes::sum, pass > 0,
                                           splits == 1 ? writes : Writes::partials, along,
                                           contiguous, line_loops, place_loops},
                             .operands = {from, to, loops},
                             .parameters = {lines, length, terms * along},
                             .shared_bytes = 8 * workgroup,
                             .loop_iterations = terms * (place_loops + 2) + 32});
    if (splits == 1) return;
    from = to;
    length = splits;
  }
}

Recipe reduction(const std::string& op, const ConstView& x, const Shape& axes, Writes writes) {
  Shape kept = x.shape;
  for (const int64_t axis : axes) tensor::require_axis(op, x.shape, axis);
  for (int axis = 0; axis < kept.rank(); ++axis)
    kept[axis] = axes.rank() == 0 || std::ranges::count(axes, axis) > 0 ? 1 : kept[axis];
  return recipe(op, {x}, [=](Plan& plan, const DeviceInfo& device) {
    const Operand input = add_argument(plan, "x", x);
    const Operand out =
        add_argument(plan, "out", dense(x.dtype, writes == Writes::scales ? x.shape : kept));
    if (writes != Writes::scales) return add_reduction(plan, device, x, kept, writes, input, out);
    const Operand scales = plan.scratch(kept.elements() * 8);
    const ConstView of_lines = dense(x.dtype, kept);
    add_reduction(plan, device, x, kept, writes, input, scales);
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

Recipe sum(const ConstView& x, const Shape& axes) { return reduction("sum", x, axes, Writes::sum); }

Recipe logsumexp(const ConstView& x, int axis) {
  return reduction("logsumexp", x, {axis}, Writes::log_sum);
}

Recipe softmax(const ConstView& x, int axis) {
  return reduction("softmax", x, {axis}, Writes::scales);
}

}  // namespace kernels::vulkan
