#include "kernels/gpu/matmul.h"

#include "kernels/gpu/matmul_schedule.h"
#include "kernels/matmul/checks.h"

namespace kernels::gpu {
namespace {

using product::Operand;
using product::Output;

/// a or b, as `count` rows or columns of the result take it.
struct Side {
  int argument;
  int64_t count;
  bool along_depth;
  int64_t lines;
  int64_t length;
  int64_t line_stride;
  int64_t batch_stride;
  int64_t element_bytes;
  /// Room for a copy with aligned lines, if one is worth making.
  void* copy = nullptr;

  Side(int index, const MatmulSpec& spec)
      : argument(index),
        count(index == 0 ? spec.m : spec.n),
        along_depth(index == 0 ? !spec.transpose_a : spec.transpose_b),
        lines(along_depth ? count : spec.k),
        length(along_depth ? spec.k : count),
        element_bytes(size_of(spec.dtype)) {
    const MatrixStrides& strides = index == 0 ? spec.a_strides : spec.b_strides;
    line_stride = strides.row.value_or(length);
    batch_stride = spec.batch > 1 ? strides.batch.value_or(lines * line_stride) : 0;
    // A dense column is a line as well.
    if (count == 1 && !along_depth && line_stride == 1) {
      along_depth = true;
      std::swap(lines, length);
    }
  }

  int64_t vector() const { return kVectorBytes / element_bytes; }
  int64_t copy_pitch() const { return round_up(length, vector()); }
  int64_t matrices(int64_t batch) const { return batch_stride == 0 ? 1 : batch; }
  bool has_aligned_strides() const {
    return (lines == 1 || line_stride % vector() == 0) && batch_stride % vector() == 0;
  }

  Operand in_place(const Arguments& arguments) const {
    const void* const data = arguments.in(argument);
    return {data, line_stride, batch_stride, static_cast<int>(length),
            has_aligned_strides() && is_aligned(data)};
  }

  Operand prepared(const Arguments& arguments, const MatmulSpec& spec, Stream stream) const {
    if (copy == nullptr) return in_place(arguments);
    product::realign(spec.dtype, in_place(arguments), matrices(spec.batch), lines, copy,
                     copy_pitch(), stream);
    return {copy, copy_pitch(), batch_stride == 0 ? 0 : lines * copy_pitch(),
            static_cast<int>(copy_pitch()), true};
  }
};

void plan_tiles(Plan& plan, const DeviceInfo& device, const MatmulSpec& spec,
                const MatmulFusions& fusions) {
  Side left(0, spec);
  Side right(1, spec);
  std::vector<product::Candidate> candidates;
  std::vector<product::TileKernel<product::Matrices>> kernels;
  for (const int rows : product::kTileRows) {
    // As cᵀ = bᵀ·aᵀ: to give the narrow tile the short side, or for want of the other kernel.
    const bool swaps = rows == 16 ? spec.n < spec.m : right.along_depth && !left.along_depth;
    const Side& first = swaps ? right : left;
    const Side& second = swaps ? left : right;
    const auto kernel = product::tile_kernel(device, spec.dtype, spec.allow_tf32, rows,
                                             first.along_depth, second.along_depth);
    if (kernel.function == nullptr) continue;
    kernels.push_back(kernel);
    candidates.push_back({kernel.shape, first.count, second.count, spec.k, spec.batch, swaps});
  }
  const product::Schedule schedule = product::schedule(plan, device, spec.dtype, candidates);
  const auto kernel = kernels[schedule.index];
  if (schedule.tiling.transposed) std::swap(left, right);

  // Tensor cores outrun copies of single elements. A pass that aligns an operand's lines pays once
  // several tiles read each, and if there is enough work to bear a further launch.
  for (Side* side : {&left, &right}) {
    const int64_t others = (side == &left ? right : left).count;
    const int64_t elements = side->matrices(spec.batch) * side->lines * side->copy_pitch();
    if (!kernel.shape.tensor || spec.dtype == DType::f64 || side->has_aligned_strides() ||
        others <= 128 || spec.k < 256 || elements > INT32_MAX) {
      continue;
    }
    side->copy = plan.scratch<std::byte>(elements * side->element_bytes);
    plan.label += side->argument == 0 ? ", a realigned" : ", b realigned";
  }

  Output unbound = product::output_for(spec);
  product::reserve_partials(plan, spec.dtype, schedule.splits, unbound);
  plan.enqueue = [=](const Arguments& arguments, Stream stream) {
    const Output output = product::bind(unbound, spec, fusions, arguments);
    launch(kernel.function, schedule.grid, stream,
           {left.prepared(arguments, spec, stream), right.prepared(arguments, spec, stream)},
           schedule.tiling, output);
    product::merge_splits(spec.dtype, output, schedule.splits, stream);
  };
}

void plan_vector(Plan& plan, const DeviceInfo& device, const MatmulSpec& spec,
                 const MatmulFusions& fusions) {
  using product::kVectorThreads;
  const Side vector(spec.m == 1 ? 0 : 1, spec);
  const Side matrix(1 - vector.argument, spec);
  const int64_t vector_stride = vector.along_depth ? 1 : vector.line_stride;
  const bool dots = matrix.along_depth;
  const int pack_bits = bits_for(matrix.vector());
  const int64_t results = matrix.count * spec.batch;

  int width_bits = 0;
  int64_t each = 0;
  if (dots) {
    // Eight loads to a thread, and a warp to a line; more threads if the lines are few.
    width_bits = std::clamp(bits_for(spec.k) - pack_bits - 3, std::min(bits_for(spec.k) / 2, 3), 8);
    while (width_bits > 5 && results << width_bits > device.multiprocessors * 2048) --width_bits;
    each = kVectorThreads >> width_bits;
  } else {
    // From 512 bytes of each line down to 128, until there is a block for every multiprocessor.
    width_bits = pack_bits + 5;
    while (width_bits > pack_bits + 3 && results >> width_bits < device.multiprocessors * 7 / 8)
      --width_bits;
    width_bits = std::clamp(bits_for(matrix.count), pack_bits, width_bits);
    each = int64_t{1} << width_bits;
  }
  const int64_t blocks = ceil_div(matrix.count, each);
  // A block that reads under 128 KiB is done in about the time that merging takes.
  const int64_t block_bytes = spec.k * std::min(each, matrix.count) * matrix.element_bytes;
  const int64_t wanted =
      blocks * spec.batch * 4 > device.multiprocessors * 3 || block_bytes <= 128 << 10
          ? 1
          : std::min(3 * device.multiprocessors / (blocks * spec.batch), block_bytes >> 15);
  const Split split = Split::of(spec.k, plan.tuning.splits > 0 ? plan.tuning.splits : wanted, 64);
  require_31_bits(blocks * spec.batch * split.count, "the number of blocks");
  plan.tuning = {.tile = 1, .splits = split.count};
  plan.label = dots ? "dot products" : "sum of lines";

  Output unbound = product::output_for(spec);
  product::reserve_partials(plan, spec.dtype, split.count, unbound);
  plan.enqueue = [=](const Arguments& arguments, Stream stream) {
    const Output output = product::bind(unbound, spec, fusions, arguments);
    product::VectorProduct work = {matrix.in_place(arguments),
                                   vector.in_place(arguments),
                                   static_cast<int>(matrix.count),
                                   static_cast<int>(spec.k),
                                   width_bits,
                                   Divisor(blocks),
                                   Divisor(spec.batch),
                                   split.length};
    work.vector.line_stride = vector_stride;
    const bool wide_vector = vector_stride == 1 && vector.batch_stride % vector.vector() == 0 &&
                             is_aligned(work.vector.data);
    const bool wide =
        work.matrix.aligned && matrix.length % matrix.vector() == 0 && (wide_vector || !dots);
    launch(
        dots ? product::dots_kernel(spec.dtype, wide) : product::columns_kernel(spec.dtype, wide),
        {blocks * spec.batch * split.count, kVectorThreads}, stream, work, output);
    product::merge_splits(spec.dtype, output, split.count, stream);
  };
}

}  // namespace

Recipe matmul(const MatmulSpec& spec, const MatmulFusions& fusions) {
  const bool empty = gemm::validate(spec)[2] == 0;
  const bool has_vector = spec.m == 1 || spec.n == 1;
  const bool tf32 = spec.allow_tf32 && spec.dtype == DType::f32;
  std::vector<int> tiles(product::kTileRows.begin(), product::kTileRows.end());
  if (has_vector) tiles = {1, 16};
  return {.kernel = "matmul/" + std::string(tf32 ? "tf32" : name_of(spec.dtype)) +
                    (spec.transpose_a ? "/t" : "/n") + (spec.transpose_b ? "t" : "n") +
                    "/m:" + rough(spec.m) + "/n:" + rough(spec.n) + "/k:" + rough(spec.k),
          .size = static_cast<int64_t>(std::min(1.0 * spec.m * spec.n * spec.k * spec.batch, 1e18)),
          .build =
              [=](Plan& plan, const DeviceInfo& device) {
                product::check_tile("gpu matmul", plan.tuning);
                if (empty) return;
                require_31_bits(std::max({spec.m, spec.n, spec.k, spec.batch}) + kIndexRoom,
                                "a side of the product");
                (has_vector && plan.tuning.tile <= 1 ? plan_vector : plan_tiles)(plan, device, spec,
                                                                                 fusions);
              },
          .candidates = product::tunings(tiles, spec.k)};
}

}  // namespace kernels::gpu
