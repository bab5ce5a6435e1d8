// What the planners and the kernels that work on tiles agree on.
#pragma once

#include <algorithm>

#include "kernels/core/integers.h"
#include "kernels/gpu/launch.h"

namespace kernels::gpu {

inline constexpr int kTileThreads = 128;
inline constexpr int kTileWarps = kTileThreads / kWarp;

/// How many blocks of this much shared memory fit a multiprocessor; CUDA adds 1 KiB to each.
inline int64_t blocks_that_fit(int64_t shared_bytes, const DeviceInfo& device) {
  return std::max<int64_t>((device.shared_bytes + 1024) / (shared_bytes + 1024), 1);
}

/// The blocks that the device runs at once, if a multiprocessor has registers for `most`.
inline int64_t resident_blocks(int most, int64_t shared_bytes, const DeviceInfo& device) {
  return device.multiprocessors * std::min<int64_t>(most, blocks_that_fit(shared_bytes, device));
}

/// An order of rows × columns of tiles in which those that run together share their operands in
/// the L2 cache: a band of rows at a time, column by column.
class Bands {
 public:
  struct Place {
    int row;
    int column;
  };

  Bands() = default;
  Bands(int64_t rows, int64_t columns, int64_t band_rows) {
    band_rows = std::clamp<int64_t>(band_rows, 1, rows);
    const int64_t bands = ceil_div(rows, band_rows);
    band_rows = ceil_div(rows, bands);
    last_band_ = static_cast<uint32_t>((rows - 1) / band_rows);
    band_ = Divisor(band_rows * columns);
    rows_ = Divisor(band_rows);
    last_rows_ = Divisor(rows - last_band_ * band_rows);
  }

  constexpr Place place(uint32_t index) const {
    uint32_t within = band_.split(index);
    const uint32_t row = index == last_band_ ? last_rows_.split(within) : rows_.split(within);
    return {static_cast<int>(index * rows_.value() + row), static_cast<int>(within)};
  }

 private:
  Divisor band_;
  Divisor rows_;
  Divisor last_rows_;
  uint32_t last_band_ = 0;
};

/// A sum cut into equal ranges for different blocks.
struct Split {
  int count;
  /// Of each range but the last.
  int length;

  /// About `wanted` ranges, each a multiple of `step` and none empty.
  static Split of(int64_t total, int64_t wanted, int64_t step) {
    const int64_t steps = std::max<int64_t>(ceil_div(total, step), 1);
    const int64_t each = ceil_div(steps, std::clamp<int64_t>(wanted, 1, steps));
    return {static_cast<int>(ceil_div(steps, each)), static_cast<int>(each * step)};
  }
};

/// The length of each of `count` such ranges, for a kernel that learns the total as it runs.
constexpr int split_length(int total, const Divisor& count, int step) {
  return static_cast<int>(count.quotient((total + step - 1) / step + count.value() - 1)) * step;
}

/// log2 of the neighbouring lanes that share each of `sums` sums of `splits` terms: several only
/// while there are too few sums to occupy a device.
constexpr int merging_lane_bits(int64_t sums, int splits) {
  int bits = 0;
  while (bits < 5 && splits >> bits > 4 && sums << bits < 32768) ++bits;
  return bits;
}

/// A size to within a factor of four, for the name of a kernel in a Policy.
inline std::string rough(int64_t size) {
  return std::to_string(int64_t{1} << (bits_for(size) & ~1));
}

/// Sizes that kernels keep in an int stay this far below 2^31, to leave room for rounding up.
inline constexpr int64_t kIndexRoom = 1 << 16;

}  // namespace kernels::gpu
