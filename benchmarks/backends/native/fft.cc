#include "kernels/fft/fft.h"

#include "benchmarks/backends/native/native.h"
#include "benchmarks/backends/shared/library_specs.h"

namespace bench {
namespace {

template <class T, class In, class Out>
Prepared plan(const Request& request, const FftCase& c) {
  const auto fft = share(kernels::Fft<T>(c.shape, kind_of(c), c.batch, execution_of(request)));
  return {.run =
              [fft, inputs = fft->input_size(), outputs = fft->output_size()](const Buffers& b) {
                (*fft)(std::span(b.in<In>(0), inputs), std::span(b.out<Out>(), outputs));
              },
          .kernel = fft->algorithm()};
}

const Operation kFft("fft", [](const Request& request) {
  const FftCase c(request);
  return visit_real(c.dtype, [&]<class T>(T) {
    using Complex = std::complex<T>;
    if (c.kind == FftCase::Kind::r2c) return plan<T, T, Complex>(request, c);
    if (c.kind == FftCase::Kind::c2r) return plan<T, Complex, T>(request, c);
    return plan<T, Complex, Complex>(request, c);
  });
});

}  // namespace
}  // namespace bench
