// Plans the reductions, softmax and cumsum.
#include <bit>

#include "kernels/gpu/tensor_lines.h"
#include "kernels/gpu/tensor_map.h"
#include "kernels/tensor/layout.h"

namespace kernels::gpu {
namespace {

using namespace tensors;
using Enqueue = std::function<void(const Arguments&, Stream)>;
using Step = ReduceJob::Step;

struct Loop {
  int64_t size;
  std::array<int64_t, 2> strides;
  bool along;
};

/// An input, the axes that its lines lie along, and the output's stride for each axis.
struct Lines {
  ConstView x;
  Shape axes;
  Shape out_strides;

  bool along(int axis) const { return std::ranges::count(axes, axis) > 0; }

  /// Innermost first, with neighbours merged. There is at least one.
  std::vector<Loop> loops() const {
    std::vector<Loop> all;
    for (int axis = x.shape.rank() - 1; axis >= 0; --axis) {
      if (x.shape[axis] != 1)
        all.push_back({x.shape[axis], {x.strides[axis], out_strides[axis]}, along(axis)});
    }
    // A broadcast axis has no neighbours in memory, so it goes last.
    std::ranges::stable_sort(all, {}, [](const Loop& loop) {
      return static_cast<uint64_t>(std::abs(loop.strides[0])) - 1;
    });
    std::vector<Loop> merged;
    for (const Loop& loop : all) {
      const auto continues = [&](const Loop& inner) {
        return inner.along == loop.along &&
               loop.strides ==
                   std::array{inner.strides[0] * inner.size, inner.strides[1] * inner.size};
      };
      if (!merged.empty() && continues(merged.back())) {
        merged.back().size *= loop.size;
      } else {
        merged.push_back(loop);
      }
    }
    if (merged.empty()) merged.push_back({1, {1, 1}, true});
    return merged;
  }
};

/// `turns` is how many places a thread takes at a time. The input is not empty.
Geometry lay_out(const Lines& lines, int threads, int turns, const DeviceInfo& device) {
  const std::vector<Loop> loops = lines.loops();
  const Loop& innermost = loops.front();
  const int64_t vector = kVectorBytes / size_of(lines.x.dtype);
  Geometry geometry{};
  geometry.columns = !innermost.along;
  geometry.size = innermost.size;
  std::ranges::copy(innermost.strides, geometry.strides);

  int64_t line_count = 1;
  int64_t place_count = 1;
  bool aligned = innermost.strides[0] == 1;
  for (const Loop& loop : std::span(loops).subspan(1)) {
    require_31_bits(loop.size, "an outer axis");
    (loop.along ? geometry.places : geometry.lines).enclose(loop.size, loop.strides);
    (loop.along ? place_count : line_count) *= loop.size;
    aligned = aligned && loop.strides[0] % vector == 0;
  }

  const int thread_bits = bits_for(threads);
  int64_t runs = ceil_div(innermost.size, vector);
  if (geometry.columns) {
    // Eight runs side by side are a cache line. More leave less to combine, if lines are plenty.
    const int least_across = std::min(3, bits_for(line_count * runs));
    const int plenty_across =
        std::min(5, bits_for(line_count * runs / (8 * device.multiprocessors)));
    geometry.team_bits = std::min(bits_for(ceil_div(place_count, turns)),
                                  thread_bits - std::max(least_across, plenty_across));
    geometry.low_bit = thread_bits - geometry.team_bits;
    // The gap rounds the runs up, which must waste no more than a quarter.
    if (!aligned) geometry.gap_bits = std::min({geometry.low_bit, 5, bits_for(runs / 4)});
    runs = round_up(runs, 1 << geometry.gap_bits);
    line_count *= runs;
  } else {
    geometry.shifted = !aligned && innermost.strides[0] == 1 && runs >= 4;
    if (geometry.shifted) runs = ceil_div(innermost.size + vector - 1, vector);
    place_count *= runs;
    // Two runs are a sector, the least that memory moves.
    geometry.team_bits =
        std::clamp(bits_for(ceil_div(place_count, turns)), runs > 1 ? 1 : 0, thread_bits);
    // Short rows of neighbouring lines: a team that went further along would skip through memory.
    if (loops.size() > 1 && !loops[1].along && runs < 8)
      geometry.team_bits = std::min(
          geometry.team_bits,
          std::max(bits_for(runs), thread_bits - bits_for(std::min(loops[1].size, 16 / runs))));
  }
  // With room for a last, partial block.
  require_31_bits(std::max(line_count, place_count) + threads * turns,
                  "the number of lines or their length");
  for (int array = 0; array < 2; ++array) {
    const int64_t stride = geometry.columns ? geometry.places.outermost.strides[array] : vector;
    const bool one_loop = geometry.columns ? geometry.places.inner_count == 0 : place_count == runs;
    const auto keeps_alignment = [&](const Loop& loop) {
      return loop.strides[array] % vector == 0;
    };
    if (aligned && one_loop && innermost.strides[array] == 1 && innermost.size % vector == 0 &&
        std::abs(stride) <= INT32_MAX &&
        std::all_of(loops.begin() + 1, loops.end(), keeps_alignment)) {
      geometry.run_strides[array] = static_cast<int>(stride);
    }
  }
  geometry.runs = Divisor(runs);
  geometry.line_count = line_count;
  geometry.place_count = place_count;
  geometry.groups = Divisor(ceil_div(line_count, threads >> geometry.team_bits));
  return geometry;
}

/// Of a thread's batches, at most this many are added in a row, which keeps long sums accurate.
constexpr int64_t kMostBatches = 256;

int64_t choose_splits(int64_t groups, int64_t batches, bool softmax, const DeviceInfo& device) {
  const int64_t cores = device.multiprocessors;
  const int64_t least = ceil_div(batches, kMostBatches);
  // Joining the parts takes as long as a few batches.
  if (batches <= 4) return 1;
  // A split softmax reads its input twice, and each of its blocks reads every part.
  if (softmax)
    return std::max(ceil_div(least, 16),
                    groups >= cores ? 1 : std::min(batches, 4 * cores / groups));
  // One batch a block until the device is full; then a few; then enough blocks for an even finish.
  const int64_t total = groups * batches;
  const int64_t each =
      std::max(std::clamp<int64_t>(total / (2 * cores), 1, 4), total / (16 * cores));
  return std::max(least, batches / each);
}

/// A reduction or a softmax, ready to launch.
class Reducer {
 public:
  ReduceJob job{};

  /// `tuning` has the workgroup, and gets the splits if it has none.
  Reducer(Plan& plan, Tuning& tuning, const DeviceInfo& device, Reduction reduction,
          const Lines& lines, bool softmax) {
    require(tuning.splits >= 0, "gpu reduction: splits is ", tuning.splits);
    const bool columns = !lines.loops().front().along;
    const int threads = std::min(tuning.workgroup, columns ? kMostColumnThreads : kMostRowThreads);
    job.geometry = lay_out(lines, threads, kReduceTurns, device);
    const int64_t groups = job.geometry.groups.value();
    const int64_t batch = int64_t{kReduceTurns} << job.geometry.team_bits;
    const int64_t batches = ceil_div(job.geometry.place_count, batch);
    if (tuning.splits == 0)
      tuning.splits = static_cast<int>(choose_splits(groups, batches, softmax, device));
    job.split_places = batch * ceil_div(batches, tuning.splits);
    job.splits = ceil_div(job.geometry.place_count, job.split_places);
    if (job.splits > 1) {
      const int64_t block_lines = (threads >> job.geometry.team_bits) *
                                  (columns ? kVectorBytes / size_of(lines.x.dtype) : 1);
      job.partials = plan.scratch<char>(groups * job.splits * block_lines * kPartialBytes);
      job.counters = plan.zeros<unsigned>(groups);
    }
    job.out_dtype = lines.x.dtype;
    job.scale = 1;
    job.step = !softmax ? Step::reduce : job.splits > 1 ? Step::softmax_partials : Step::softmax;
    kernel_ = reduce_kernel(reduction, lines.x.dtype, columns);
    grid_ = {groups * job.splits, threads};
    if (plan.label.empty()) plan.label = columns ? "columns" : "rows";
  }

  void operator()(const void* x, void* out, Stream stream, const int64_t* targets = nullptr) const {
    ReduceJob now = job;
    now.x = x;
    now.out = out;
    now.targets = targets;
    now.geometry.bind(x, out);
    launch(kernel_, grid_, stream, now);
    if (now.step != Step::softmax_partials) return;
    now.step = Step::softmax_finish;
    launch(kernel_, grid_, stream, now);
  }

 private:
  ReduceKernel kernel_;
  Grid grid_;
};

Shape kept_shape(const Shape& shape, const Shape& axes) {
  Shape kept = shape;
  for (const int64_t axis : axes) kept[static_cast<int>(axis)] = 1;
  return kept;
}

Lines reduced_lines(const ConstView& x, const Shape& axes) {
  Shape strides = kept_shape(x.shape, axes).row_major_strides();
  for (const int64_t axis : axes) strides[static_cast<int>(axis)] = 0;
  return {x, axes, strides};
}

/// Checks the arguments. `build` is not called for an empty input.
Recipe along(const std::string& op, const ConstView& x, const Shape& axes, bool splits,
             const std::function<Enqueue(Plan&, const DeviceInfo&)>& build) {
  tensor::require_floating(op, x.dtype);
  int64_t length = 1;
  for (const int64_t axis : axes) {
    tensor::require_axis(op, x.shape, axis);
    require(std::ranges::count(axes, axis) == 1, op, ": axis ", axis, " is given twice");
    length *= x.shape[static_cast<int>(axis)];
  }
  require(std::ranges::all_of(x.shape, [](int64_t size) { return size >= 0; }), op, ": shape ",
          x.shape, " has a negative size");
  require(length > 0 || op == "sum" || op == "softmax" || op == "cumsum", op, ": shape ", x.shape,
          " has empty lines");
  const bool rows = reduced_lines(x, axes).loops().front().along;
  const int most = splits && rows ? kMostRowThreads : kMostColumnThreads;
  // A larger block keeps a longer line in registers between softmax's two visits.
  const int usual =
      op == "softmax" && length * size_of(x.dtype) > 256 * kReduceTurns * kVectorBytes ? most : 256;
  std::vector<Tuning> candidates;
  for (int threads = 64; threads <= most; threads *= 2)
    candidates.push_back({.workgroup = threads});
  for (int count = 1; splits && count <= 256; count *= 4) candidates.push_back({.splits = count});
  // How many splits serve depends on the lines' length as well as on the size.
  return {"tensor/" + op + (rows ? "/rows/" : "/columns/") + std::string(name_of(x.dtype)) +
              "/length:2^" + std::to_string(bits_for(length)),
          x.shape.elements(),
          [=](Plan& plan, const DeviceInfo& device) {
            choose_workgroup(plan, op, usual, most);
            if (x.shape.elements() > 0) plan.enqueue = build(plan, device);
          },
          candidates};
}

Recipe reduce(const std::string& op, Reduction reduction, const ConstView& x, const Shape& axes) {
  return along(op, x, axes, true, [=](Plan& plan, const DeviceInfo& device) -> Enqueue {
    if (reduction == Reduction::argmax)
      require_31_bits(x.shape[static_cast<int>(axes[0])] + kVectorBytes, "the axis");
    const Reducer reducer(plan, plan.tuning, device, reduction, reduced_lines(x, axes), false);
    return [=](const Arguments& arguments, Stream stream) {
      reducer(arguments.in(0), arguments.out(), stream);
    };
  });
}

using Pass = std::function<void(const void* x, void* out, Stream)>;

/// For an output of x's shape. Where the two are contiguous along different axes, one of them would
/// be visited a sector an element, so x is first transposed into the output and worked on there.
Recipe line_to_line(const std::string& op, const ConstView& x, int axis, bool splits,
                    const std::function<Pass(Plan&, const DeviceInfo&, const Lines&)>& build) {
  return along(op, x, {axis}, splits, [=](Plan& plan, const DeviceInfo& device) -> Enqueue {
    const View out = dense(x.dtype, x.shape);
    const Lines direct{x, {axis}, out.strides};
    if (direct.loops().front().strides[1] == 1) {
      return [pass = build(plan, device, direct)](const Arguments& arguments, Stream stream) {
        pass(arguments.in(0), arguments.out(), stream);
      };
    }
    const Pass pass = build(plan, device, {out, {axis}, out.strides});
    plan.label += " of a copy";
    return [pass, copy = Map(op, {}, x, nullptr, out)](const Arguments& arguments, Stream stream) {
      copy(arguments.in(0), nullptr, arguments.out(), stream);
      pass(arguments.out(), arguments.out(), stream);
    };
  });
}

}  // namespace

Recipe sum(const ConstView& x, const Shape& axes) {
  Shape chosen = axes;
  while (axes.rank() == 0 && chosen.rank() < x.shape.rank()) chosen.push_back(chosen.rank());
  Recipe recipe = reduce("sum", Reduction::sum, x, chosen);
  if (x.shape.elements() > 0) return recipe;
  const int64_t bytes = kept_shape(x.shape, chosen).elements() * size_of(x.dtype);
  recipe.build = [=](Plan& plan, const DeviceInfo& /*device*/) {
    plan.enqueue = [=](const Arguments& arguments, Stream stream) {
      enqueue_fill(arguments.out(), 0, bytes, stream);
    };
  };
  return recipe;
}

Recipe argmax(const ConstView& x, int axis) {
  return reduce("argmax", Reduction::argmax, x, {axis});
}

Recipe logsumexp(const ConstView& x, int axis) {
  return reduce("logsumexp", Reduction::log_sum, x, {axis});
}

Recipe softmax(const ConstView& x, int axis) {
  return line_to_line("softmax", x, axis, true,
                      [](Plan& plan, const DeviceInfo& device, const Lines& lines) -> Pass {
                        return Reducer(plan, plan.tuning, device, Reduction::log_sum, lines, true);
                      });
}

Recipe cross_entropy(const ConstView& logits) {
  require(logits.shape.rank() == 2 && logits.shape[0] > 0, "cross_entropy: shape ", logits.shape,
          " is not rows x classes");
  return along("cross_entropy", logits, {1}, true,
               [=](Plan& plan, const DeviceInfo& device) -> Enqueue {
                 const int64_t rows = logits.shape[0];
                 const DType real = logits.dtype == DType::f64 ? DType::f64 : DType::f32;
                 void* const losses = plan.scratch<char>(rows * size_of(real));
                 Reducer each(plan, plan.tuning, device, Reduction::log_sum,
                              reduced_lines(logits, {1}), false);
                 each.job.out_dtype = real;
                 each.job.classes = logits.shape[1];
                 each.job.class_stride = logits.strides[1];
                 Tuning tuning{.workgroup = 256};
                 Reducer mean(plan, tuning, device, Reduction::sum,
                              reduced_lines(dense(real, {rows}), {0}), false);
                 mean.job.out_dtype = logits.dtype;
                 mean.job.scale = 1 / static_cast<double>(rows);
                 return [=](const Arguments& arguments, Stream stream) {
                   each(arguments.in(0), losses, stream, arguments.in<int64_t>(1));
                   mean(losses, arguments.out(), stream);
                 };
               });
}

Recipe cumsum(const ConstView& x, int axis) {
  return line_to_line("cumsum", x, axis, false,
                      [](Plan& plan, const DeviceInfo& device, const Lines& lines) -> Pass {
                        const DType dtype = lines.x.dtype;
                        // A chain's tree needs a team of two or more.
                        const int threads = std::max(plan.tuning.workgroup, 2 * kWarp);
                        const int turns = scan_turns(size_of(dtype));
                        ScanJob job{};
                        job.geometry = lay_out(lines, threads, turns, device);
                        const Geometry& geometry = job.geometry;
                        const int64_t team = 1 << geometry.team_bits;
                        const int64_t groups = geometry.groups.value();
                        const int64_t block_lines =
                            threads / team * (geometry.columns ? kVectorBytes / size_of(dtype) : 1);
                        job.tiles = ceil_div(geometry.place_count, team * turns);
                        job.chains = Chains(plan, groups * block_lines, job.tiles, team,
                                            std::max<int64_t>(size_of(dtype), 4));
                        plan.label = std::string(job.tiles > 1 ? "chained " : "") +
                                     (geometry.columns ? "columns" : "rows");
                        return [=](const void* in, void* out, Stream stream) {
                          ScanJob now = job;
                          now.x = in;
                          now.out = out;
                          now.geometry.bind(in, out);
                          launch(scan_kernel(dtype, now.geometry.columns),
                                 {groups * now.tiles, threads}, stream, now);
                        };
                      });
}

}  // namespace kernels::gpu
