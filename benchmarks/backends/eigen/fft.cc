// Eigen's FFT module on its own back end, a port of KISS FFT, with the batch shared among threads.
#include "benchmarks/workloads/fft.h"

#include <omp.h>

#include <unsupported/Eigen/FFT>

#include "benchmarks/module/module.h"

namespace bench {
namespace {

std::string why_not(const Request& request) {
  const FftCase c(request);
  if (c.shape.rank() > 1) return "one dimension only";
  if (c.shape[0] == 1) return "no transform of one point";
  // Its sums over a prime factor are sequential, so their error grows with the factor too.
  if (largest_prime_factor(c.shape[0]) > 100)
    return "its time is quadratic in a large prime factor";
  return {};
}

template <class T>
Prepared prepare(const FftCase& c, int threads) {
  using Complex = std::complex<T>;
  using Fft = Eigen::FFT<T>;
  const auto plans = std::make_shared<std::vector<Fft>>(threads);
  for (Fft& plan : *plans) {
    plan.SetFlag(Fft::Unscaled);
    plan.SetFlag(Fft::HalfSpectrum);
  }
  return {.run = [=, n = c.shape[0], inputs = c.input_size(),
                  outputs = c.output_size()](const Buffers& b) {
#pragma omp parallel for if (c.batch > 1 && threads > 1) num_threads(threads)
    for (int64_t item = 0; item < c.batch; ++item) {
      Fft& plan = (*plans)[omp_get_thread_num()];
      if (c.kind == FftCase::Kind::r2c) {
        plan.fwd(b.out<Complex>() + item * outputs, b.in<T>(0) + item * inputs, n);
      } else if (c.kind == FftCase::Kind::c2r) {
        plan.inv(b.out<T>() + item * outputs, b.in<Complex>(0) + item * inputs, n);
      } else if (c.inverse) {
        plan.inv(b.out<Complex>() + item * outputs, b.in<Complex>(0) + item * inputs, n);
      } else {
        plan.fwd(b.out<Complex>() + item * outputs, b.in<Complex>(0) + item * inputs, n);
      }
    }
  }};
}

const Operation kFft("fft", why_not, [](const Request& request) {
  const FftCase c(request);
  return visit_real(c.dtype, [&]<class T>(T) { return prepare<T>(c, request.settings().threads); });
});

}  // namespace
}  // namespace bench
