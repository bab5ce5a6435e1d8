// Skinny products as sums of scaled rows.
#include "kernels/matmul/skinny.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/skinny_axpy.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using gemm::Skinny;

/// Adds the depth's steps from `first` on, taken as kStreams equal runs side by side. Each run is
/// then one long stream, and memory is fastest when the hardware follows several of them.
template <class Stored, int kRows, int kStreams>
HWY_INLINE void add_runs(const Skinny& job, int64_t first, int64_t length) {
  using T = Compute<Stored>;
  const Tag<T> d;
  const auto streams = evenly_spaced<kStreams>(length * job.many_row);
  for (int64_t step = first; step < first + length; ++step) {
    Vector<T> scales[kRows][kStreams];
    unroll<kRows * kStreams>([&](auto index) KERNELS_LAMBDA {
      const T* row = as<T>(job.few + index / kStreams * job.few_row);
      scales[index / kStreams][index % kStreams] =
          hn::Set(d, row[step + index % kStreams * length]);
    });
    const std::byte* many = job.many + step * job.many_row;
    std::byte* sums = job.sums;
    const auto add_vector = [&](auto... count) KERNELS_LAMBDA {
      Vector<T> parts[kRows];
#pragma GCC unroll 8
      for (int stream = 0; stream < kStreams; ++stream) {
        prefetch_widened<Stored>(many + streams[stream]);
        auto values = load_words<Stored>(many + streams[stream], count...);
        if constexpr (kRows > 1) keep_in_register(values);
#pragma GCC unroll 8
        for (int row = 0; row < kRows; ++row) {
          parts[row] = stream == 0 ? hn::Mul(scales[row][0], values)
                                   : hn::MulAdd(scales[row][stream], values, parts[row]);
        }
      }
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
        T* sum = as<T>(sums + row * job.sums_row);
        store(hn::Add(parts[row], load(d, sum)), d, sum);
      }
      many += kLanes<T> * sizeof(Stored);
      sums += kLanes<T> * sizeof(T);
    };
    int64_t left = job.columns;
    for (; left >= kLanes<T>; left -= kLanes<T>) add_vector();
    if (left > 0) add_vector(left);
  }
}

/// Takes as many steps of the depth to a vector as fit.
template <class Stored, int kRows>
void add_short_rows(const Skinny& job) {
  using T = Compute<Stored>;
  constexpr int kWidth = kLanes<T>;
  constexpr int kChains = kRows > 2 ? 2 : 4;
  const Tag<T> d;
  const int64_t steps = kWidth / job.columns;
  const auto step_of_lane = hn::Div(hn::Iota(d, 0), hn::Set(d, job.columns));
  const auto spread =
      hn::IndicesFromVec(d, hn::ConvertTo(hn::RebindToSigned<Tag<T>>(), step_of_lane));
  Tile<T, kRows, kChains> tile;
  const auto add = [&](int chain, int64_t first, auto... count) KERNELS_LAMBDA {
    auto values = load_words<Stored>(job.many + first * job.many_row, count * job.columns...);
    keep_in_register(values);
    unroll<kRows>([&](auto row) KERNELS_LAMBDA {
      const auto scales = load(d, as<T>(job.few + row * job.few_row) + first, count...);
      tile.sums[row][chain] =
          hn::MulAdd(hn::TableLookupLanes(scales, spread), values, tile.sums[row][chain]);
    });
  };
  int64_t step = 0;
  for (; step + (kChains - 1) * steps + kWidth <= job.depth; step += kChains * steps)
    unroll<kChains>([&](auto chain) KERNELS_LAMBDA { add(chain, step + chain * steps); });
  for (; step < job.depth; step += steps) add(0, step, std::min(steps, job.depth - step));
  unroll<kRows>([&](auto row) KERNELS_LAMBDA {
    auto all = tile.sums[row][0];
    unroll<kChains - 1>([&](auto chain)
                            KERNELS_LAMBDA { all = hn::Add(all, tile.sums[row][chain + 1]); });
    T lanes[kWidth];
    store(all, d, lanes);
    T* out = as<T>(job.sums + row * job.sums_row);
    for (int64_t column = 0; column < job.columns; ++column) {
      T sum = out[column];
      for (int64_t slot = 0; slot < steps; ++slot) sum += lanes[slot * job.columns + column];
      out[column] = sum;
    }
  });
}

template <class Stored, int kRows>
void add_rows(Skinny job) {
  if (job.many_row == job.columns * int64_t{sizeof(Stored)} &&
      gemm::axpy_rows_are_short(job.columns, job.depth, kLanes<Compute<Stored>>)) {
    return add_short_rows<Stored, kRows>(job);
  }
  // The scales stay in registers.
  constexpr int kStreams = std::min(8, (kRegisters - kRows - 2) / kRows);
  const int64_t length = job.depth / kStreams;
  add_runs<Stored, kRows, kStreams>(job, 0, length);
  add_runs<Stored, kRows, 1>(job, length * kStreams, job.depth % kStreams);
}

template <class Stored>
void multiply(const Skinny& job) {
  constexpr std::array kByRows = {&add_rows<Stored, 1>, &add_rows<Stored, 2>, &add_rows<Stored, 3>,
                                  &add_rows<Stored, 4>};
  static_assert(kByRows.size() == gemm::kMaxAxpyRows);
  if (!job.accumulate) std::memset(job.sums, 0, job.rows * job.sums_row);
  kByRows[job.rows - 1](job);
}

}  // namespace

gemm::SkinnyKernel axpy_kernel_for(gemm::Format format) {
  constexpr std::array kKernels = {&multiply<float>, &multiply<double>, &multiply<Float16>,
                                   &multiply<BFloat16>};
  return kKernels.at(static_cast<size_t>(format));
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::gemm::SkinnyKernel kernels::gemm::axpy_kernel(Isa isa, Format format) {
  return KERNELS_FOR_ISA(isa, axpy_kernel_for(format));
}
#endif
