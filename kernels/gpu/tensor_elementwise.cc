// Plans the elementwise operations, copies and concatenation.
#include <bit>

#include "kernels/core/integers.h"
#include "kernels/gpu/tensor_map.h"
#include "kernels/tensor/layout.h"

namespace kernels::gpu {
namespace tensors {
namespace {

using tensor::Access;
using tensor::Loops;
using Offsets = std::array<int64_t, 3>;

Offsets strides_of(const Loops::Loop& loop) {
  return {loop.strides[0], loop.strides[1], loop.out_stride};
}

/// Halves the loop that reaches furthest until every piece is within the extent.
void cut(Loops loops, Offsets offsets, int64_t most_extent,
         const std::function<void(const Loops&, const Offsets&)>& take) {
  const auto reach = [](const Loops::Loop& loop) {
    return (loop.size - 1) * std::max({std::abs(loop.strides[0]), std::abs(loop.strides[1]),
                                       std::abs(loop.out_stride)});
  };
  int64_t extent = 0;
  Loops::Loop* widest = loops.loops.data();
  for (Loops::Loop& loop : std::span(loops.loops).first(loops.count)) {
    extent += reach(loop);
    if (reach(loop) > reach(*widest)) widest = &loop;
  }
  if (extent < most_extent) return take(loops, offsets);
  const int64_t size = widest->size;
  for (const int64_t part : {size / 2, size - size / 2}) {
    widest->size = part;
    cut(loops, offsets, most_extent, take);
    for (size_t array = 0; array < offsets.size(); ++array)
      offsets[array] += part * strides_of(*widest)[array];
  }
}

MapLayout choose_layout(const Loops& loops, int64_t vector, int64_t tile) {
  const auto has = [&](Access access) { return std::ranges::count(loops.access, access) > 0; };
  const int64_t columns = loops.columns().size;
  // A plane that fills little of a tile lies in a few cache lines, which its elements then share.
  if (has(Access::transposed))
    return loops.rows().size * columns >= tile / 4 && columns > 1 ? MapLayout::tiles
                                                                  : MapLayout::elements;
  // Short rows would be mostly partial runs.
  return !has(Access::strided) && (columns % vector == 0 || columns >= 8 * vector)
             ? MapLayout::runs
             : MapLayout::elements;
}

/// Returns the number of tiles in a plane.
int64_t shape_tiles(MapJob& job, const Loops& loops, int64_t tile, int64_t element_bytes) {
  const int bits = bits_for(tile);
  job.rows = static_cast<int>(loops.rows().size);
  std::ranges::copy(strides_of(loops.rows()), job.row_strides);
  // Square, unless the plane is narrower than that one way or the other.
  job.column_bits =
      std::min(bits_for(job.columns), std::max((bits + 1) / 2, bits - bits_for(job.rows)));
  job.row_bits = bits - job.column_bits;
  // A warp that goes down the rows then meets each bank once.
  const int bank_elements = static_cast<int>(std::max<int64_t>(4 / element_bytes, 1));
  job.pitch = (1 << job.column_bits) + std::max(kWarp >> job.row_bits, bank_elements);
  job.in_row = Divisor(ceil_div(job.columns, 1 << job.column_bits));
  job.in_column = Divisor(ceil_div(job.rows, 1 << job.row_bits));
  for (int input = 0; input < 2; ++input)
    job.turned[input] = loops.access[input] == Access::transposed;
  return int64_t{job.in_row.value()} * job.in_column.value();
}

}  // namespace

Map::Map(std::string_view op, const MapFunction& function, const ConstView& x, const ConstView* y,
         const View& out, int threads, int64_t most_extent)
    : dtype_(out.dtype) {
  const Loops whole = tensor::classify(op, x, y, out);
  if (whole.elements == 0) return;
  const int64_t bytes = size_of(dtype_);
  const int64_t vector = kVectorBytes / bytes;
  cut(whole, {}, most_extent, [&](const Loops& loops, const Offsets& offsets) {
    Piece piece{choose_layout(loops, vector, threads * kTileElements), {}, {0, threads}, offsets};
    MapJob& job = piece.job;
    const bool tiled = piece.layout == MapLayout::tiles;
    job.function = function;
    job.columns = static_cast<int>(loops.columns().size);
    std::ranges::copy(loops.columns().strides, job.column_strides);
    int64_t count = 1;
    for (int index = loops.count - 2; index >= 0; --index) {
      const Loops::Loop& loop = loops.loops[index];
      if (tiled && index == loops.row_loop) continue;
      job.walk.enclose(loop.size, strides_of(loop));
      job.shifted = job.shifted || (loop.size > 1 && loop.out_stride % vector != 0);
      count *= loop.size;
    }
    if (tiled) {
      piece.grid.blocks = count * shape_tiles(job, loops, threads * kTileElements, bytes);
      piece.grid.shared_bytes = (y != nullptr ? 2 : 1) * bytes * job.pitch << job.row_bits;
    } else {
      const bool runs = piece.layout == MapLayout::runs;
      // In a long row one more run costs nothing, and allows for a misaligned start.
      job.shifted = job.shifted || job.columns >= 256 * vector;
      job.in_row = Divisor(runs ? ceil_div(job.columns + (job.shifted ? vector - 1 : 0), vector)
                                : job.columns);
      job.count = count * job.in_row.value();
      piece.grid.blocks = ceil_div(job.count, threads * (runs ? kMapRuns : kMapElements));
    }
    pieces_.push_back(piece);
  });
}

void Map::operator()(const void* x, const void* y, void* out, Stream stream) const {
  const int64_t bytes = size_of(dtype_);
  for (const Piece& piece : pieces_) {
    MapJob job = piece.job;
    const bool binary = job.function.kind == MapFunction::Kind::binary;
    job.x = static_cast<const char*>(x) + piece.offsets[0] * bytes;
    if (binary) job.y = static_cast<const char*>(y) + piece.offsets[1] * bytes;
    job.out = static_cast<char*>(out) + piece.offsets[2] * bytes;
    launch(map_kernel(dtype_, binary, piece.layout), piece.grid, stream, job);
  }
}

std::string Map::label() const {
  if (pieces_.empty()) return "";
  return std::array{"runs", "elements", "tiles"}[static_cast<size_t>(pieces_.front().layout)];
}

int choose_workgroup(Plan& plan, std::string_view op, int usual, int most) {
  int& threads = plan.tuning.workgroup;
  if (threads == 0) threads = usual;
  require(threads >= kWarp && threads <= most && std::has_single_bit<unsigned>(threads), "gpu ", op,
          ": workgroup is ", threads, "; it must be a power of two from ", kWarp, " to ", most);
  return threads;
}

}  // namespace tensors

namespace {

using tensors::dense;
using tensors::Map;
using tensors::MapFunction;

/// `build(plan, threads)` sets the plan's `enqueue`.
Recipe elementwise(const std::string& op, const ConstView& x, int64_t size,
                   const std::function<void(Plan&, int)>& build) {
  return {"tensor/" + op + "/" + std::string(name_of(x.dtype)),
          size,
          [=](Plan& plan, const DeviceInfo& /*device*/) {
            build(plan, tensors::choose_workgroup(plan, op, 256, tensors::kMostMapThreads));
          },
          {{.workgroup = 64}, {.workgroup = 128}, {.workgroup = 256}, {.workgroup = 512}}};
}

Recipe map(const std::string& op, const MapFunction& function, const ConstView& x,
           const std::optional<ConstView>& y) {
  if (function.kind != MapFunction::Kind::copy || x.dtype != DType::i64)
    tensor::require_floating(op, x.dtype);
  const View out = dense(x.dtype, y ? broadcast_shape(x.shape, y->shape) : x.shape);
  const auto make = [=](int threads) {
    return Map(op, function, x, y ? &*y : nullptr, out, threads);
  };
  return elementwise(
      op + "/" + make(256).label(), x, out.shape.elements(), [=](Plan& plan, int threads) {
        const Map run = make(threads);
        plan.label = run.label();
        plan.enqueue = [run, binary = y.has_value()](const Arguments& arguments, Stream stream) {
          run(arguments.in(0), binary ? arguments.in(1) : nullptr, arguments.out(), stream);
        };
      });
}

}  // namespace

Recipe apply(UnaryFunction function, const ConstView& x) {
  return map("unary", {.kind = MapFunction::Kind::unary, .unary = function}, x, {});
}

Recipe apply(Binary function, const ConstView& x, const ConstView& y) {
  return map("binary", {.kind = MapFunction::Kind::binary, .binary = function}, x, y);
}

Recipe copy(const ConstView& x) { return map("copy", {}, x, {}); }

Recipe concat(const ConstView& x, const ConstView& y, int axis) {
  tensor::require_floating("concat", x.dtype);
  tensor::require_axis("concat", x.shape, axis);
  Shape shape = x.shape;
  if (y.shape.rank() == shape.rank()) shape[axis] = y.shape[axis];
  require(shape == y.shape && x.dtype == y.dtype, "concat: ", name_of(x.dtype), " ", x.shape,
          " and ", name_of(y.dtype), " ", y.shape, " differ in more than axis ", axis);
  shape[axis] += x.shape[axis];
  const Shape strides = shape.row_major_strides();
  return elementwise("concat", x, shape.elements(), [=](Plan& plan, int threads) {
    const auto part = [&](const ConstView& input) {
      return Map("concat", {}, input, nullptr, {nullptr, x.dtype, input.shape, strides}, threads);
    };
    plan.enqueue = [first = part(x), second = part(y),
                    offset = x.shape[axis] * strides[axis] * size_of(x.dtype)](
                       const Arguments& arguments, Stream stream) {
      first(arguments.in(0), nullptr, arguments.out(), stream);
      second(arguments.in(1), nullptr, arguments.out<char>() + offset, stream);
    };
  });
}

}  // namespace kernels::gpu
