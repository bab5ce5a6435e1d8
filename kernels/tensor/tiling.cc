#include "kernels/tensor/tiling.h"

#include <cstring>

namespace kernels::tensor {
namespace {

/// One core moves a byte through its second cache in about this many nanoseconds.
constexpr double kNanosecondsAByte = 0.008;
/// Two staged inputs leave a third of the first cache for the output.
constexpr int64_t kStagingBytes = 16 << 10;
/// A band this wide is still in the second cache when an operation is applied to it in place.
constexpr int64_t kBandColumns = 4096;

template <class Bits>
void gather(const void* from, int64_t row_stride, int64_t column_stride, int64_t rows,
            int64_t columns, void* to) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(static_cast<Bits*>(to) + row * columns + column,
                  static_cast<const Bits*>(from) + row * row_stride + column * column_stride,
                  sizeof(Bits));
    }
  }
}

enum class Method {
  /// The vector loop reads the inputs where they lie.
  direct,
  /// Small tiles of awkward inputs are first put in order.
  staged,
  /// An input is transposed straight into the output, and the operation applied there.
  band,
  /// The transposing loop does it all.
  fused_band,
};

class Tiling {
 public:
  Tiling(const Map& map, const Loops& loops, const Execution& execution)
      : map_(map),
        loops_(loops),
        isa_(execution.isa),
        size_(map.element_size),
        tile_rows_(loops.rows().size),
        tile_columns_(loops.columns().size) {
    choose_method();
    const double bytes_each = static_cast<double>(size_) * (map.input_count + 1);
    threads_ = threads_for_elements(
        loops.elements,
        bytes_each * kNanosecondsAByte * (method_ == Method::direct ? 1 : 2) + map.nanoseconds,
        execution);
    stream_ = should_stream(bytes_each * loops.elements);
    if (method_ == Method::direct) size_direct_tiles();
    if (method_ == Method::staged) size_staged_tiles();
    if (in_bands()) size_bands();
    for (int loop = 0; loop < loops.count; ++loop) {
      const int64_t size = loops.loops[loop].size;
      // A last band takes the remainder, since none may be narrower than a square.
      tiles_ *= counts_[loop] = step(loop) >= size ? 1
                                : in_bands()       ? size / step(loop)
                                                   : ceil_div(size, step(loop));
    }
  }

  void run() const {
    parallel(threads_, [&](Team team) {
      const Range share = team.share(tiles_);
      Position tile{};
      for (int64_t loop = loops_.count - 1, rest = share.begin; rest > 0; rest /= counts_[loop--])
        tile[loop] = rest % counts_[loop];
      for (int64_t done = 0; done < share.size(); ++done) {
        Block block = block_at(tile);
        if (method_ == Method::staged) {
          run_staged(block);
        } else if (in_bands()) {
          run_band(block);
        } else {
          map_.kernel(block);
        }
        for (int loop = loops_.count - 1; loop >= 0 && ++tile[loop] == counts_[loop]; --loop)
          tile[loop] = 0;
      }
      if (stream_) finish_streaming();
    });
  }

 private:
  using Position = std::array<int64_t, Loops::kMostLoops>;

  bool in_bands() const { return method_ == Method::band || method_ == Method::fused_band; }

  /// The unary loops have no form for a broadcast input.
  bool readable(int input) const {
    return input >= map_.input_count || loops_.access[input] == Access::contiguous ||
           (loops_.access[input] == Access::broadcast && map_.input_count == 2);
  }

  void choose_method() {
    if (readable(0) && readable(1)) return;
    method_ = Method::staged;
    source_ = loops_.access[0] == Access::transposed ? 0 : 1;
    const int other = 1 - source_;
    if (loops_.access[source_] != Access::transposed ||
        std::min(tile_rows_, tile_columns_) < Band::kRows || map_.inputs[other] == map_.out)
      return;
    const bool fits_a_square =
        loops_.columns().strides[other] == 1 || loops_.rows().strides[other] == 1;
    if (map_.fusion == Fusion::copy || (map_.fusion != Fusion::none && fits_a_square)) {
      method_ = Method::fused_band;
    } else if (readable(other)) {
      method_ = Method::band;
    }
  }

  void size_direct_tiles() {
    const int64_t rows = tile_rows_;
    if (loops_.row_loop != loops_.count - 2) {
      // The loops between come back to the same cache lines.
      tile_rows_ = std::min<int64_t>(rows, 64);
    } else if (threads_ > 1) {
      const int64_t blocks = loops_.elements / (rows * tile_columns_);
      if (blocks % threads_ == 0 || blocks >= 8 * threads_) return;
      if (rows % threads_ == 0 || rows >= 8 * threads_) {
        tile_rows_ = ceil_div(rows, threads_);
      } else {
        tile_columns_ = round_up(ceil_div(tile_columns_, threads_), 64);
      }
    }
  }

  void size_staged_tiles() {
    const int64_t area = kStagingBytes / size_;
    tile_columns_ =
        std::min(tile_columns_, round_down(area / std::min(tile_rows_, 256 / size_), 16));
    tile_rows_ =
        std::min(tile_rows_, round_down(area / tile_columns_, tile_columns_ * 16 <= area ? 16 : 1));
  }

  void size_bands() {
    // Sixteen rows are written at once, which costs more than it saves to keep in cache.
    bool whole_lines =
        reinterpret_cast<uintptr_t>(map_.out) % 64 == 0 && tile_columns_ * size_ % 64 == 0;
    for (int loop = 0; loop < loops_.count - 1; ++loop)
      whole_lines = whole_lines && loops_.loops[loop].out_stride * size_ % 64 == 0;
    stream_ = method_ == Method::fused_band && size_ > 2 && whole_lines &&
              loops_.elements * size_ >= 4 * caches().l2;
    tile_columns_ = std::min(tile_columns_, kBandColumns);
    // Taller where they are narrow, to spread the cost of a call; and where the source comes from
    // memory in lines that two bands would share.
    const bool splits_lines = loops_.columns().strides[source_] * size_ % 64 != 0 &&
                              should_stream(2.0 * loops_.elements * size_);
    const int64_t least = Band::kRows * (stream_ ? 4 : splits_lines ? 8 : 1);
    tile_rows_ =
        std::min(tile_rows_, std::max(least, round_down(kBandColumns / tile_columns_, least)));
  }

  int64_t step(int loop) const {
    return loop == loops_.count - 1 ? tile_columns_ : loop == loops_.row_loop ? tile_rows_ : 1;
  }

  Block block_at(const Position& tile) const {
    const auto extent = [&](int loop) {
      return tile[loop] + 1 < counts_[loop] ? step(loop)
                                            : loops_.loops[loop].size - tile[loop] * step(loop);
    };
    Block block{extent(loops_.row_loop),
                extent(loops_.count - 1),
                {},
                map_.out,
                loops_.rows().out_stride,
                map_.alpha,
                stream_};
    for (int input = 0; input < map_.input_count; ++input) {
      block.inputs[input] = {map_.inputs[input], loops_.rows().strides[input],
                             loops_.access[input] == Access::broadcast};
    }
    for (int loop = 0; loop < loops_.count; ++loop) {
      const int64_t bytes = tile[loop] * step(loop) * size_;
      block.out = advance(block.out, bytes * loops_.loops[loop].out_stride);
      for (int input = 0; input < map_.input_count; ++input) {
        block.inputs[input].data =
            advance(block.inputs[input].data, bytes * loops_.loops[loop].strides[input]);
      }
    }
    return block;
  }

  /// As one run, if the rows of every operand follow each other.
  void run_kernel(Block& block) const {
    bool one_run = block.out_stride == block.columns;
    for (const Block::Input& input : std::span(block.inputs, map_.input_count)) {
      one_run = one_run && input.stride == (input.broadcast ? 0 : block.columns);
    }
    if (one_run) block.columns *= std::exchange(block.rows, 1);
    map_.kernel(block);
  }

  void run_staged(Block& block) const {
    alignas(64) std::byte staging[Loops::kMostInputs][kStagingBytes];
    for (int input = 0; input < map_.input_count; ++input) {
      if (readable(input)) continue;
      Block::Input& source = block.inputs[input];
      const int64_t column_stride = loops_.columns().strides[input];
      if (loops_.access[input] == Access::transposed) {
        const TransposeKernel transpose = transpose_kernel(isa_, size_);
        if (map_.fusion == Fusion::copy)
          return transpose(source.data, column_stride, block.columns, block.rows, block.out,
                           block.out_stride);
        transpose(source.data, column_stride, block.columns, block.rows, staging[input],
                  block.columns);
      } else {
        (size_ == 2   ? gather<uint16_t>
         : size_ == 4 ? gather<uint32_t>
                      : gather<uint64_t>)(source.data, source.stride, column_stride, block.rows,
                                          block.columns, staging[input]);
      }
      source = {staging[input], block.columns, false};
    }
    run_kernel(block);
  }

  void run_band(Block& block) const {
    Band band{block.rows,
              block.columns,
              {block.inputs[source_].data, loops_.columns().strides[source_], false},
              block.out,
              block.out_stride,
              stream_};
    if (method_ == Method::fused_band && map_.input_count == 2) {
      const int64_t column_stride = loops_.columns().strides[1 - source_];
      band.other = block.inputs[1 - source_];
      band.other_layout = column_stride == 1 ? Band::Other::like_output : Band::Other::like_source;
      if (column_stride != 1) band.other.stride = column_stride;
      band.multiply = map_.fusion == Fusion::multiply;
    }
    band_kernel(isa_, size_)(band);
    if (method_ == Method::fused_band) return;
    block.inputs[source_] = {block.out, block.out_stride, false};
    run_kernel(block);
  }

  const Map& map_;
  const Loops& loops_;
  Isa isa_;
  int64_t size_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  Method method_ = Method::direct;
  /// The input that bands transpose.
  int source_ = 0;
  int threads_ = 1;
  bool stream_ = false;
  Position counts_;
  int64_t tiles_ = 1;
};

}  // namespace

void run_map(std::string_view op, const Map& map, const ConstView& x, const ConstView* y,
             const View& out, const Execution& execution) {
  // The commonest small call costs no more than it takes to recognise.
  bool one_run = true;
  for (const ConstView* input : {&x, y})
    one_run = one_run && (input == nullptr ||
                          (input->dtype == out.dtype && input->shape.rank() == out.shape.rank()));
  int64_t elements = 1;
  for (int axis = out.shape.rank(); axis-- > 0 && one_run; elements *= out.shape[axis]) {
    const auto fits = [&](const auto& view) {
      return view.shape[axis] == out.shape[axis] && view.strides[axis] == elements;
    };
    one_run = fits(out) && fits(x) && (y == nullptr || fits(*y)) && out.shape[axis] > 0;
  }
  if (one_run && elements <= kMostElementsAlone) {
    return map.kernel({1,
                       elements,
                       {{map.inputs[0], 0, false}, {map.inputs[1], 0, false}},
                       map.out,
                       0,
                       map.alpha,
                       false});
  }
  const Loops loops = classify(op, x, y, out);
  if (loops.elements > 0) Tiling(map, loops, execution).run();
}

}  // namespace kernels::tensor
