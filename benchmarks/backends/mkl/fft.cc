#include "benchmarks/workloads/fft.h"

#include <mkl_dfti.h>

#include "benchmarks/module/module.h"

namespace bench {
namespace {

using Kind = FftCase::Kind;

void check(MKL_LONG status) {
  if (status != 0 && DftiErrorClass(status, DFTI_NO_ERROR) == 0)
    throw std::runtime_error(DftiErrorMessage(status));
}

/// An offset, and then a row-major array's strides.
std::vector<MKL_LONG> layout_of(const Shape& shape) {
  std::vector<MKL_LONG> layout = {0};
  for (const int64_t stride : shape.row_major_strides()) layout.push_back(stride);
  return layout;
}

const Operation kFft("fft", [](const Request& request) -> Prepared {
  const FftCase c(request);
  const auto precision = c.dtype == DType::f64 ? DFTI_DOUBLE : DFTI_SINGLE;
  const auto domain = c.kind == Kind::c2c ? DFTI_COMPLEX : DFTI_REAL;
  std::vector<MKL_LONG> sizes(c.shape.begin(), c.shape.end());
  const MKL_LONG rank = c.shape.rank();
  DFTI_DESCRIPTOR_HANDLE raw = nullptr;
  check(rank == 1 ? DftiCreateDescriptor(&raw, precision, domain, rank, sizes[0])
                  : DftiCreateDescriptor(&raw, precision, domain, rank, sizes.data()));
  const std::shared_ptr<DFTI_DESCRIPTOR> plan(
      raw, [](DFTI_DESCRIPTOR_HANDLE handle) { DftiFreeDescriptor(&handle); });

  check(DftiSetValue(raw, DFTI_PLACEMENT, DFTI_NOT_INPLACE));
  if (c.kind != Kind::c2c) {
    const bool forward = c.kind == Kind::r2c;
    check(DftiSetValue(raw, DFTI_CONJUGATE_EVEN_STORAGE, DFTI_COMPLEX_COMPLEX));
    check(
        DftiSetValue(raw, DFTI_INPUT_STRIDES, layout_of(forward ? c.shape : c.spectrum()).data()));
    check(
        DftiSetValue(raw, DFTI_OUTPUT_STRIDES, layout_of(forward ? c.spectrum() : c.shape).data()));
  }
  check(DftiSetValue(raw, DFTI_NUMBER_OF_TRANSFORMS, static_cast<MKL_LONG>(c.batch)));
  check(DftiSetValue(raw, DFTI_INPUT_DISTANCE, static_cast<MKL_LONG>(c.input_size())));
  check(DftiSetValue(raw, DFTI_OUTPUT_DISTANCE, static_cast<MKL_LONG>(c.output_size())));
  check(DftiCommitDescriptor(raw));
  return {.run = [plan, inverse = c.inverse](const Buffers& buffers) {
    void* in = const_cast<void*>(buffers.in(0));
    check(inverse ? DftiComputeBackward(plan.get(), in, buffers.out())
                  : DftiComputeForward(plan.get(), in, buffers.out()));
  }};
});

}  // namespace
}  // namespace bench
