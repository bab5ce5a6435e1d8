#include "kernels/gpu/dsp.h"

#include "benchmarks/backends/gpu/device_module.h"
#include "benchmarks/workloads/dsp.h"

namespace bench {
namespace {

/// `build(plan, device, request, coefficients)` makes a filter, and feeds it the case block by
/// block.
template <class Build>
GpuOperation filter(const std::string& op, Build build) {
  return {op, [=](const Request& request) -> gpu::Recipe {
            return {
                op, 0, [=](gpu::Plan& plan, const gpu::DeviceInfo& device) {
                  visit_real(request.dtype(), [&]<class T>(T) {
                    build(plan, device, request,
                          std::span(request.buffers.in<T>(1), request.inputs[1].shape.elements()));
                  });
                }};
          }};
}

const GpuOperation kBiquad =
    filter("biquad", []<class T>(gpu::Plan& plan, const gpu::DeviceInfo& /*device*/,
                                 const Case& keys, std::span<const T> sos) {
      const BiquadCase c(keys);
      plan.enqueue = [c, biquads = share(gpu::Biquads<T>(sos, c.channels, c.block))](
                         const gpu::Arguments& arguments, gpu::Stream stream) {
        biquads->reset(stream);
        for (int64_t at = 0; at < c.n; at += c.block)
          (*biquads)(arguments.in<T>(0) + at, arguments.out<T>() + at, std::min(c.block, c.n - at),
                     c.n, stream);
      };
    });

const GpuOperation kFir = filter("fir", []<class T>(gpu::Plan& plan, const gpu::DeviceInfo& device,
                                                    const Case& keys, std::span<const T> taps) {
  const FirCase c(keys);
  const auto fir = share(gpu::Fir<T>(taps, c.block, device));
  plan.label = fir->algorithm();
  plan.enqueue = [c, fir](const gpu::Arguments& arguments, gpu::Stream stream) {
    fir->reset(stream);
    for (int64_t at = 0; at < c.n; at += c.block)
      (*fir)(arguments.in<T>(0) + at, arguments.out<T>() + at, std::min(c.block, c.n - at), stream);
  };
});

}  // namespace
}  // namespace bench
