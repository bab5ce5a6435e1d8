#include "kernels/gpu/fourier.h"

#include "kernels/fft/roots.h"

namespace kernels::gpu::fourier {

std::vector<int> power_radices(int64_t length) {
  std::vector<int> radices;
  for (; length > 1; length /= radices.back())
    radices.push_back(static_cast<int>(std::min<int64_t>(length, kHeld)));
  return radices;
}

template <class Real>
std::vector<Complex<Real>> twiddles(const std::vector<int>& radices) {
  std::vector<Complex<Real>> table = {{1, 0}};
  for (const int radix : radices) {
    const int64_t span = std::ssize(table);
    const kernels::fft::Roots<Real> roots(radix * span, false);
    for (int64_t index = span; index < radix * span; ++index) {
      const std::complex<Real> root = roots(index / span * (index % span));
      table.push_back({root.real(), root.imag()});
    }
  }
  return table;
}

template std::vector<Complex<float>> twiddles(const std::vector<int>&);
template std::vector<Complex<double>> twiddles(const std::vector<int>&);

}  // namespace kernels::gpu::fourier
