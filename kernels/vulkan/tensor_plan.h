// What the plans of the tensor operations share.
#pragma once

#include "kernels/tensor/layout.h"
#include "kernels/vulkan/plan.h"

namespace kernels::vulkan {

/// As shaders/include/tensor_loops.glsl reads it.
using LoopTable = std::vector<std::array<uint32_t, 4>>;

void add_loop(LoopTable& table, const tensor::Loops::Loop& loop);

/// The merged loops over the axes of a size above 1 in `shape`, in the order of x's memory, with
/// x's strides and the output's. Returns how many it added.
int add_loops(LoopTable& table, const ConstView& x, const Shape& shape, const Shape& out_strides);

View dense(DType dtype, const Shape& shape);

Operand add_argument(Plan& plan, const char* name, const ConstView& view);

/// Checks the inputs. `describe(plan, device)` adds the arguments and launches.
Recipe tensor_recipe(const std::string& op, std::initializer_list<ConstView> inputs,
                     const std::function<void(Plan&, const DeviceInfo&)>& describe);

/// How many of a workgroup's threads share a line that has work for `runs` of them.
int threads_along(int64_t lines, int64_t runs, bool contiguous, int workgroup);

}  // namespace kernels::vulkan
