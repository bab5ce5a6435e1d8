// Where a thread's runs lie in a Geometry, and how its team combines values.
#pragma once

#include "kernels/gpu/runs.cuh"
#include "kernels/gpu/tensor_lines.h"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu::tensors {

template <class T, bool kColumns>
class Cursor {
 public:
  /// Lines that the thread works on.
  static constexpr int kLines = kColumns ? kVector<T> : 1;

  struct Run {
    Pack<int64_t, 2> offsets;
    Slots slots;
  };

  KERNELS_DEVICE Cursor(const Geometry& geometry, const void* x, uint32_t group)
      : geometry_(geometry), x_(static_cast<const T*>(x)) {
    uint32_t line = group * teams() + team();
    if (line >= geometry.line_count) return;
    lines_ = 1;
    if (kColumns) {
      const uint32_t run = geometry.runs.split(line);
      const int gap = 1 << geometry.gap_bits;
      const int64_t first = int64_t{run & -gap} * kVector<T> + (run & (gap - 1));
      lines_ = slots_within<T>(int64_t{0}, (geometry.size - first + gap - 1) >> geometry.gap_bits);
      offsets_ = {first * geometry.strides[0], first * geometry.strides[1]};
    }
    advance(geometry.lines, line, offsets_);
    if (lines_ != 0) places_ = geometry.place_count;
  }

  KERNELS_DEVICE int team_size() const { return 1 << geometry_.team_bits; }
  KERNELS_DEVICE int teams() const { return blockDim.x >> geometry_.team_bits; }
  KERNELS_DEVICE int team() const {
    return kColumns ? threadIdx.x & (teams() - 1) : threadIdx.x >> geometry_.team_bits;
  }
  KERNELS_DEVICE uint32_t place() const {
    return kColumns ? threadIdx.x >> geometry_.low_bit : threadIdx.x & (team_size() - 1);
  }

  /// Between the slots of a run.
  KERNELS_DEVICE int64_t stride(int array) const {
    return kColumns ? geometry_.strides[array] * (1 << geometry_.gap_bits)
                    : geometry_.strides[array];
  }

  /// The start of each of its lines.
  KERNELS_DEVICE Run start() const { return {offsets_, lines_}; }

  KERNELS_DEVICE Run at(uint32_t place) const {
    Run run = {offsets_, exists(place) ? lines_ : 0};
    if (kColumns) {
      advance(geometry_.places, place, run.offsets);
      return run;
    }
    int64_t first = int64_t{geometry_.runs.split(place)} * kVector<T>;
    advance(geometry_.places, place, run.offsets);
    if (geometry_.shifted) first -= misalignment(x_ + run.offsets[0]);
    if (run.slots != 0) run.slots = slots_within<T>(first, geometry_.size);
    run.offsets[0] += first * geometry_.strides[0];
    run.offsets[1] += first * geometry_.strides[1];

    return run;
  }

  /// Along a line of one loop, the position of a place's slot 0.
  KERNELS_DEVICE int position(uint32_t place) const {
    return kColumns ? place
                    : place * kVector<T> - (geometry_.shifted ? misalignment(x_ + offsets_[0]) : 0);
  }

  /// The runs at places `step` apart. Slots that don't exist hold `fill`.
  template <int kTurns>
  KERNELS_DEVICE void load_places(uint32_t first, uint32_t step, T fill,
                                  RunBits<T> (&runs)[kTurns]) const {
    if (geometry_.run_strides[0] != 0) {
      const T* const start = x_ + opaque(offsets_[0]);
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn) {
        const int place = first + turn * step;
        runs[turn] = repeated(fill);
        if (exists(place))
          runs[turn] = bits_of(load<kVector<T>>(start + int64_t{place} * geometry_.run_strides[0]));
      }
      return;
    }
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const Run run = at(first + turn * step);
      runs[turn] = load_run(x_ + run.offsets[0], stride(0), run.slots, fill);
    }
  }

  KERNELS_DEVICE void store_place(void* out, int place, const Pack<T, kVector<T>>& values) const {
    if (geometry_.run_strides[1] == 0) return store_slots(out, at(place), values);
    if (exists(place))
      store(static_cast<T*>(out) + offsets_[1] + int64_t{place} * geometry_.run_strides[1], values);
  }

  template <class Out, int kCount>
  KERNELS_DEVICE void store_slots(void* out, const Run& run,
                                  const Pack<Out, kCount>& values) const {
    store_run(static_cast<Out*>(out) + run.offsets[1], stride(1), run.slots, values);
  }

  /// Combines the team's values, one for each line. Every thread of the block makes the call.
  template <class Value, class Combine>
  KERNELS_DEVICE Pack<Value, kLines> reduce(Pack<Value, kLines> values, Combine combine) const {
    if constexpr (kColumns) {
      const auto take = [&](const Pack<Value, kLines>& others) {
#pragma unroll
        for (int line = 0; line < kLines; ++line)
          values[line] = combine(values[line], others[line]);
      };
      if (team_size() == 1) return values;
#pragma unroll 1
      for (int mask = teams(); mask < kWarp; mask *= 2) take(shuffle_xor(values, mask));
      KERNELS_SHARED(partials, Pack<Value, kLines>[kMostColumnThreads]);
      if (lane_index() < teams()) partials[threadIdx.x] = values;
      __syncthreads();
      values = partials[team()];
#pragma unroll 1
      for (int step = max(teams(), kWarp), other = team() + step;
           other < static_cast<int>(blockDim.x); other += step)
        take(partials[other]);
      __syncthreads();
      return values;
    } else {
      return {block_reduce(values[0], combine, team_size())};
    }
  }

 private:
  KERNELS_DEVICE bool exists(uint32_t place) const { return place < places_; }

  const Geometry& geometry_;
  const T* x_;
  Pack<int64_t, 2> offsets_ = {};
  Slots lines_ = 0;
  /// None if the thread has no line.
  uint32_t places_ = 0;
};

}  // namespace kernels::gpu::tensors
