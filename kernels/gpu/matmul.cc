#include "kernels/gpu/matmul.h"

#include "kernels/gpu/matmul_hopper.h"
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
  /// Whether that copy is transposed.
  bool turns = false;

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
  int64_t copy_pitch() const { return round_up(turns ? lines : length, vector()); }
  int64_t copy_lines() const { return turns ? length : lines; }
  int64_t copy_elements(int64_t batch) const {
    return matrices(batch) * copy_lines() * copy_pitch();
  }
  int64_t matrices(int64_t batch) const { return batch_stride == 0 ? 1 : batch; }
  bool has_aligned_strides() const {
    return (lines == 1 || line_stride % vector() == 0) && batch_stride % vector() == 0;
  }

  Operand in_place(const Arguments& arguments) const {
    const void* const data = arguments.in(argument);
    return {data, line_stride, batch_stride, static_cast<int>(length),
            has_aligned_strides() && is_aligned(data)};
  }

  void reserve_copy(Plan& plan, int64_t batch) {
    copy = plan.scratch<std::byte>(copy_elements(batch) * element_bytes);
    plan.label += argument == 0 ? ", a" : ", b";
    plan.label += turns ? " transposed" : " realigned";
  }

  Operand prepared(const Arguments& arguments, const MatmulSpec& spec, Stream stream) const {
    const Operand source = in_place(arguments);
    if (copy == nullptr) return source;
    turns ? product::transpose(source, matrices(spec.batch), lines, copy, copy_pitch(), stream)
          : product::realign(spec.dtype, source, matrices(spec.batch), lines, copy, copy_pitch(),
                             stream);
    return {copy, copy_pitch(), batch_stride == 0 ? 0 : copy_lines() * copy_pitch(),
            static_cast<int>(copy_pitch()), true};
  }

  /// Tensor cores outrun copies of single elements. A pass that aligns the lines pays once several
  /// tiles read each, and if there is enough work to bear a further launch.
  bool gains_by_copy(const MatmulSpec& spec) const {
    return spec.dtype != DType::f64 && !has_aligned_strides() &&
           (argument == 0 ? spec.n : spec.m) > 128 && spec.k >= 256 &&
           copy_elements(spec.batch) <= INT32_MAX;
  }

  /// The copy engine needs aligned lines, and warpgroups need floats along the depth.
  Side for_warpgroups() const {
    Side side = *this;
    side.turns = element_bytes == 4 && !along_depth;
    return side;
  }
  bool must_be_copied() const { return turns || !has_aligned_strides(); }

  double copy_cycles(int64_t batch) const {
    constexpr double kBytesInCycle = 700;
    return product::kLaunchCycles + copy_elements(batch) * element_bytes / kBytesInCycle;
  }
};

/// The tile kernels that could take a product.
struct Choices {
  std::vector<product::Candidate> candidates;
  /// One for each candidate: first these, then those on warpgroups.
  std::vector<product::TileKernel<product::Matrices>> tiles;
  std::vector<product::HopperKernel> warpgroups;

  Choices(const DeviceInfo& device, const MatmulSpec& spec) {
    add_tiles(device, spec, Side(0, spec), Side(1, spec));
    if (spec.k > 0 && (spec.dtype != DType::f32 || spec.allow_tf32))
      add_warpgroups(device, spec, Side(0, spec).for_warpgroups(), Side(1, spec).for_warpgroups());
  }

 private:
  void add_tiles(const DeviceInfo& device, const MatmulSpec& spec, const Side& left,
                 const Side& right) {
    for (const int rows : product::kTileRows) {
      // As cᵀ = bᵀ·aᵀ: to give the narrow tile the short side, or for want of the other kernel.
      const bool swaps = rows == 16 ? spec.n < spec.m : right.along_depth && !left.along_depth;
      const Side& first = swaps ? right : left;
      const Side& second = swaps ? left : right;
      const auto kernel = product::tile_kernel(device, spec.dtype, spec.allow_tf32, rows,
                                               first.along_depth, second.along_depth);
      if (kernel.function == nullptr) continue;
      double copying = 0;
      for (const Side* side : {&left, &right}) {
        if (kernel.shape.tensor && side->gains_by_copy(spec))
          copying += side->copy_cycles(spec.batch);
      }
      tiles.push_back(kernel);
      candidates.push_back(
          {kernel.shape, first.count, second.count, spec.k, spec.batch, swaps, copying});
    }
  }

  void add_warpgroups(const DeviceInfo& device, const MatmulSpec& spec, const Side& left,
                      const Side& right) {
    double copying = 0;
    for (const Side* side : {&left, &right}) {
      if (!side->must_be_copied()) continue;
      if (side->copy_elements(spec.batch) > INT32_MAX) return;
      copying += side->copy_cycles(spec.batch);
    }
    for (const int columns : product::kHopperColumns) {
      const auto kernel =
          product::hopper_kernel(device, spec.dtype, columns, left.along_depth || left.turns,
                                 right.along_depth || right.turns);
      if (kernel.function == nullptr) continue;
      warpgroups.push_back(kernel);
      candidates.push_back({kernel.shape, spec.m, spec.n, spec.k, spec.batch, false, copying});
    }
  }
};

void enqueue_tiles(Plan& plan, const MatmulSpec& spec, const MatmulFusions& fusions,
                   const product::Schedule& schedule,
                   const product::TileKernel<product::Matrices>& kernel) {
  Side left(0, spec);
  Side right(1, spec);
  if (schedule.tiling.transposed) std::swap(left, right);
  for (Side* side : {&left, &right}) {
    if (kernel.shape.tensor && side->gains_by_copy(spec)) side->reserve_copy(plan, spec.batch);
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

/// `unaligned` takes the calls whose operands don't start on 16 bytes.
void enqueue_warpgroups(Plan& plan, const MatmulSpec& spec, const MatmulFusions& fusions,
                        const product::Schedule& schedule, const product::HopperKernel& kernel,
                        const Plan* unaligned) {
  std::array sides = {Side(0, spec).for_warpgroups(), Side(1, spec).for_warpgroups()};
  for (Side& side : sides) {
    if (side.must_be_copied()) side.reserve_copy(plan, spec.batch);
  }
  Output unbound = product::output_for(spec);
  product::reserve_partials(plan, spec.dtype, schedule.splits, unbound);
  plan.enqueue = [=](const Arguments& arguments, Stream stream) {
    for (const Side& side : sides) {
      if (side.copy == nullptr && !is_aligned(arguments.in(side.argument)))
        return unaligned->run(arguments, stream);
    }
    const Output output = product::bind(unbound, spec, fusions, arguments);
    const auto map_of = [&](const Side& side) {
      const Operand operand = side.prepared(arguments, spec, stream);
      return hopper::map_of({operand.data, spec.dtype, operand.length, side.copy_lines(),
                             side.matrices(spec.batch), operand.line_stride, operand.batch_stride,
                             product::kPanelLines, spec.dtype == DType::f32});
    };
    const int64_t vector = sides[0].vector();
    const bool plain = schedule.splits == 1 && output.addend == nullptr && output.gate == nullptr &&
                       output.activation <= Activation::relu && is_aligned(output.data) &&
                       spec.n % vector == 0 && output.line_stride % vector == 0 &&
                       output.batch_stride % vector == 0;
    const product::HopperProduct work = {
        .left = map_of(sides[0]),
        .right = map_of(sides[1]),
        .result = plain
                      ? hopper::map_of({output.data, spec.dtype, spec.n, spec.m, spec.batch,
                                        output.line_stride, output.batch_stride, hopper::kWarpRows})
                      : hopper::TensorMap(),
        .plain = plain,
        .left_step = sides[0].batch_stride != 0 ? 1 : 0,
        .right_step = sides[1].batch_stride != 0 ? 1 : 0,
        .cluster = schedule.grid.cluster,
        .parts = static_cast<int>(schedule.tiling.tiles.value() * spec.batch * schedule.splits)};
    launch(kernel.function, schedule.grid, stream, work, schedule.tiling, output);
    product::merge_splits(spec.dtype, output, schedule.splits, stream);
  };
}

void plan_tiles(Plan& plan, const DeviceInfo& device, const MatmulSpec& spec,
                const MatmulFusions& fusions) {
  const Choices choices(device, spec);
  const auto schedule = product::schedule(plan, device, spec.dtype, choices.candidates);
  if (schedule.index < choices.tiles.size())
    return enqueue_tiles(plan, spec, fusions, schedule, choices.tiles[schedule.index]);
  const Plan* const unaligned =
      plan.adopt(matmul(spec, fusions).plan(device, {.workgroup = kTileThreads, .splits = 1}));
  enqueue_warpgroups(plan, spec, fusions, schedule,
                     choices.warpgroups[schedule.index - choices.tiles.size()], unaligned);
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
  std::vector<Tuning> candidates = product::tunings(tiles, spec.k);
  if (!has_vector && (tf32 || size_of(spec.dtype) == 2)) {
    for (Tuning tuning : product::tunings(product::kHopperColumns, spec.k)) {
      tuning.workgroup = product::kHopperThreads;
      candidates.push_back(tuning);
    }
  }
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
          .candidates = candidates};
}

}  // namespace kernels::gpu
