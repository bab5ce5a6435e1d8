#include "benchmarks/workloads/fft.h"

#include <cufftXt.h>

#include "benchmarks/backends/gpu/device_module.h"

namespace bench {
namespace {

using Kind = FftCase::Kind;

void check(cufftResult status, const char* call) {
  if (status == CUFFT_SUCCESS) return;
  const std::string message = std::string(call) + " returned status " + std::to_string(status);
  if (status == CUFFT_ALLOC_FAILED || status == CUFFT_INVALID_SIZE || status == CUFFT_NOT_SUPPORTED)
    throw Unsupported(message);
  throw gpu::Error(message);
}

class Handle {
 public:
  Handle() { check(cufftCreate(&handle_), "cufftCreate"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { cufftDestroy(handle_); }

  cufftHandle get() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

/// The sizes but for those of 1, which cuFFT would only have to step over. A real one's last stays.
std::vector<long long> sizes_of(const FftCase& c) {
  std::vector<long long> sizes(c.shape.begin(), c.shape.end() - 1);
  std::erase(sizes, 1);
  if (sizes.empty() || c.shape.back() > 1 || c.kind != Kind::c2c) sizes.push_back(c.shape.back());
  return sizes;
}

/// One plan for the whole batch, out of place, in the default layout.
void build(gpu::Plan& plan, const FftCase& c, int64_t input_bytes) {
  const bool wide = c.dtype == DType::f64;
  const cudaDataType real = wide ? CUDA_R_64F : CUDA_R_32F;
  const cudaDataType complex = wide ? CUDA_C_64F : CUDA_C_32F;
  std::vector<long long> sizes = sizes_of(c);
  const auto handle = std::make_shared<Handle>();
  size_t work_bytes = 0;
  check(cufftSetAutoAllocation(handle->get(), 0), "cufftSetAutoAllocation");
  check(cufftXtMakePlanMany(handle->get(), static_cast<int>(sizes.size()), sizes.data(), nullptr, 1,
                            0, c.kind == Kind::r2c ? real : complex, nullptr, 1, 0,
                            c.kind == Kind::c2r ? real : complex, c.batch, &work_bytes, complex),
        "cufftXtMakePlanMany");
  check(cufftSetWorkArea(handle->get(), plan.scratch<char>(static_cast<int64_t>(work_bytes))),
        "cufftSetWorkArea");
  // Its tables are filled on the default stream.
  gpu::Stream().synchronize();

  void* const copy = c.kind == Kind::c2r ? plan.scratch<char>(input_bytes) : nullptr;
  if (copy != nullptr) plan.label = "on a copy, since c2r overwrites its input";
  plan.enqueue = [=](const gpu::Arguments& arguments, gpu::Stream stream) {
    if (copy != nullptr) gpu::enqueue_copy(copy, arguments.in(0), input_bytes, stream);
    check(cufftSetStream(handle->get(), static_cast<cudaStream_t>(stream.handle)),
          "cufftSetStream");
    check(cufftXtExec(handle->get(), copy != nullptr ? copy : const_cast<void*>(arguments.in(0)),
                      arguments.out(), c.inverse ? CUFFT_INVERSE : CUFFT_FORWARD),
          "cufftXtExec");
  };
}

const GpuOperation kFft("fft", [](const Request& request) -> gpu::Recipe {
  return {"cufft", 0,
          [c = FftCase(request), bytes = request.inputs[0].bytes()](
              gpu::Plan& plan, const gpu::DeviceInfo& /*device*/) { build(plan, c, bytes); }};
});

}  // namespace
}  // namespace bench
