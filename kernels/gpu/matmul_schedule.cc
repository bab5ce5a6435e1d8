#include "kernels/gpu/matmul_schedule.h"

#include <cmath>

#include "kernels/core/error.h"

namespace kernels::gpu::product {
namespace {

int64_t sum_bytes(DType dtype) { return dtype == DType::f64 ? 8 : 4; }

/// Multiply-adds a cycle of one busy multiprocessor. These and the costs below are an H100's
/// published limits, less an allowance for the smaller tiles; none has been fitted.
double rate(const TileShape& shape, DType dtype) {
  if (dtype == DType::f64) return 56;
  if (!shape.tensor) return shape.m == 128 ? 110 : shape.m == 64 ? 96 : 72;
  return (shape.m == 128 ? 2500.0 : shape.m == 64 ? 1400.0 : 600.0) / size_of(dtype);
}

double cycles(const Candidate& c, const Split& split, DType dtype, const DeviceInfo& device) {
  constexpr double kBytesFromCache = 32;
  constexpr double kLatency = 700;
  const TileShape& shape = c.shape;
  const double blocks =
      1.0 * ceil_div(c.m, shape.m) * ceil_div(c.n, shape.n) * c.batch * split.count;
  const double each = std::ceil(blocks / device.multiprocessors);
  const double together = std::min<double>(each, shape.resident);
  const double lines = std::min<int64_t>(c.m, shape.m) + std::min<int64_t>(c.n, shape.n);
  // A block on its own has nothing to hide its barriers behind.
  const double step =
      std::max({1.0 * shape.m * shape.n * shape.depth / rate(shape, dtype) * (each > 1 ? 1 : 1.25),
                lines * shape.depth * size_of(dtype) / kBytesFromCache, kLatency / 2 / together});
  const double ends = (2 * kLatency + shape.m * shape.n / 4.0) / together;
  const double partials = 2.0 * split.count * c.m * c.n * c.batch * sum_bytes(dtype);
  return each * (ceil_div(split.length, shape.depth) * step + ends) +
         (split.count > 1 ? kLaunchCycles + 2 * partials / kBytesFromCache / device.multiprocessors
                          : 0);
}

Schedule lay_out(const Candidate& c, const Split& split, DType dtype, const DeviceInfo& device) {
  const TileShape& shape = c.shape;
  const int64_t rows = ceil_div(c.m, shape.m);
  const int64_t columns = ceil_div(c.n, shape.n);
  const int64_t blocks = rows * columns * c.batch * split.count;
  require_31_bits(blocks, "the number of tiles");

  // Where copies are not asynchronous, further blocks are of more use than further slots.
  int slots = device.has_tensor_cores() ? 4 : 1;
  const auto slot_bytes = [&] { return slots * shape.slot_bytes + shape.extra_bytes; };
  const int64_t wanted =
      std::min<int64_t>(shape.resident, ceil_div(blocks, device.multiprocessors));
  while (slots > 2 &&
         (slots > ceil_div(split.length, shape.depth) + 1 || slot_bytes() > device.shared_bytes ||
          blocks_that_fit(slot_bytes(), device) < wanted)) {
    --slots;
  }
  int staged = c.transposed ? shape.n : shape.m;
  const int64_t line_bytes =
      shape.slices * (c.transposed ? shape.m + 4 : shape.n + 8) * sum_bytes(dtype);
  while (staged * line_bytes > slot_bytes()) staged /= 2;

  // What runs at once then covers a near square of the result.
  constexpr int kBandRows = 16;
  return {.index = 0,
          .tiling = {static_cast<int>(c.m), static_cast<int>(c.n), static_cast<int>(c.depth),
                     c.transposed, Bands(rows, columns, kBandRows), Divisor(rows * columns),
                     Divisor(c.batch), split.length, slots, staged},
          .grid = {blocks, kTileThreads, slot_bytes()},
          .splits = split.count};
}

}  // namespace

void check_tile(const char* operation, const Tuning& tuning) {
  require(tuning.tile <= 1 || std::ranges::count(kTileRows, tuning.tile) > 0, operation,
          ": tile is ", tuning.tile, "; it must be 1, 16, 64 or 128");
}

Schedule schedule(Plan& plan, const DeviceInfo& device, DType dtype,
                  std::span<const Candidate> candidates) {
  const Tuning asked = plan.tuning;
  double least = INFINITY;
  size_t best = 0;
  Split best_split = {};
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Candidate& candidate = candidates[index];
    if (asked.tile > 1 && asked.tile != candidate.shape.m) continue;
    // Splitting is for a device that the tiles leave partly idle.
    const int64_t tiles =
        ceil_div(candidate.m, candidate.shape.m) * ceil_div(candidate.n, candidate.shape.n);
    const double most = asked.splits > 0
                            ? asked.splits
                            : 1 + 6.0 * device.multiprocessors / tiles / candidate.batch;
    for (int splits = std::max(asked.splits, 1); splits <= most; splits += 1 + splits / 8) {
      const Split split = Split::of(candidate.depth, splits, candidate.shape.depth);
      const double estimate = cycles(candidate, split, dtype, device);
      if (estimate >= least) continue;
      least = estimate;
      best = index;
      best_split = split;
    }
  }
  if (best_split.count == 0) {
    throw BeyondDevice(device.name + " has no tile of " + std::to_string(asked.tile) +
                       " rows for this type");
  }
  const TileShape& shape = candidates[best].shape;
  Schedule result = lay_out(candidates[best], best_split, dtype, device);
  result.index = best;
  require_shared_bytes(result.grid.shared_bytes, device);
  plan.tuning = {.tile = shape.m, .splits = best_split.count};
  plan.label = std::to_string(shape.m) + "x" + std::to_string(shape.n) +
               (shape.tensor ? " on tensor cores" : " by multiply-adds");
  return result;
}

std::vector<Tuning> tunings(std::span<const int> tiles, int64_t depth) {
  std::vector<Tuning> result;
  for (const int tile : tiles) {
    for (const int splits : {1, 2, 4, 8, 16, 32}) {
      if (splits == 1 || depth >= 64 * splits) result.push_back({.tile = tile, .splits = splits});
    }
  }
  return result;
}

void reserve_partials(Plan& plan, DType dtype, int splits, Output& output) {
  if (splits == 1) return;
  const int64_t count = int64_t{output.batch} * output.lines * output.partial_length();
  require_31_bits(count, "the size of a result whose depth is split");
  output.partials = plan.scratch<std::byte>(splits * count * sum_bytes(dtype));
}

void note_alignment(DType dtype, Output& output) {
  const int64_t bytes = std::min<int64_t>(4 * size_of(dtype), kVectorBytes);
  const bool one_run = output.run.value() >= static_cast<uint32_t>(output.length);
  output.aligned = is_aligned(output.data, bytes) && is_aligned(output.addend, bytes) &&
                   is_aligned(output.gate, bytes) &&
                   (output.lines == 1 || output.line_stride % 4 == 0) &&
                   (output.batch == 1 || output.batch_stride % 4 == 0) &&
                   (one_run || (output.run.value() % 4 == 0 && output.run_stride % 4 == 0));
}

Output output_for(const MatmulSpec& spec) {
  const int64_t row = spec.c_strides.row.value_or(spec.n);
  return {.batch = static_cast<int>(spec.batch),
          .lines = static_cast<int>(spec.m),
          .length = static_cast<int>(spec.n),
          .line_stride = row,
          .batch_stride = spec.c_strides.batch.value_or(spec.m * row),
          // An empty sum is 0, whatever multiplies it.
          .alpha = spec.k == 0 ? 0 : spec.alpha,
          .beta = spec.beta,
          .activation = spec.activation};
}

Output bind(Output output, const MatmulSpec& spec, const MatmulFusions& fusions,
            const Arguments& arguments) {
  int next = 2;
  output.data = arguments.out();
  if (spec.bias) output.bias = arguments.in(next++);
  output.addend = fusions.addend ? arguments.in(next++) : output.data;
  if (spec.beta == 0) output.addend = nullptr;
  if (fusions.gate) output.gate = arguments.in(next++);
  require(std::ssize(arguments.all()) == next + 1, "gpu matmul: it takes ", next + 1,
          " arguments, and got ", arguments.all().size());
  note_alignment(spec.dtype, output);
  return output;
}

}  // namespace kernels::gpu::product
