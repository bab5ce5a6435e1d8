// The epilogue of every product.
#pragma once

#include "kernels/gpu/math.cuh"
#include "kernels/gpu/matmul_kernels.h"
#include "kernels/gpu/tile_copy.cuh"

namespace kernels::gpu::product {

/// Writes `count` neighbouring places, at most four, of any line of one result.
template <class T>
class Finisher {
 public:
  using Real = Compute<T>;
  using Sums = Pack<Real, 4>;

  KERNELS_DEVICE Finisher(const Output& output, int batch, int place, int count)
      : output_(output), count_(count), whole_(output.aligned && count >= 4), place_(place) {
    bias_ = static_cast<const T*>(output.bias) + batch * output.bias_batch_stride;
    offset_ = batch * output.batch_stride;
    const bool by_place = output.bias != nullptr && !output.bias_by_line;
    biases_ = load_some(bias_ + place, by_place ? count : 0, false);
  }

  /// Whether `write_plain` will do.
  KERNELS_DEVICE bool is_plain() const {
    return whole_ && output_.addend == nullptr && output_.gate == nullptr &&
           output_.activation <= Activation::relu;
  }

  /// The common case, short enough to be unrolled.
  KERNELS_DEVICE void write_plain(int line, Sums sums) const {
    scale(line, sums);
    const bool rectifies = output_.activation == Activation::relu;
#pragma unroll
    for (Real& sum : sums.values) sum = rectifies ? relu(sum) : sum;
    store(static_cast<T*>(output_.data) + offset_of(line, 0), narrow<T>(sums));
  }

  KERNELS_DEVICE void write(int line, Sums sums) const {
    scale(line, sums);
    // Places that are not whole may lie in different runs. An addend or a gate has only one.
    const int64_t offset = offset_of(line, 0);
    if (output_.addend != nullptr) {
      const Sums addend = load_some(static_cast<const T*>(output_.addend) + offset, count_, whole_);
#pragma unroll
      for (int index = 0; index < 4; ++index)
        sums[index] += static_cast<Real>(output_.beta) * addend[index];
    }
    if (output_.activation != Activation::none) {
      // Taking turns in the first place, so that the code of an activation is there only once.
#pragma unroll 1
      for (int turn = 0; turn < 4; ++turn)
        sums = {sums[1], sums[2], sums[3], activate(output_.activation, sums[0])};
    }
    if (output_.gate != nullptr) {
      const Sums gate = load_some(static_cast<const T*>(output_.gate) + offset, count_, whole_);
#pragma unroll
      for (int index = 0; index < 4; ++index) sums[index] = gate[index] > 0 ? sums[index] : 0;
    }
    T* const data = static_cast<T*>(output_.data);
    const Pack<T, 4> pack = narrow<T>(sums);
    if (whole_) return store(data + offset, pack);
#pragma unroll
    for (int index = 0; index < 4; ++index) {
      if (index < count_) data[offset_of(line, index)] = pack[index];
    }
  }

 private:
  KERNELS_DEVICE int64_t offset_of(int line, int index) const {
    uint32_t run = place_ + index;
    const uint32_t within = output_.run.split(run);
    return offset_ + run * output_.run_stride + within + line * output_.line_stride;
  }

  KERNELS_DEVICE void scale(int line, Sums& sums) const {
    const bool by_line = output_.bias != nullptr && output_.bias_by_line;
    const Real bias = by_line ? widen(bias_[line]) : 0;
#pragma unroll
    for (int index = 0; index < 4; ++index)
      sums[index] = static_cast<Real>(output_.alpha) * sums[index] + (biases_[index] + bias);
  }

  const Output& output_;
  int count_;
  bool whole_;
  int place_;
  int64_t offset_;
  const T* bias_;
  Sums biases_;
};

/// Where one split's sum for that line and place goes.
template <class Real>
KERNELS_DEVICE Real* partial_at(const Output& output, int split, int batch, int line, int place) {
  const int64_t lines = (int64_t{split} * output.batch + batch) * output.lines + line;
  return static_cast<Real*>(output.partials) + lines * output.partial_length() + place;
}

}  // namespace kernels::gpu::product
