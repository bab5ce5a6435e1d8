#include "kernels/vulkan/tensor_plan.h"

#include <numeric>

namespace kernels::vulkan {

using tensor::Loops;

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

Recipe tensor_recipe(const std::string& op, std::initializer_list<ConstView> inputs,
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

int add_loops(LoopTable& table, const ConstView& x, const Shape& shape, const Shape& out_strides) {
  std::vector<int64_t> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(),
                           [&](int64_t axis) { return x.strides[static_cast<int>(axis)]; });
  const Shape order(axes);
  const ConstView result = ConstView(nullptr, x.dtype, shape, out_strides).permuted(order);
  const Loops loops =
      tensor::classify("vulkan", ConstView(nullptr, x.dtype, shape, x.strides).permuted(order),
                       &result, dense(x.dtype, result.shape));
  const size_t before = table.size();
  for (const Loops::Loop& loop : std::span(loops.loops).first(loops.count)) {
    if (loop.size > 1) add_loop(table, loop);
  }
  return static_cast<int>(table.size() - before);
}

int threads_along(int64_t lines, int64_t runs, bool contiguous, int workgroup) {
  const auto power_of_two = [&](int64_t count) {
    return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(count, workgroup)));
  };
  // Side by side, 32 lines make a whole memory transaction.
  return std::min(power_of_two(runs),
                  contiguous ? workgroup : workgroup / power_of_two(std::min<int64_t>(lines, 32)));
}

}  // namespace kernels::vulkan
