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

template <class T>
KERNELS_DEVICE RunBits<T> repeated(T value) {
  Pack<T, kVector<T>> run;
#pragma unroll
  for (T& slot : run.values) slot = value;
  return __builtin_bit_cast(RunBits<T>, run);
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

  struct Place {
    int row, column;
    bool exists;
  };
  const auto place_of = [&](int turn, bool turned) -> Place {
    const int index = turn * blockDim.x + threadIdx.x;
    const int row = turned ? index & ((1 << job.row_bits) - 1) : index >> job.column_bits;
    const int column = turned ? index >> job.row_bits : index & ((1 << job.column_bits) - 1);
    return {row, column, row < job.rows - top && column < job.columns - left};
  };
  const auto cell = [&](int input, Place place) -> T& {
    return dynamic_shared<T>()[((input << job.row_bits) + place.row) * job.pitch + place.column];
  };

  T loaded[kInputs][kTileElements] = {};
#pragma unroll
  for (int input = 0; input < kInputs; ++input) {
    const T* const corner = static_cast<const T*>(input == 0 ? job.x : job.y) + offsets[input];
#pragma unroll
    for (int turn = 0; turn < kTileElements; ++turn) {
      const Place place = place_of(turn, !kBinary || job.turned[input]);
      if (place.exists)
        loaded[input][turn] =
            corner[place.row * job.row_strides[input] + place.column * job.column_strides[input]];
    }
  }
#pragma unroll
  for (int input = 0; input < kInputs; ++input) {
#pragma unroll
    for (int turn = 0; turn < kTileElements; ++turn)
      cell(input, place_of(turn, !kBinary || job.turned[input])) = loaded[input][turn];
  }
  __syncthreads();

  constexpr int kTogether = sizeof(T) == 8 ? 2 : 4;
  T* const corner = static_cast<T*>(job.out) + offsets[2];
#pragma unroll 1
  for (int turn = 0; turn < kTileElements; turn += kTogether) {
    Pack<T, kTogether> values[2] = {};
#pragma unroll
    for (int index = 0; index < kTogether * kInputs; ++index)
      values[index % kInputs][index / kInputs] =
          cell(index % kInputs, place_of(turn + index / kInputs, false));
    const auto results = evaluate<kBinary>(job.function, values[0], values[1]);
#pragma unroll
    for (int index = 0; index < kTogether; ++index) {
      const Place place = place_of(turn + index, false);
      if (place.exists) corner[place.row * job.row_strides[2] + place.column] = results[index];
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
