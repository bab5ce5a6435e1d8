// The register-tile multiply behind function pointers, and how a block is cut into tiles.
//
// A tile is a few rows by a few vectors of c, held in registers. At each step of the depth it
// loads those vectors from a row of b, and broadcasts one word of a for each of its rows. A word
// is a float, a double, or two bf16 values that are neighbours along the depth.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/core/dtype.h"
#include "kernels/core/execution.h"
#include "kernels/core/prefetch.h"

namespace kernels::gemm {

/// How b's elements lie in memory. f16 and bf16 are widened as they are loaded, and meet an a of
/// floats.
enum class Format : int32_t { f32, f64, f16, bf16, bf16_pairs };

/// The format of a floating type's elements as they lie.
constexpr Format stored_format(DType dtype) {
  if (size_of(dtype) == 2) return dtype == DType::f16 ? Format::f16 : Format::bf16;
  return dtype == DType::f64 ? Format::f64 : Format::f32;
}

/// Whether the instruction set multiplies Format::bf16_pairs.
constexpr bool has_pairs(Isa isa) { return isa == Isa::avx512_bf16; }

inline constexpr int kMaxTileRows = 8;
inline constexpr int kMaxTileVectors = 4;

/// A cursor over rows of memory that will be needed next. Tiles prefetch at it and move it on at
/// every step, since prefetches that come in bursts stall the loads behind them.
struct Lookahead {
  const std::byte* next = nullptr;
  const std::byte* row_end = nullptr;
  /// Bytes a step: at most a tile's width.
  int64_t step = 0;
  int64_t stride = 0;
  int64_t row_bytes = 0;

  /// A cursor that passes over `rows` runs of `bytes` bytes in `steps` steps, if tiles `width`
  /// bytes wide are enough for that.
  static Lookahead over(const void* first, int64_t stride, int64_t rows, int64_t bytes,
                        int64_t steps, int64_t width);

  /// A cursor that starts at `first` and goes straight on, by `bytes` in every `steps` steps.
  static Lookahead along(const void* first, int64_t bytes, int64_t steps);

  Lookahead moved(int64_t bytes) const {
    return {next + bytes, row_end + bytes, step, stride, row_bytes};
  }

  void advance() {
    next += step;
    if (next >= row_end) {
      row_end += stride;
      next = row_end - row_bytes;
    }
  }
};

/// What the tiles of a block have in common. Strides are in bytes.
struct Product {
  /// kNarrow, for pairs only, says that c holds bf16; it can't go with kAccumulate.
  enum Flags : uint32_t {
    kScale = 1,
    kAccumulate = 2,
    kBias = 4,
    kRelu = 8,
    kPrefetchC = 16,
    kNarrow = 32
  };

  /// In words.
  int64_t depth = 0;
  int64_t a_row = 0;
  int64_t a_step = 0;
  int64_t b_step = 0;
  /// From one panel of b (a tile's width of columns) to the next.
  int64_t b_panel = 0;
  int64_t c_row = 0;
  /// c = relu(alpha · sum + c + bias), each part only under its flag.
  uint32_t flags = 0;
  double alpha = 1;
  /// If not null, each step prefetches a tile's width at this cursor.
  Lookahead* lookahead = nullptr;
};

struct Sweep;
using TileKernel = void (*)(const Product&, const Sweep&, const std::byte* a, const std::byte* b,
                            std::byte* c, const std::byte* bias);

/// A rectangle of tiles of one shape, visited a row of tiles at a time.
struct Sweep {
  TileKernel kernel;
  int64_t first_row;
  int64_t row_tiles;
  int64_t first_panel;
  int64_t first_column;
  int64_t panels;
  /// The lanes of each tile's last vector that are columns of c.
  int64_t last_lanes;
};

/// One instruction set's tiles for one format.
struct TileFamily {
  int lanes;
  int max_vectors;
  /// Whether b's last vector may be cut short by the end of its memory. If not, b is padded.
  bool reads_ragged;
  /// By the number of vectors less one.
  std::array<int, kMaxTileVectors> max_rows;
  /// By vectors less one, then rows less one.
  std::array<std::array<TileKernel, kMaxTileRows>, kMaxTileVectors> kernels;

  /// The vectors a panel that suit a block of this size.
  int panel_vectors(int64_t rows, int64_t columns) const;
};

const TileFamily& tile_family(Isa isa, Format format);

/// A block cut into tiles: whole panels and a narrower last one, each in tiles of two neighbouring
/// heights, so that no tile is left with too few rows to keep the multipliers busy.
class Tiling {
 public:
  Tiling() = default;
  Tiling(const TileFamily& family, int64_t rows, int64_t columns, int panel_vectors);

  void multiply(const Product& product, const void* a, const void* b, void* c,
                const void* bias = nullptr) const {
    for (int index = 0; index < count_; ++index) {
      sweeps_[index].kernel(product, sweeps_[index], static_cast<const std::byte*>(a),
                            static_cast<const std::byte*>(b), static_cast<std::byte*>(c),
                            static_cast<const std::byte*>(bias));
    }
  }

 private:
  void add(const TileFamily& family, int64_t rows, int64_t vectors, Sweep sweep);

  int count_ = 0;
  std::array<Sweep, 4> sweeps_;
};

/// The last few tilings asked for: making one takes several divisions.
class TilingMemo {
 public:
  TilingMemo(const TileFamily& family, int panel_vectors)
      : family_(&family), panel_vectors_(panel_vectors) {}

  /// Valid until the next call.
  const Tiling& of(int64_t rows, int64_t columns) {
    for (const Entry& entry : entries_) {
      if (entry.rows == rows && entry.columns == columns) return entry.tiling;
    }
    Entry& entry = entries_[made_++ % entries_.size()];
    entry = {rows, columns, Tiling(*family_, rows, columns, panel_vectors_)};
    return entry.tiling;
  }

 private:
  struct Entry {
    int64_t rows = 0;
    int64_t columns = 0;
    Tiling tiling;
  };

  const TileFamily* family_;
  int panel_vectors_;
  std::array<Entry, 4> entries_;
  size_t made_ = 0;
};

}  // namespace kernels::gemm
