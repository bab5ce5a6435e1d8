// What the kernels of softmax attention share: a block's part of the work, and the running softmax.
#pragma once

#include "kernels/gpu/attention_kernels.h"
#include "kernels/gpu/partials.cuh"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu::attend {

/// A block's queries and keys.
struct Part {
  int panel, split, sheet, kv_head, first_row, rows, keys, least_seen, first_key, end_key;
  int64_t output_row, kv_offset;
  int found_non_finite = 0;

  KERNELS_DEVICE Part(const Flash& flash, uint32_t index, int tile_rows, int tile_keys) {
    panel = flash.panels.split(index);
    split = flash.splits.split(index);
    const Bands::Place place = flash.bands.place(index);
    sheet = place.row;
    kv_head = flash.sheets_per_kv_head.quotient(sheet);
    // The last queries see the most keys, so they go first.
    first_row = (flash.tiles - 1 - place.column) * tile_rows;
    rows = min(tile_rows, flash.sheet_rows - first_row);
    output_row = int64_t{sheet} * flash.sheet_rows + first_row;
    kv_offset = kv_head * int64_t{flash.keys} * flash.inputs.head_size;
    keys = flash.keys;
    if (flash.used_keys != nullptr)
      keys = max(min(keys, flash.used_keys[flash.sheets_per_item.quotient(sheet)]), 0);
    const bool one_head = flash.sheet_rows == static_cast<int>(flash.queries.value());
    const int most_seen = one_head ? max(seen_by(flash, rows - 1), 0) : keys;
    least_seen = seen_by(flash, one_head ? 0 : -first_row);
    const int length = split_length(keys, flash.splits, tile_keys);
    first_key = split * length;
    end_key = first_key + min(length, most_seen - first_key);
  }

  /// How many keys one of its rows sees; 0 or less for none.
  KERNELS_DEVICE int seen_by(const Flash& flash, int row) const {
    uint32_t head = first_row + row;
    const int position = flash.queries.split(head);
    return keys - (static_cast<int>(flash.queries.value()) - 1 - position) * flash.seen_step;
  }

  /// Gives −∞ to the scores that a warp's queries don't see.
  template <class Scores>
  KERNELS_DEVICE void hide(const Flash& flash, Scores& scores, int warp_row, int warp_key) const {
#pragma unroll
    for (int r = 0; r < Scores::kRows; ++r) {
      const int seen =
          min(seen_by(flash, warp_row + Scores::row(r)), end_key) - warp_key - Scores::column(0);
#pragma unroll
      for (int c = 0; c < Scores::kColumns; ++c) {
        if (Scores::column(c) - Scores::column(0) >= seen) scores.values[r][c] = -kInfinity<float>;
      }
    }
  }
};

/// For a lane's rows, the greatest score so far and the total of its own columns' weights. With
/// 16-bit arrays the greatest may lag until a weight would pass 2^8, and so after the first tiles
/// the sums seldom have to be brought to a new scale.
template <class T, class Scores>
struct RunningSoftmax {
  static constexpr int kRows = Scores::kRows;

  float greatest[kRows];
  float totals[kRows] = {};

  KERNELS_DEVICE RunningSoftmax() {
#pragma unroll
    for (float& each : greatest) each = kNoScore;
  }

  /// Turns scores into weights. If the scale changes, it first calls `rescale(row, factor)`.
  template <class Rescale>
  KERNELS_DEVICE void weigh(Scores& scores, float scale, const Rescale& rescale) {
    constexpr bool kHalves = sizeof(T) == 2;
    // Fused with the scaling, the difference from a huge score would be far from 0.
    constexpr float kMostFused = kHalves ? 0x1p12F : 0;
    float most[kRows];
    bool outgrown = false;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float halves[2] = {greatest[r], scores.values[r][0]};
#pragma unroll
      for (int c = 1; c < Scores::kColumns; ++c)
        halves[c % 2] = fmaxf(halves[c % 2], scores.values[r][c]);
      most[r] = fmaxf(halves[0], halves[1]);
      outgrown |= (most[r] - greatest[r]) * scale > (kHalves ? 8 : 0) ||
                  (kHalves && !(fabsf(greatest[r] * scale) < kMostFused));
    }
    float offsets[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) offsets[r] = greatest[r] * scale;
    if (ballot(outgrown) != 0) {
      bool huge = false;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const float latest = Scores::along_row(most[r], Greatest());
        const float share = fast_exp2((greatest[r] - latest) * scale);
        greatest[r] = latest;
        offsets[r] = latest * scale;
        huge |= !(fabsf(offsets[r]) < kMostFused);
        totals[r] *= share;
        rescale(r, share);
      }
      if (kHalves && ballot(huge) != 0) {
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          offsets[r] = 0;
#pragma unroll
          for (float& score : scores.values[r]) score -= greatest[r];
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (float& score : scores.values[r]) {
        score =
            fast_exp2(kHalves ? fmaf(score, scale, -offsets[r]) : (score - greatest[r]) * scale);
        totals[r] += score;
      }
    }
  }
};

}  // namespace kernels::gpu::attend
