#include "kernels/dsp/dsp.h"

#include "benchmarks/backends/native/native.h"
#include "benchmarks/workloads/dsp.h"

namespace bench {
namespace {

template <class T>
std::span<const T> coefficients(const Request& request) {
  return {request.buffers.in<T>(1), static_cast<size_t>(request.inputs[1].shape.elements())};
}

/// Runs a plan that takes the whole input to the whole output.
template <class In, class Out, class Plan>
auto whole(const Request& request, const std::shared_ptr<Plan>& plan) {
  const size_t inputs = request.inputs[0].bytes() / sizeof(In);
  const size_t outputs = request.output.bytes() / sizeof(Out);
  return [=](const Buffers& b) { (*plan)({b.in<In>(0), inputs}, {b.out<Out>(), outputs}); };
}

const Operation kBiquad("biquad", for_real([]<class T>(const Request& request, T) -> Prepared {
                          const BiquadCase c(request);
                          const auto filter = share(kernels::Biquads<T>(
                              coefficients<T>(request), c.channels, execution_of(request)));
                          return {.run = [=](const Buffers& b) {
                            filter->reset();
                            for (int64_t at = 0; at < c.n; at += c.block) {
                              const size_t rest = c.channels * c.n - at;
                              (*filter)({b.in<T>(0) + at, rest}, {b.out<T>() + at, rest},
                                        std::min(c.block, c.n - at), c.n);
                            }
                          }};
                        }));

const Operation kFir("fir", for_real([]<class T>(const Request& request, T) -> Prepared {
                       const FirCase c(request);
                       const auto filter = share(kernels::Fir<T>(coefficients<T>(request), c.block,
                                                                 execution_of(request)));
                       return {.run =
                                   [=](const Buffers& b) {
                                     filter->reset();
                                     for (int64_t at = 0; at < c.n; at += c.block) {
                                       const size_t count = std::min(c.block, c.n - at);
                                       (*filter)({b.in<T>(0) + at, count},
                                                 {b.out<T>() + at, count});
                                     }
                                   },
                               .kernel = filter->algorithm()};
                     }));

const Operation kFftconv("fftconv", for_real([]<class T>(const Request& request, T) -> Prepared {
                           const auto plan = share(kernels::Convolution<T>(coefficients<T>(request),
                                                                           FirCase(request).n,
                                                                           execution_of(request)));
                           return {.run = whole<T, T>(request, plan), .kernel = plan->algorithm()};
                         }));

const Operation kStft("stft", for_real([]<class T>(const Request& request, T) -> Prepared {
                        const StftCase c(request);
                        const auto plan = share(kernels::Stft<T>(kernels::hann_window<T>(c.window),
                                                                 c.hop, execution_of(request)));
                        return {.run = whole<T, std::complex<T>>(request, plan)};
                      }));

const Operation kResample("resample", for_real([]<class T>(const Request& request, T) -> Prepared {
                            const ResampleCase c(request);
                            const auto resampler = share(kernels::Resampler<T>(
                                coefficients<T>(request), c.up, c.down, execution_of(request)));
                            return {.run = [=, outputs = c.outputs()](const Buffers& b) {
                              const std::span out(b.out<T>(), outputs);
                              resampler->finish(
                                  out.subspan((*resampler)(std::span(b.in<T>(0), c.n), out)));
                            }};
                          }));

const Operation kFilter2d("filter2d", for_real([]<class T>(const Request& request, T) -> Prepared {
                            const Filter2dCase c(request);
                            const auto plan = share(kernels::Filter2d<T>(
                                coefficients<T>(request), c.k, c.h, c.w, execution_of(request)));
                            return {.run = whole<T, T>(request, plan)};
                          }));

}  // namespace
}  // namespace bench
