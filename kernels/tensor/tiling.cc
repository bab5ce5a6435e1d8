#include "kernels/tensor/tiling.h"

#include <cstring>

#include "kernels/tensor/pattern.h"

namespace kernels::tensor {
namespace {

/// One core moves a byte through its second cache in about this many nanoseconds.
constexpr double kNanosecondsAByte = 0.008;
/// Two staged inputs leave a third of the first cache for the output.
constexpr int64_t kStagingBytes = 16 << 10;
/// A band this wide is still in the second cache when an operation is applied to it in place.
constexpr int64_t kBandColumns = 4096;
/// The hardware's prefetchers follow runs from about this length on.
constexpr int64_t kLongRunBytes = 1024;

template <class Bits>
void gather(const void* from, int64_t row_stride, int64_t column_stride, int64_t rows,
            int64_t columns, void* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(static_cast<Bits*>(to) + row * to_stride + column,
                  static_cast<const Bits*>(from) + row * row_stride + column * column_stride,
                  sizeof(Bits));
    }
  }
}

/// Whether the vector loop can read an input where it lies.
bool is_readable(const Map& map, const Loops& loops, int input) {
  if (input >= map.input_count) return true;
  const Access access = loops.access[input];
  // A costly function is applied to whole vectors, and several at once.
  if (access == Access::contiguous)
    return map.nanoseconds == 0 || loops.columns().size * map.element_size >= kLongRunBytes ||
           loops.rows().out_stride != loops.columns().size ||
           loops.rows().strides[input] == loops.columns().size || loops.rows().size == 1;
  return access == Access::broadcast && map.input_count == 2 &&
         (input == 1 || loops.access[1] != Access::broadcast);
}

double bytes_an_element(const Map& map) {
  return static_cast<double>(map.element_size) * (map.input_count + 1);
}

/// For this many elements, each moved `passes` times.
int threads_for_map(const Map& map, int64_t elements, int passes, const Execution& execution) {
  return threads_for_elements(
      elements, bytes_an_element(map) * kNanosecondsAByte * passes + map.nanoseconds, execution);
}

/// A block of this size at the start of every operand.
Block first_block(const Map& map, const Loops& loops, int64_t rows, int64_t columns, bool stream) {
  Block block{rows, columns, {}, map.out, loops.rows().out_stride, map.alpha, stream};
  for (int input = 0; input < map.input_count; ++input) {
    block.inputs[input] = {map.inputs[input], loops.rows().strides[input],
                           loops.access[input] == Access::broadcast};
  }
  return block;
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
  /// With `patterns`, those of the strided inputs.
  Tiling(const Map& map, const Loops& loops, const Pattern* patterns, const Execution& execution)
      : map_(map),
        loops_(loops),
        patterns_(patterns),
        isa_(execution.isa),
        size_(map.element_size),
        tile_rows_(loops.rows().size),
        tile_columns_(loops.columns().size) {
    choose_method();
    threads_ = threads_for_map(map, loops.elements, method_ == Method::direct ? 1 : 2, execution);
    order_loops();
    stream_ = !scattered_ && should_stream(bytes_an_element(map) * loops.elements);
    if (method_ == Method::direct) size_direct_tiles();
    if (method_ == Method::staged) size_staged_tiles();
    if (in_bands()) size_bands();
    if (patterns_ != nullptr && method_ != Method::direct) fit_tiles_to_groups();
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
      for (int64_t place = 0, rest = share.begin; rest > 0; rest /= counts_[order_[place++]])
        tile[order_[place]] = rest % counts_[order_[place]];
      Staging staging;
      for (int64_t left = share.size(); left > 0; --left) {
        Block block = block_at(tile);
        for (const int loop : std::span(order_).first(loops_.count)) {
          if (++tile[loop] < counts_[loop]) break;
          tile[loop] = 0;
        }

        if (method_ == Method::staged) {
          run_staged(block, staging);
        } else if (in_bands()) {
          run_band(block);
        } else {
          map_.kernel(block);
        }
      }
      if (stream_) finish_streaming();
    });
  }

 private:
  using Position = std::array<int64_t, Loops::kMostLoops>;

  /// A thread's tiles of the inputs that are put in order, and where each last came from.
  struct Staging {
    alignas(64) std::byte tiles[Loops::kMostInputs][kStagingBytes];
    std::array<const void*, Loops::kMostInputs> sources{};
    std::array<std::pair<int64_t, int64_t>, Loops::kMostInputs> sizes{};
  };

  bool in_bands() const { return method_ == Method::band || method_ == Method::fused_band; }

  bool readable(int input) const { return is_readable(map_, loops_, input); }

  /// Tiles follow the output's order, unless that would leave an input's short runs half used:
  /// the loop that continues those then moves fastest.
  void order_loops() {
    for (int place = 0; place < loops_.count; ++place) order_[place] = loops_.count - 1 - place;
    if (loops_.count == 2 || loops_.elements * size_ <= caches().l1) return;
    int64_t nearest = kLongRunBytes / size_;
    int fastest = -1;
    for (int input = 0; input < map_.input_count; ++input) {
      const int64_t across = std::max(std::abs(loops_.rows().strides[input]),
                                      std::abs(loops_.columns().strides[input]));
      for (int loop = 0; loop < loops_.count - 1; ++loop) {
        const int64_t stride = std::abs(loops_.loops[loop].strides[input]);
        if (loop == loops_.row_loop || stride == 0 || stride >= std::min(nearest, across)) continue;
        nearest = stride;
        fastest = loop;
      }
    }
    if (fastest < 0) return;
    const auto place = std::ranges::find(order_, fastest);
    std::rotate(order_.begin(), place, place + 1);
    scattered_ = true;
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
    if (map_.fusion == Fusion::copy ||
        (map_.fusion != Fusion::none && fits_a_square && patterns_ == nullptr)) {
      method_ = Method::fused_band;
    } else if (readable(other)) {
      method_ = Method::band;
    }
  }

  /// Scattered stores cost more than scattered loads, so a tile is a long run of the output, and
  /// its inputs' lines wait in the second cache for the next one.
  int64_t scattered_rows() const {
    const int64_t most = std::max<int64_t>(16, 32 * kLongRunBytes / (tile_columns_ * size_));
    return ceil_div(tile_rows_, ceil_div(tile_rows_, most));
  }

  void size_direct_tiles() {
    const int64_t rows = tile_rows_;
    if (loops_.row_loop != loops_.count - 2) {
      // The loops between come back to the same cache lines.
      tile_rows_ = std::min<int64_t>(rows, 64);
    } else if (scattered_) {
      tile_rows_ = scattered_rows();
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
    const bool transposes = std::ranges::count(loops_.access, Access::transposed) > 0;
    if (scattered_ && !transposes && patterns_ == nullptr) tile_rows_ = scattered_rows();
    if (!transposes) {
      tile_columns_ = std::min(tile_columns_, area);
      tile_rows_ = std::min(tile_rows_, area / tile_columns_);
      return;
    }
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
    if (scattered_) {
      // The source's runs are taken whole, and the next tile continues them.
      tile_columns_ = std::min(tile_columns_, 4 * kLongRunBytes / size_);
      return;
    }
    tile_columns_ = std::min(tile_columns_, kBandColumns);
    // Taller where they are narrow, to spread the cost of a call; and where the source comes from
    // memory in lines that two bands would share.
    const bool splits_lines = loops_.columns().strides[source_] * size_ % 64 != 0 &&
                              should_stream(2.0 * loops_.elements * size_);
    const int64_t least = Band::kRows * (stream_ ? 4 : splits_lines ? 8 : 1);
    tile_rows_ =
        std::min(tile_rows_, std::max(least, round_down(kBandColumns / tile_columns_, least)));
  }

  /// Each tile must start a group.
  void fit_tiles_to_groups() {
    stream_ = stream_ && !in_bands();
    if (tile_columns_ == loops_.columns().size) return;
    const int64_t group = patterns_[readable(0) ? 1 : 0].elements;
    tile_columns_ = std::max(group, round_down(tile_columns_, group));
    if (!in_bands()) tile_rows_ = std::min(tile_rows_, kStagingBytes / size_ / tile_columns_);
  }

  bool is_patterned(int input) const { return patterns_ != nullptr && !readable(input); }

  int64_t step(int loop) const {
    return loop == loops_.count - 1 ? tile_columns_ : loop == loops_.row_loop ? tile_rows_ : 1;
  }

  Block block_at(const Position& tile) const {
    const auto extent = [&](int loop) {
      return tile[loop] + 1 < counts_[loop] ? step(loop)
                                            : loops_.loops[loop].size - tile[loop] * step(loop);
    };
    Block block =
        first_block(map_, loops_, extent(loops_.row_loop), extent(loops_.count - 1), stream_);
    for (int loop = 0; loop < loops_.count; ++loop) {
      const int64_t bytes = tile[loop] * step(loop) * size_;
      block.out = advance(block.out, bytes * loops_.loops[loop].out_stride);
      for (int input = 0; input < map_.input_count; ++input) {
        block.inputs[input].data =
            advance(block.inputs[input].data, bytes * loops_.loops[loop].strides[input]);
      }
    }
    for (int input = 0; input < map_.input_count && tile[loops_.count - 1] > 0; ++input) {
      if (!is_patterned(input)) continue;
      const int64_t groups = tile[loops_.count - 1] * tile_columns_ / patterns_[input].elements;
      block.inputs[input].data =
          advance(block.inputs[input].data, groups * patterns_[input].stride * size_);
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

  /// Puts a block of an input in order, as rows `to_stride` apart.
  void stage(const Block& block, int input, void* to, int64_t to_stride) const {
    const Block::Input& source = block.inputs[input];
    const int64_t column_stride = loops_.columns().strides[input];
    if (patterns_ != nullptr) {
      const PatternKernels& kernels = pattern_kernels(isa_, size_);
      (loops_.access[input] == Access::transposed ? kernels.transpose : kernels.gather)(
          patterns_[input], {block.rows, block.columns, {source}, to, to_stride, 0, false});
    } else if (loops_.access[input] == Access::transposed) {
      transpose_kernel(isa_, size_)(source.data, column_stride, block.columns, block.rows, to,
                                    to_stride);
    } else if (loops_.access[input] == Access::contiguous) {
      copy_kernel(isa_, size_)({block.rows, block.columns, {source}, to, to_stride, 0, false});
    } else {
      (size_ == 2   ? gather<uint16_t>
       : size_ == 4 ? gather<uint32_t>
                    : gather<uint64_t>)(source.data, source.stride, column_stride, block.rows,
                                        block.columns, to, to_stride);
    }
  }

  void run_staged(Block& block, Staging& staging) const {
    if (map_.fusion == Fusion::copy) return stage(block, 0, block.out, block.out_stride);
    for (int input = 0; input < map_.input_count; ++input) {
      if (readable(input)) continue;
      // What every tile repeats is put in order once.
      const std::pair size(block.rows, block.columns);
      if (staging.sources[input] != block.inputs[input].data || staging.sizes[input] != size) {
        stage(block, input, staging.tiles[input], block.columns);
        staging.sources[input] = block.inputs[input].data;
        staging.sizes[input] = size;
      }
      block.inputs[input] = {staging.tiles[input], block.columns, false};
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
    patterns_ != nullptr ? stage(block, source_, block.out, block.out_stride)
                         : band_kernel(isa_, size_)(band);
    if (method_ == Method::fused_band) return;
    block.inputs[source_] = {block.out, block.out_stride, false};
    run_kernel(block);
  }

  const Map& map_;
  const Loops& loops_;
  const Pattern* patterns_;
  Isa isa_;
  int64_t size_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  Method method_ = Method::direct;
  /// The input that bands transpose.
  int source_ = 0;
  int threads_ = 1;
  bool stream_ = false;

  /// Whether the tiles leave the output's order.
  bool scattered_ = false;

  /// The loops, from the one that moves fastest.
  std::array<int, Loops::kMostLoops> order_{};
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
  const auto is_one_task = [&](int64_t count) {
    return count <= kMostElementsAlone || (threads_for_map(map, count, 1, execution) == 1 &&
                                           !should_stream(bytes_an_element(map) * count));
  };
  if (one_run && is_one_task(elements)) {
    return map.kernel({1,
                       elements,
                       {{map.inputs[0], 0, false}, {map.inputs[1], 0, false}},
                       map.out,
                       0,
                       map.alpha,
                       false});
  }
  const Loops loops = classify(op, x, y, out);
  if (loops.elements == 0) return;
  PatternedLoops patterned;
  if (find_patterns(loops, map.input_count, pattern_kernels(execution.isa, map.element_size),
                    patterned))
    return Tiling(map, patterned.loops, patterned.patterns.data(), execution).run();
  if (loops.count == 2 && is_one_task(loops.elements) && is_readable(map, loops, 0) &&
      is_readable(map, loops, 1))
    return map.kernel(first_block(map, loops, loops.rows().size, loops.columns().size, false));
  Tiling(map, loops, nullptr, execution).run();
}

}  // namespace kernels::tensor
