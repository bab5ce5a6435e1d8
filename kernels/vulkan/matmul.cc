#include "kernels/vulkan/matmul.h"

#include "kernels/core/error.h"
#include "kernels/vulkan/matmul_tiling.h"

namespace kernels::vulkan {
namespace {

Product product_of(const MatmulSpec& spec) { return {spec.batch, spec.m, spec.n, spec.k}; }

Plan plan_matmul(const MatmulSpec& spec, const DeviceInfo& device, const Tuning& tuning) {
  require_32_bits(4.0 * std::clamp<int64_t>(spec.k, 1, 16) * std::max(spec.m, spec.n),
                  "the size of a tile's rows");
  const Tiling tiling = tile_product(product_of(spec), device, tuning);
  const Splits& splits = tiling.splits;
  const bool merged = splits.count > 1;
  const int64_t rows = spec.batch * spec.m;

  Plan plan{.tuning = tiling.tuning};
  const int64_t size = size_of(spec.dtype);
  const Operand a = plan.argument("a", size * rows * spec.k);
  const Operand b = plan.argument("b", size * spec.batch * spec.k * spec.n);
  const Operand bias = spec.bias ? plan.argument("bias", size * spec.n) : a;
  const Operand c = plan.argument("c", size * rows * spec.n);
  const Operand partials = merged ? plan.scratch(tiling.partial_bytes) : c;
  const std::vector<Word> epilogue = {spec.dtype, spec.bias, spec.activation, spec.n % 4 == 0};
  std::vector<Word> constants = epilogue;
  constants.insert(constants.end(), {spec.transpose_a, spec.transpose_b,
                                     (spec.transpose_a ? spec.m : spec.k) % 4 == 0,
                                     (spec.transpose_b ? spec.k : spec.n) % 4 == 0,
                                     tiling.tile.across, tiling.tile.blocks, merged});
  plan.launches.push_back({.shader = "matmul",
                           .groups = tiling.groups,
                           .workgroup = tiling.tile.threads(),
                           .constants = constants,
                           .operands = {a, b, partials, bias},
                           .parameters = {spec.m, spec.n, spec.k, splits.count, splits.length},
                           .shared_bytes = tiling.shared_bytes,
                           .loop_iterations = tiling.loop_iterations});
  if (merged) {
    plan.launches.push_back({.shader = "matmul_merge",
                             .groups = tiling.merge_groups,
                             .workgroup = Tiling::kMergeWorkgroup,
                             .constants = epilogue,
                             .operands = {partials, c, bias},
                             .parameters = {rows, spec.n, splits.count},
                             .loop_iterations = splits.count});
  }
  return plan;
}

}  // namespace

Recipe matmul(const MatmulSpec& spec) {
  require(std::min({spec.m, spec.n, spec.k, spec.batch}) >= 0, "vulkan matmul: m, n, k and ",
          "batch are ", spec.m, ", ", spec.n, ", ", spec.k, " and ", spec.batch,
          "; none may be negative");
  require(is_floating(spec.dtype) && spec.dtype != DType::f64, "vulkan matmul: dtype is ",
          name_of(spec.dtype), "; it must be f32, f16 or bf16");
  require(spec.alpha == 1 && spec.beta == 0, "vulkan matmul: alpha is ", spec.alpha, " and beta ",
          spec.beta, "; they must be 1 and 0");
  for (const MatrixStrides& strides : {spec.a_strides, spec.b_strides, spec.c_strides})
    require(!strides.row && !strides.batch,
            "vulkan matmul: it takes dense arrays, with no strides");
  return {.kernel = "matmul/" + std::string(name_of(spec.dtype)) + sides_of(product_of(spec)),
          .size = spec.batch * spec.k,
          .plan = std::bind_front(plan_matmul, spec),
          .candidates = tilings_to_try(product_of(spec))};
}

}  // namespace kernels::vulkan
