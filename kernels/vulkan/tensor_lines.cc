// The operations that give a line of results for each line of x.
#include "kernels/vulkan/tensor.h"
#include "kernels/vulkan/tensor_plan.h"

namespace kernels::vulkan {
namespace {

/// The places that a thread takes at a time, in all of these shaders.
constexpr int kEach = 8;

/// The arguments, and a table of the loops over lines and then the one along them.
struct Lines {
  Operand x, out, table;
  int64_t count, length;
  int loops;
  bool input_contiguous, output_contiguous;
  /// Whether the lines of both arrays are whole, aligned quads.
  bool whole;

  /// The output has `kept` elements of each line.
  Lines(Plan& plan, const ConstView& view, int axis, int64_t kept) : length(view.shape[axis]) {
    Shape shape = view.shape;
    shape[axis] = kept;
    const View output = dense(view.dtype, shape);
    x = add_argument(plan, "x", view);
    out = add_argument(plan, "out", output);
    shape[axis] = 1;
    count = shape.elements();
    LoopTable entries;
    loops = add_loops(entries, view, shape, output.strides);
    input_contiguous = loops == 0 || view.strides[axis] < entries.back()[1];
    output_contiguous = output.strides[axis] == 1;
    whole = view.strides[axis] == 1 && output_contiguous && length % 4 == 0 &&
            std::ranges::all_of(entries, [](const auto& loop) { return loop[1] % 4 == 0; });
    add_loop(entries, {length, 0, {view.strides[axis], output.strides[axis]}});
    table = plan.table(std::as_bytes(std::span(entries)));
  }
};

void add_cumsum(Plan& plan, const DeviceInfo& device, const Lines& lines, DType dtype) {
  // A thread adds up at most this many steps, which keeps long sums accurate.
  constexpr int64_t kMostSteps = 256;
  const int workgroup = plan.tuning.workgroup;
  const int along =
      threads_along(lines.count, ceil_div(lines.length, kEach), lines.input_contiguous, workgroup);
  const int64_t line_groups = ceil_div(lines.count, workgroup / along);
  // Splits read x twice, so they are for when the lines leave most of the device idle.
  const int64_t wanted = groups_to_fill(device) / line_groups;
  const int64_t steps = std::clamp<int64_t>(
      ceil_div(lines.length, kEach * along * (wanted > 4 ? wanted : 1)), 4, kMostSteps);
  const int64_t splits = ceil_div(lines.length, steps * kEach * along);
  const Operand totals = splits > 1 ? plan.scratch(4 * lines.count * splits) : lines.x;
  for (const bool writes_totals : {true, false}) {
    if (writes_totals && splits == 1) continue;
    plan.launches.push_back({.shader = "tensor_cumsum",
                             .groups = line_groups * (splits - (writes_totals ? 1 : 0)),
                             .workgroup = workgroup,
                             .constants = {dtype, writes_totals, along, lines.input_contiguous,
                                           lines.loops, lines.whole},
                             .operands = {lines.x, lines.out, totals, lines.table},
                             .parameters = {lines.count, lines.length, steps * kEach * along},
                             .shared_bytes = 8 * workgroup,
                             .loop_iterations = 64 * (steps + 1) + splits / along});
  }
}

/// Sorts runs as wide as a tile, then doubles their width with each launch.
void add_sort(Plan& plan, const Lines& lines, int64_t kept, bool descends) {
  const int workgroup = plan.tuning.workgroup;
  const int64_t tile = kEach * workgroup;
  const int64_t first_width = std::min<int64_t>(std::bit_ceil<uint64_t>(lines.length), tile);
  const auto runs_of = [&](int64_t width) { return lines.count * ceil_div(lines.length, width); };
  std::array<int64_t, 2> keys{};
  for (int64_t width = first_width, pass = 0; width < lines.length; width *= 2, ++pass)
    keys[pass % 2] = std::max(keys[pass % 2], runs_of(width) * std::min(width, kept));
  require_32_bits(static_cast<double>(std::ranges::max(keys)), "the number of keys");
  std::array scratch = {keys[0] > 0 ? plan.scratch(4 * keys[0]) : lines.x,
                        keys[1] > 0 ? plan.scratch(4 * keys[1]) : lines.x};

  for (int64_t width = first_width;; width *= 2, std::swap(scratch[0], scratch[1])) {
    const bool finishes = width >= lines.length;
    Launch launch = {.shader = "tensor_merge_runs",
                     .groups = runs_of(width) * ceil_div(std::min(width, kept), tile),
                     .workgroup = workgroup,
                     .constants = {descends, finishes, lines.loops},
                     .operands = {scratch[1], finishes ? lines.out : scratch[0], lines.table},
                     .parameters = {lines.count, lines.length, kept, width},
                     .shared_bytes = 4 * (tile + tile / 32 + 2)};
    if (width == first_width) {
      launch.shader = "tensor_sort";
      launch.groups = ceil_div(runs_of(width), tile / width);
      launch.constants.insert(launch.constants.end(),
                              {width, lines.input_contiguous, lines.output_contiguous});
      launch.operands[0] = lines.x;
    }
    plan.launches.push_back(launch);
    if (finishes) return;
  }
}

Recipe sorting(const std::string& op, const ConstView& x, int axis, int64_t kept, bool descends) {
  require(x.dtype == DType::f32, "vulkan ", op, ": dtype is ", name_of(x.dtype),
          "; it must be f32");
  return tensor_recipe(op, {x}, [=](Plan& plan, const DeviceInfo& /*device*/) {
    add_sort(plan, Lines(plan, x, axis, kept), kept, descends);
  });
}

}  // namespace

Recipe cumsum(const ConstView& x, int axis) {
  tensor::require_axis("vulkan cumsum", x.shape, axis);
  return tensor_recipe("cumsum", {x}, [=](Plan& plan, const DeviceInfo& device) {
    add_cumsum(plan, device, Lines(plan, x, axis, x.shape[axis]), x.dtype);
  });
}

Recipe sort(const ConstView& x, int axis) {
  tensor::require_axis("vulkan sort", x.shape, axis);
  return sorting("sort", x, axis, x.shape[axis], false);
}

Recipe topk(const ConstView& x, int axis, int64_t k) {
  tensor::require_axis("vulkan topk", x.shape, axis);
  require(k >= 1 && k <= x.shape[axis], "vulkan topk: k is ", k, "; it must be from 1 to ",
          x.shape[axis]);
  return sorting("topk", x, axis, k, true);
}

}  // namespace kernels::vulkan
