#include "benchmarks/backends/cub/tensor_calls.h"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "kernels/gpu/check.cuh"

namespace bench::cub_calls {
namespace {

using kernels::gpu::check;
using kernels::gpu::Stream;

struct RowOf {
  kernels::gpu::Divisor length;

  __host__ __device__ uint32_t operator()(uint32_t index) const { return length.quotient(index); }
};

template <class T>
struct Calls {
  using Pair = cub::KeyValuePair<int, T>;

  static const T* x(const Rows& rows) { return static_cast<const T*>(rows.x); }
  static T* out(const Rows& rows) { return static_cast<T*>(rows.out); }
  static cudaStream_t on(Stream stream) { return static_cast<cudaStream_t>(stream.handle); }

  static void sum(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    check(cub::DeviceReduce::Sum(work, bytes, x(rows), out(rows), rows.length, on(stream)),
          "DeviceReduce");
  }

  static void sum_rows(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    check(cub::DeviceSegmentedReduce::Sum(work, bytes, x(rows), out(rows), rows.count, rows.offsets,
                                          rows.offsets + 1, on(stream)),
          "DeviceSegmentedReduce");
  }

  /// Takes the position from each pair as CUB writes it.
  struct Positions {
    using iterator_category = std::random_access_iterator_tag;
    using difference_type = std::ptrdiff_t;
    using value_type = Pair;
    using pointer = void;
    using reference = Positions;

    int64_t* address;

    __host__ __device__ Positions operator+(difference_type count) const {
      return {address + count};
    }
    __host__ __device__ Positions& operator+=(difference_type count) {
      address += count;
      return *this;
    }
    __host__ __device__ Positions operator[](difference_type index) const { return *this + index; }
    __host__ __device__ Positions operator*() const { return *this; }
    __host__ __device__ void operator=(const Pair& pair) const { *address = pair.key; }
  };

  static void argmax(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    check(cub::DeviceReduce::ArgMax(work, bytes, x(rows), static_cast<T*>(rows.spare),
                                    static_cast<int64_t*>(rows.out), rows.length, on(stream)),
          "DeviceReduce");
  }

  static void argmax_rows(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    check(cub::DeviceSegmentedReduce::ArgMax(work, bytes, x(rows),
                                             Positions{static_cast<int64_t*>(rows.out)}, rows.count,
                                             rows.offsets, rows.offsets + 1, on(stream)),
          "DeviceSegmentedReduce");
  }

  static void cumsum(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    check(cub::DeviceScan::InclusiveSum(work, bytes, x(rows), out(rows), rows.length, on(stream)),
          "DeviceScan");
  }

  /// The keys are computed, so they cost no memory traffic.
  static void cumsum_rows(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    const auto keys = thrust::make_transform_iterator(thrust::counting_iterator<uint32_t>(0),
                                                      RowOf{kernels::gpu::Divisor(rows.length)});
    check(cub::DeviceScan::InclusiveSumByKey(work, bytes, keys, x(rows), out(rows),
                                             rows.count * rows.length, cuda::std::equal_to<>(),
                                             on(stream)),
          "DeviceScan");
  }

  static void sort(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    check(cub::DeviceRadixSort::SortKeys(work, bytes, x(rows), out(rows), rows.length, 0,
                                         8 * sizeof(T), on(stream)),
          "DeviceRadixSort");
  }

  static void sort_rows(void* work, size_t& bytes, const Rows& rows, Stream stream) {
    check(cub::DeviceSegmentedSort::SortKeys(work, bytes, x(rows), out(rows),
                                             rows.count * rows.length, rows.count, rows.offsets,
                                             rows.offsets + 1, on(stream)),
          "DeviceSegmentedSort");
  }

  static std::vector<Algorithm> of(const std::string& op) {
    if (op == "sum")
      return {{"DeviceReduce", true, true, sum}, {"DeviceSegmentedReduce", false, true, sum_rows}};
    if (op == "argmax")
      return {{"DeviceReduce", true, true, argmax},
              {"DeviceSegmentedReduce", false, true, argmax_rows}};
    if (op == "cumsum")
      return {{"DeviceScan", true, true, cumsum}, {"DeviceScan by key", false, true, cumsum_rows}};
    return {{"DeviceRadixSort", true, true, sort},
            {"DeviceSegmentedSort", false, false, sort_rows}};
  }
};

}  // namespace

std::vector<Algorithm> algorithms_for(const std::string& op, kernels::DType dtype) {
  return dtype == kernels::DType::f64 ? Calls<double>::of(op) : Calls<float>::of(op);
}

std::string version() {
  return std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
         std::to_string(CUB_SUBMINOR_VERSION);
}

void require_code() {
  int ptx_version = 0;
  check(cub::PtxVersion(ptx_version), "CUB's kernels, built for KERNELS_CUDA_ARCHITECTURES");
}

}  // namespace bench::cub_calls
