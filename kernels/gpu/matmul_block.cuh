// A block's part of a product, whatever its operands are read from.
#pragma once

#include "kernels/gpu/matmul_output.cuh"
#include "kernels/gpu/tile.cuh"

namespace kernels::gpu::product {

/// Which part that is.
struct Part {
  int row;
  int column;
  int batch;
  int split;
};

/// Four warps on kM rows of the result:
///
///   128 × 128  a quarter each
///    64 × 64   a quarter each, or in f32 multiply-adds a half each over half of the depth
///    16 × 64   all of it each, over a quarter of the depth
///
/// Sharing the depth leaves a lane enough sums that shared memory keeps up with its arithmetic.
template <class T, Math kMath, int kM, bool kLeftAlongDepth, bool kRightAlongDepth>
struct Block {
  using Real = Compute<T>;
  static constexpr bool kFma = kMath == Math::fma;
  static constexpr int kN = kM == 128 ? 128 : 64;
  static constexpr int kSlices = kM == 16 ? 4 : kM == 64 && kFma && sizeof(T) < 8 ? 2 : 1;
  static constexpr int kWarpM = kM == 16 ? 16 : kM / 2;
  static constexpr int kWarpN = kSlices > 1 ? kN : kN / 2;
  /// 128 bytes, a whole line of the cache, but for the tile whose steps are long enough with less.
  static constexpr int kDepth = kFma && kM == 128 ? 16 : 128 / sizeof(T);
  static constexpr int kResident = kM == 128 ? 2 : 3;

  /// An operand in memory. Its tiles lie in shared memory as they do there.
  template <int kCount, bool kAlongDepth, bool kOtherAlongDepth>
  class Stored {
   public:
    static constexpr int kLines = kAlongDepth ? kCount : kDepth;
    static constexpr int kLength = kAlongDepth ? kDepth : kCount;
    static constexpr int kPitch = kLength + padding_for<T>(kMath, kAlongDepth, kOtherAlongDepth);
    static constexpr int kElements = kLines * kPitch;

    static KERNELS_DEVICE int offset(int index, int depth) {
      return kAlongDepth ? index * kPitch + depth : depth * kPitch + index;
    }

    /// From row or column `first` of `count`.
    KERNELS_DEVICE Stored(const Operand& operand, int batch, int first, int count, int depths)
        : operand_(operand),
          origin_(static_cast<const T*>(operand.data) + batch * operand.batch_stride +
                  first * (kAlongDepth ? operand.line_stride : 1)),
          lines_(kAlongDepth ? count - first : depths),
          length_(operand.length - (kAlongDepth ? 0 : first)) {}

    /// Starts the copies of the tile at that depth.
    KERNELS_DEVICE void fetch(T* shared, int depth) const {
      copy_tile<kLines, kLength, kPitch>(shared, origin_ + distance(depth), operand_.line_stride,
                                         lines_ - (kAlongDepth ? 0 : depth),
                                         length_ - (kAlongDepth ? depth : 0), operand_.aligned);
    }

    /// Whether `fetch_part` will do for tiles of the full depth.
    KERNELS_DEVICE bool is_regular() const {
      return Wide::suit(kAlongDepth ? kLength : length_, operand_.aligned);
    }

    KERNELS_DEVICE void fetch_part(T* shared, int depth, int part, int parts) const {
      Wide(threadIdx.x, origin_, operand_.line_stride, kAlongDepth ? lines_ : 2 * kLines,
           kAlongDepth ? kLength : length_)
          .start(shared, distance(depth), part, parts);
    }

   private:
    using Wide = Pieces<kLines, kLength, kPitch, T>;

    KERNELS_DEVICE int64_t distance(int depth) const {
      return depth * (kAlongDepth ? 1 : operand_.line_stride);
    }

    const Operand& operand_;
    const T* origin_;
    int lines_;
    int length_;
  };
  using Left = Stored<kM, kLeftAlongDepth, kRightAlongDepth>;
  using Right = Stored<kN, kRightAlongDepth, kLeftAlongDepth>;
  static constexpr int kSlotElements = Left::kElements + Right::kElements;

  static constexpr TileShape shape(int extra_bytes = 0) {
    return {kM, kN, kDepth, kSlices, kSlotElements * sizeof(T), extra_bytes, kResident, !kFma};
  }

  static KERNELS_DEVICE Part part(const Tiling& tiling) {
    uint32_t rest = blockIdx.x;
    const Bands::Place place = tiling.bands.place(tiling.tiles.split(rest));
    const int batch = tiling.batch.split(rest);
    return {place.row * kM, place.column * kN, batch, static_cast<int>(rest)};
  }

  /// `right` is a Right, or has its three functions.
  template <class Source>
  static KERNELS_DEVICE void run(const Operand& operand, const Source& right, const Part& part,
                                 const Tiling& tiling, const Output& output) {
    const Left left(operand, part.batch, part.row, tiling.m, tiling.depth);
    const int first = part.split * tiling.split_depth;
    const int depths = min(tiling.depth - first, tiling.split_depth);
    const auto slot_of = [](int slot) { return dynamic_shared<T>() + slot * kSlotElements; };
    const auto fetch = [&](int step, int slot) {
      left.fetch(slot_of(slot), first + step * kDepth);
      right.fetch(slot_of(slot) + Left::kElements, first + step * kDepth);
    };
    Tile tile;
    // A warp's depth is cut into single instructions, so that the copies can go between them.
    constexpr int kParts = kFma ? 1 : kDepth / kSlices / Tile::kStep;
    const auto multiply = [&](int slot, int index) {
      constexpr int kEach = kDepth / kSlices / kParts;
      const int depth = (slice() * kParts + index) * kEach;
      tile.template multiply<kEach, Left::kPitch, Right::kPitch>(
          slot_of(slot) + Left::offset(warp_row(), depth),
          slot_of(slot) + Left::kElements + Right::offset(warp_column(), depth));
    };

    Pipeline pipeline(tiling.slots, (depths + kDepth - 1) / kDepth, fetch);
    if (kBuildsTensor && tiling.slots > 1 && left.is_regular() && right.is_regular()) {
      pipeline.overlap(depths / kDepth, [&](int slot, int step, int target) {
#pragma unroll
        for (int index = 0; index < kParts; ++index) {
          if (!kFma) multiply(slot, index);
          left.fetch_part(slot_of(target), first + step * kDepth, index, kParts);
          right.fetch_part(slot_of(target) + Left::kElements, first + step * kDepth, index, kParts);
          if (kFma) multiply(slot, index);
        }
      });
    }
    pipeline.finish(fetch, [&](int /*step*/, int slot) {
#pragma unroll
      for (int index = 0; index < kParts; ++index) multiply(slot, index);
    });
    finish(tile, part, tiling, output);
  }

 private:
  using Tile = WarpTile<T, kMath, kWarpM, kWarpN, kLeftAlongDepth, kRightAlongDepth>;

  static KERNELS_DEVICE int warp_row() { return kM == 16 ? 0 : warp_index() % 2 * kWarpM; }
  static KERNELS_DEVICE int warp_column() { return kSlices > 1 ? 0 : warp_index() / 2 * kWarpN; }
  static KERNELS_DEVICE int slice() { return warp_index() / (kTileWarps / kSlices); }

  /// The sums go through shared memory, from where a warp writes whole lines in either orientation.
  static KERNELS_DEVICE void finish(const Tile& tile, const Part& part, const Tiling& tiling,
                                    const Output& output) {
    const bool transposed = tiling.transposed;
    const int length = transposed ? kM : kN;
    // With these pitches the tensor cores' tiles are stored without conflicts.
    const int pitch = transposed ? kM + 4 : kN + 8;
    const int first_line = transposed ? part.column : part.row;
    const int lines = min(transposed ? kN : kM, output.lines - first_line);
    const int staged = tiling.staged_lines;
    const int at_once = transposed ? 4 * kTileThreads / kM : 4 * kTileThreads / kN;
    const int own_line = transposed ? threadIdx.x * 4 / kM : threadIdx.x * 4 / kN;
    const int own_place = threadIdx.x * 4 & (length - 1);
    const int place = (transposed ? part.row : part.column) + own_place;
    const Finisher<T> finisher(output, part.batch, place, output.length - place);
    Real* const shared = dynamic_shared<Real>();

#pragma unroll 1
    for (int done = 0; done < lines; done += staged) {
      __syncthreads();
      Real* const target = shared + slice() * staged * pitch;
      if (transposed) {
        tile.template store_columns<kM + 4>(target + warp_row(), done - warp_column(), staged);
      } else {
        tile.template store_rows<kN + 8>(target + warp_column(), done - warp_row(), staged);
      }
      __syncthreads();
      const auto sums_of = [&](int line) {
        Pack<Real, 4> sums = load<4>(shared + line * pitch + own_place);
#pragma unroll
        for (int other = 1; other < kSlices; ++other) {
          const Pack<Real, 4> more = load<4>(shared + (other * staged + line) * pitch + own_place);
#pragma unroll
          for (int index = 0; index < 4; ++index) sums[index] += more[index];
        }
        return sums;
      };
      const int base = first_line + done;
      const int count = place < output.length ? min(staged, lines - done) : 0;
      if (output.partials != nullptr) {
#pragma unroll 1
        for (int line = own_line; line < count; line += at_once)
          store(partial_at<Real>(output, part.split, part.batch, base + line, place),
                sums_of(line));
      } else if (finisher.is_plain()) {
#pragma unroll 2
        for (int line = own_line; line < count; line += at_once)
          finisher.write_plain(base + line, sums_of(line));
      } else {
#pragma unroll 1
        for (int line = own_line; line < count; line += at_once)
          finisher.write(base + line, sums_of(line));
      }
    }
  }
};

}  // namespace kernels::gpu::product
