// Plans sort and topk.
#include <algorithm>

#include "kernels/core/integers.h"
#include "kernels/gpu/tensor_map.h"
#include "kernels/gpu/tensor_sort.h"
#include "kernels/tensor/layout.h"

namespace kernels::gpu {
namespace {

using namespace tensors;

/// A merge's search takes two warps.
constexpr int kLeastTile = 2 * kWarp << kSortBits;
constexpr int kUsualTile = 4096;
constexpr int kLargestTile = kMostSortThreads << kSortBits;

/// The launches, in order. An array whose address is null is the caller's input or output.
class Ordering {
 public:
  Ordering(Plan& plan, const DeviceInfo& device, const ConstView& x, int axis, int64_t k,
           bool descending)
      : bytes_(size_of(x.dtype)) {
    const tensor::Lines lines = tensor::lines_along(x.shape, axis);
    const int length = static_cast<int>(lines.length);
    lines_ = lines.count();
    // Positions go up to twice the padded length.
    require_31_bits(2 * lines.length + 2 * kLargestTile, "twice the axis");
    require_31_bits(lines_ * ceil_div(length, kLeastTile) + kLargestTile, "the number of lines");
    tile_bits_ = bits_for(choose_tile(plan.tuning.tile, length, device));

    Shape last;
    for (int other = 0; other < x.shape.rank(); ++other) {
      if (other != axis) last.push_back(other);
    }
    last.push_back(axis);
    Shape out_shape = x.shape;
    out_shape[axis] = k;
    const ConstView x_rows = x.permuted(last);
    const View out_rows = dense(x.dtype, out_shape).permuted(last);
    // Columns are taken where they lie if a tile has a sector's worth of them.
    const bool many_to_a_tile = (bytes_ << tile_bits_ >> bits_for(length)) >= 32;

    SortArray in{nullptr, length, Divisor(1)};
    if (!x_rows.is_row_major()) {
      if (x.is_row_major() && many_to_a_tile) {
        in.inner = Divisor(lines.inner);
      } else {
        gather_.emplace("sort", MapFunction(), x_rows, nullptr, dense(x.dtype, x_rows.shape));
        in.data = plan.scratch<char>(lines.elements() * bytes_);
      }
    }
    SortArray out{nullptr, static_cast<int>(k), Divisor(1)};
    if (lines.inner > 1 && k > 1) {
      if (many_to_a_tile) {
        out.inner = Divisor(lines.inner);
      } else {
        Shape back = last;
        for (int place = 0; place < last.rank(); ++place)
          back[static_cast<int>(last[place])] = place;
        scatter_.emplace("sort", MapFunction(), dense(x.dtype, out_rows.shape).permuted(back),
                         nullptr, dense(x.dtype, out_shape));
        out.data = plan.scratch<char>(lines_ * k * bytes_);
      }
    }
    add_launches(plan, in, out, descending);
    plan.label = std::to_string(launches_.size()) + (launches_.size() == 1 ? " pass" : " passes");
  }

  void operator()(const Arguments& arguments, Stream stream) const {
    if (gather_) (*gather_)(arguments.in(0), nullptr, launches_.front().job.in.data, stream);
    for (auto [job, merge] : launches_) {
      if (job.in.data == nullptr) job.in.data = const_cast<void*>(arguments.in(0));
      if (job.out.data == nullptr) job.out.data = arguments.out();
      const int64_t blocks =
          merge ? job.count : ceil_div(job.count, 1 << (job.tile_bits - job.piece_bits));
      launch(sort_kernel(bytes_, merge),
             {blocks, 1 << (job.tile_bits - kSortBits), shared_bytes(1 << job.tile_bits)}, stream,
             job);
    }
    if (scatter_) (*scatter_)(launches_.back().job.out.data, nullptr, arguments.out(), stream);
  }

 private:
  struct Launch {
    SortJob job;
    bool merge;
  };

  int64_t shared_bytes(int tile) const { return padded_key(tile) * bytes_; }

  int choose_tile(int& tile, int length, const DeviceInfo& device) const {
    if (tile == 0) {
      // The whole line if it can be, and otherwise as small as still fills the device.
      const int line = 1 << bits_for(length);
      const bool whole = line <= kLargestTile && shared_bytes(line) < device.shared_bytes;
      const bool few = lines_ * line < int64_t{kUsualTile} * device.multiprocessors;
      tile = whole ? std::max(line, few ? kLeastTile : kUsualTile) : kUsualTile;
    }
    require(tile >= kLeastTile && tile <= kLargestTile && std::has_single_bit<unsigned>(tile),
            "gpu sort: tile is ", tile, "; it must be a power of two from ", kLeastTile, " to ",
            kLargestTile);
    require_shared_bytes(shared_bytes(tile) + kVectorBytes, device);
    return tile;
  }

  void add_launches(Plan& plan, SortArray in, const SortArray& out, bool descending) {
    const int tile = 1 << tile_bits_;
    const int k = out.length;
    // Lines only get shorter, so the first use of each spare array is its largest.
    std::array<void*, 2> spares{};
    const auto add = [&](bool merge, int piece_bits, int out_length, int out_pitch, bool is_last) {
      void*& spare = spares[launches_.size() % 2];
      if (!is_last && spare == nullptr) spare = plan.scratch<char>(lines_ * out_length * bytes_);
      const SortArray to = is_last ? out : SortArray{spare, out_length, Divisor(1)};
      // The last merge has nothing to do beyond k.
      const int64_t in_line =
          merge ? ceil_div(to.length, tile) : ceil_div(in.length, 1 << piece_bits);
      launches_.push_back({{in, to, descending, tile_bits_, piece_bits, k, out_pitch,
                            Divisor(in_line), static_cast<uint32_t>(lines_ * in_line)},
                           merge});
      in = to;
    };
    // Where few are wanted, the best of each tile go on to another round.
    while (in.length > tile && 4 * k <= tile)
      add(false, tile_bits_, in.length / tile * k + std::min(in.length % tile, k), k, false);
    const int bits = bits_for(in.length);
    // In columns, pieces are no shorter than a thread's keys.
    const int least_bits = in.inner.value() > 1 || out.inner.value() > 1 ? kSortBits : 0;
    add(false, std::clamp(bits, least_bits, tile_bits_), in.length, tile, bits <= tile_bits_);
    for (int piece_bits = tile_bits_; piece_bits < bits; ++piece_bits)
      add(true, piece_bits, in.length, 0, piece_bits + 1 == bits);
  }

  int64_t bytes_;
  int64_t lines_;
  int tile_bits_;
  std::optional<Map> gather_;
  std::optional<Map> scatter_;
  std::vector<Launch> launches_;
};

Recipe order(const std::string& op, const ConstView& x, int axis, std::optional<int64_t> k) {
  require(x.dtype == DType::f32 || x.dtype == DType::f64, op, ": dtype is ", name_of(x.dtype),
          "; it must be f32 or f64");
  tensor::require_axis(op, x.shape, axis);
  const int64_t kept = k.value_or(x.shape[axis]);
  require(kept >= 0 && kept <= x.shape[axis], op, ": k is ", kept, ", and axis ", axis,
          " of shape ", x.shape, " has ", x.shape[axis]);
  return {"tensor/" + op + "/" + std::string(name_of(x.dtype)) + "/length:2^" +
              std::to_string(bits_for(x.shape[axis])),
          x.shape.elements(),
          [=](Plan& plan, const DeviceInfo& device) {
            if (kept > 0 && x.shape.elements() > 0)
              plan.enqueue = Ordering(plan, device, x, axis, kept, k.has_value());
          },
          {{.tile = 1024}, {.tile = 2048}, {.tile = 4096}, {.tile = 8192}}};
}

}  // namespace

Recipe sort(const ConstView& x, int axis) { return order("sort", x, axis, {}); }

Recipe topk(const ConstView& x, int axis, int64_t k) { return order("topk", x, axis, k); }

}  // namespace kernels::gpu
