#include "kernels/gpu/tensor_map.h"

#include "kernels/gpu/runs.cuh"
#include "kernels/gpu/tensor_functions.cuh"

namespace kernels::gpu::tensors {
namespace {

template <bool kBinary, class T, int kCount>
KERNELS_DEVICE Pack<T, kCount> evaluate(const MapFunction& function, const Pack<T, kCount>& x,
                                        const Pack<T, kCount>& y) {
  if (!kBinary && function.kind == MapFunction::Kind::copy) return x;
  auto values = widen(x);
  if constexpr (kBinary) {
    apply_binary(function.binary, values, widen(y));
  } else {
    apply_unary(function.unary.kind, static_cast<Compute<T>>(function.unary.alpha), values);
  }
  return narrow<T>(values);
}

template <class T, bool kBinary>
KERNELS_GLOBAL(kMostMapThreads, 2)
void runs_kernel(const MapJob argument) {
  const MapJob& job = in_place(argument);
  struct Run {
    RunBits<T> x, y;
    T* out;
    Slots slots;
  } runs[kMapRuns] = {};
#pragma unroll
  for (int turn = 0; turn < kMapRuns; ++turn) {
    uint32_t row = (blockIdx.x * kMapRuns + turn) * blockDim.x + threadIdx.x;
    if (row >= job.count) break;
    int column = static_cast<int>(job.in_row.split(row)) * kVector<T>;
    Pack<int, 3> offsets = {};
    advance(job.walk, row, offsets);
    Run& run = runs[turn];
    run.out = static_cast<T*>(job.out) + offsets[2];
    if (job.shifted) column -= misalignment(run.out);
    run.out += column;
    run.slots = slots_within<T>(column, job.columns);
    const auto fetch = [&](const void* array, int input) {
      const int stride = job.column_strides[input];
      const T* const first = static_cast<const T*>(array) + (offsets[input] + column * stride);
      return kBinary && stride == 0 ? repeated(*first) : load_run(first, stride, run.slots, T{});
    };
    run.x = fetch(job.x, 0);
    if (kBinary) run.y = fetch(job.y, 1);
  }
  // Not unrolled: the functions' code is most of the kernel.
  static_assert(kMapRuns == 2);
#pragma unroll 1
  for (int turn = 0; turn < kMapRuns; ++turn, runs[0] = runs[1]) {
    const Run& run = runs[0];
    store_run(run.out, 1, run.slots,
              evaluate<kBinary>(job.function, elements_of<T>(run.x), elements_of<T>(run.y)));
  }
}

template <class T, bool kBinary>
KERNELS_GLOBAL(kMostMapThreads, 2)
void elements_kernel(const MapJob argument) {
  const MapJob& job = in_place(argument);
  Pack<T, kMapElements> x = {};
  Pack<T, kMapElements> y = {};
  int targets[kMapElements] = {};
  const uint32_t first = blockIdx.x * kMapElements * blockDim.x + threadIdx.x;
#pragma unroll
  for (int turn = 0; turn < kMapElements; ++turn) {
    uint32_t row = first + turn * blockDim.x;
    if (row >= job.count) break;
    const auto column = static_cast<int>(job.in_row.split(row));
    Pack<int, 3> offsets = {column * job.column_strides[0], column * job.column_strides[1], column};
    advance(job.walk, row, offsets);
    x[turn] = static_cast<const T*>(job.x)[offsets[0]];
    if (kBinary) y[turn] = static_cast<const T*>(job.y)[offsets[1]];
    targets[turn] = offsets[2];
  }
  x = evaluate<kBinary>(job.function, x, y);
#pragma unroll
  for (int turn = 0; turn < kMapElements; ++turn) {
    if (first + turn * blockDim.x < job.count) static_cast<T*>(job.out)[targets[turn]] = x[turn];
  }
}

/// A thread's kTileElements places in a tile, which are evenly spaced. Neighbouring threads are
/// neighbours in a row or, if `turned`, in a column: that is the fast way.
class Sweep {
 public:
  template <class T>
  struct Elements {
    T* first;
    int step;

    KERNELS_DEVICE T& operator[](int turn) const { return first[turn * step]; }
  };

  /// The array has so many rows and columns from the tile's corner on.
  KERNELS_DEVICE Sweep(const MapJob& job, int rows, int columns, bool turned) : turned_(turned) {
    constexpr int kTurnBits = 3;
    static_assert(1 << kTurnBits == kTileElements);
    const int fast_bits = turned ? job.row_bits : job.column_bits;
    const int slow_bits = job.row_bits + job.column_bits - fast_bits;
    // The turns go the slow way, unless the tile is too narrow for them.
    goes_fast_ = slow_bits < kTurnBits;
    step_bits_ = (goes_fast_ ? fast_bits : slow_bits) - kTurnBits;
    const int thread_bits = goes_fast_ ? step_bits_ : fast_bits;
    fast_ = threadIdx.x & ((1 << thread_bits) - 1);
    slow_ = threadIdx.x >> thread_bits;
    const int fast_room = (turned ? rows : columns) - fast_;
    const int slow_room = (turned ? columns : rows) - slow_;
    count_ = min(fast_room, slow_room) > 0
                 ? (((goes_fast_ ? fast_room : slow_room) - 1) >> step_bits_) + 1
                 : 0;
  }

  /// The turns before this one are inside the array.
  KERNELS_DEVICE int count() const { return count_; }

  template <class T>
  KERNELS_DEVICE Elements<T> over(T* corner, int row_stride, int column_stride) const {
    const int fast_stride = turned_ ? row_stride : column_stride;
    const int slow_stride = turned_ ? column_stride : row_stride;
    // Unsigned, because what lies outside the array may lie beyond 31 bits.
    const auto times = [](uint32_t count, int stride) { return count * stride; };
    return {corner + static_cast<int>(times(fast_, fast_stride) + times(slow_, slow_stride)),
            static_cast<int>(times(1 << step_bits_, goes_fast_ ? fast_stride : slow_stride))};
  }

 private:
  bool turned_;
  bool goes_fast_;
  int step_bits_;
  int fast_;
  int slow_;
  int count_;
};

template <class T, bool kBinary>
KERNELS_GLOBAL(kMostMapThreads, 2)
void tiles_kernel(const MapJob argument) {
  const MapJob& job = in_place(argument);
  constexpr int kInputs = kBinary ? 2 : 1;
  uint32_t plane = blockIdx.x;
  const int left = static_cast<int>(job.in_row.split(plane)) << job.column_bits;
  const int top = static_cast<int>(job.in_column.split(plane)) << job.row_bits;
  Pack<int, 3> offsets = {top * job.row_strides[0] + left * job.column_strides[0],
                          top * job.row_strides[1] + left * job.column_strides[1],
                          top * job.row_strides[2] + left};
  advance(job.walk, plane, offsets);

  const auto sweep_of = [&](bool turned) {
    return Sweep(job, job.rows - top, job.columns - left, turned);
  };
  const auto cells = [&](int input, const Sweep& sweep) {
    return sweep.over(dynamic_shared<T>() + (input << job.row_bits) * job.pitch, job.pitch, 1);
  };

  T loaded[kInputs][kTileElements] = {};
#pragma unroll
  for (int input = 0; input < kInputs; ++input) {
    const Sweep sweep = sweep_of(!kBinary || job.turned[input]);
    const auto source =
        sweep.over(static_cast<const T*>(input == 0 ? job.x : job.y) + offsets[input],
                   job.row_strides[input], job.column_strides[input]);
#pragma unroll
    for (int turn = 0; turn < kTileElements; ++turn) {
      if (turn < sweep.count()) loaded[input][turn] = source[turn];
    }
  }
#pragma unroll
  for (int input = 0; input < kInputs; ++input) {
    const auto target = cells(input, sweep_of(!kBinary || job.turned[input]));
#pragma unroll
    for (int turn = 0; turn < kTileElements; ++turn) target[turn] = loaded[input][turn];
  }
  __syncthreads();

  constexpr int kTogether = sizeof(T) == 8 ? 2 : 4;
  const Sweep sweep = sweep_of(false);
  const auto target = sweep.over(static_cast<T*>(job.out) + offsets[2], job.row_strides[2], 1);
#pragma unroll 1
  for (int turn = 0; turn < min(sweep.count(), int{kTileElements}); turn += kTogether) {
    Pack<T, kTogether> values[2] = {};
#pragma unroll
    for (int index = 0; index < kTogether * kInputs; ++index)
      values[index % kInputs][index / kInputs] =
          cells(index % kInputs, sweep)[turn + index / kInputs];
    const auto results = evaluate<kBinary>(job.function, values[0], values[1]);
#pragma unroll
    for (int index = 0; index < kTogether; ++index) {
      if (turn + index < sweep.count()) target[turn + index] = results[index];
    }
  }
}

template <class T, bool kBinary>
MapKernel kernel_of(MapLayout layout) {
  return layout == MapLayout::runs       ? runs_kernel<T, kBinary>
         : layout == MapLayout::elements ? elements_kernel<T, kBinary>
                                         : tiles_kernel<T, kBinary>;
}

}  // namespace

MapKernel map_kernel(DType dtype, bool binary, MapLayout layout) {
  // A copy does no arithmetic, so double serves any type of its size.
  return visit_floating(dtype == DType::i64 ? DType::f64 : dtype, [&]<class T>(T) {
    return binary ? kernel_of<T, true>(layout) : kernel_of<T, false>(layout);
  });
}

}  // namespace kernels::gpu::tensors
