#include "benchmarks/workloads/dsp.h"

#include <bit>
#include <chrono>
#include <complex>
// It takes the standard complex type if that is declared first.
#include <liquid/liquid.h>

#include "benchmarks/module/module.h"

namespace bench {
namespace {

using Run = std::function<void(const Buffers&)>;

/// Its functions take inputs that they don't change as pointers to non-const.
float* input(const Buffers& buffers, int index) {
  return const_cast<float*>(buffers.in<float>(index));
}

template <class Object, class Destroy>
std::shared_ptr<Object> own(Object* object, Destroy destroy) {
  if (object == nullptr) throw Unsupported("it refuses these sizes");
  return {object, destroy};
}

std::string why_not(const Request& request) {
  if (request.dtype() != DType::f32) return "no " + request.text("dtype");
  const int64_t most = std::max(request.inputs[0].bytes(), request.output.bytes()) / sizeof(float);
  return most > 1 << 30 ? "too large for its 32-bit sizes" : "";
}

const Operation kBiquad("biquad", why_not, [](const Request& request) -> Prepared {
  const BiquadCase c(request);
  std::array<std::vector<float>, 2> sides;
  for (int64_t i = 0; i < 6 * c.sections; ++i)
    sides[i / 3 % 2].push_back(request.buffers.in<float>(1)[i]);
  std::vector<std::shared_ptr<iirfilt_rrrf_s>> filters(c.channels);
  for (auto& filter : filters)
    filter = own(iirfilt_rrrf_create_sos(sides[0].data(), sides[1].data(), c.sections),
                 iirfilt_rrrf_destroy);
  const bool threads =
      request.settings().threads > 1 && c.channels > 1 && c.channels * c.block * c.sections > 2000;
  return {.run = [=](const Buffers& b) {
    for (const auto& filter : filters) iirfilt_rrrf_reset(filter.get());
    for (int64_t at = 0; at < c.n; at += c.block) {
      const auto filter = [&](int64_t channel) {
        const int64_t first = channel * c.n + at;
        iirfilt_rrrf_execute_block(filters[channel].get(), input(b, 0) + first,
                                   std::min(c.block, c.n - at), b.out<float>() + first);
      };
      if (threads) {
#pragma omp parallel for
        for (int64_t channel = 0; channel < c.channels; ++channel) filter(channel);
      } else {
        for (int64_t channel = 0; channel < c.channels; ++channel) filter(channel);
      }
    }
  }};
});

/// For objects that take exactly `inputs` samples to `outputs`: calls `step(in, out)` along the
/// signal, and through padded copies at its end.
template <class Step>
Run in_steps(int64_t n, int64_t inputs, int64_t total, int64_t outputs, const Step& step) {
  return [=, in = std::vector<float>(inputs),
          out = std::vector<float>(outputs)](const Buffers& b) mutable {
    for (int64_t from = 0, to = 0; to < total; from += inputs, to += outputs) {
      if (from + inputs <= n && to + outputs <= total) {
        step(input(b, 0) + from, b.out<float>() + to, from == 0);
        continue;
      }
      const float* rest = input(b, 0) + std::min(from, n);
      std::fill(std::copy_n(rest, std::clamp<int64_t>(n - from, 0, inputs), in.begin()), in.end(),
                0.F);
      step(in.data(), out.data(), from == 0);
      std::copy_n(out.begin(), std::min(outputs, total - to), b.out<float>() + to);
    }
  };
}

Prepared by_transforms(const Request& request, const FirCase& c, int64_t size) {
  const auto filter =
      own(fftfilt_rrrf_create(input(request.buffers, 1), c.taps, size), fftfilt_rrrf_destroy);
  return {.run = in_steps(c.n, size, c.outputs, size,
                          [filter](float* in, float* out, bool first) {
                            if (first) fftfilt_rrrf_reset(filter.get());
                            fftfilt_rrrf_execute(filter.get(), in, out);
                          }),
          .kernel = "fftfilt " + std::to_string(size)};
}

Prepared by_sums(const Request& request, const FirCase& c) {
  const auto filter =
      own(firfilt_rrrf_create(input(request.buffers, 1), c.taps), firfilt_rrrf_destroy);
  return {.run =
              [=](const Buffers& b) {
                firfilt_rrrf_reset(filter.get());
                for (int64_t at = 0; at < c.n; at += c.block)
                  firfilt_rrrf_execute_block(filter.get(), input(b, 0) + at,
                                             std::min(c.block, c.n - at), b.out<float>() + at);
              },
          .kernel = "firfilt"};
}

/// fftfilt takes blocks of one size, no shorter than the filter. In a stream it must divide a
/// call's.
int64_t transform_block(const FirCase& c) {
  const int64_t power = std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(c.taps, 256)));
  if (c.block == c.n || c.block % power == 0) return power;
  return c.block >= c.taps ? c.block : 0;
}

double seconds_of(const Run& run, const Request& request) {
  std::vector<float> x(request.inputs[0].shape.elements(), 1);
  std::vector<float> y(request.output.shape.elements());
  const std::array<const void*, 2> inputs = {x.data(), request.buffers.in(1)};
  run({inputs.data(), y.data()});
  const auto start = std::chrono::steady_clock::now();
  run({inputs.data(), y.data()});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

const Operation kFir("fir", why_not, [](const Request& request) {
  const FirCase c(request);
  Prepared sums = by_sums(request, c);
  if (transform_block(c) == 0) return sums;
  Prepared transforms = by_transforms(request, c, transform_block(c));
  return seconds_of(transforms.run, request) < seconds_of(sums.run, request) ? transforms : sums;
});

const Operation kFftconv("fftconv", why_not, [](const Request& request) {
  const FirCase c(request);
  return by_transforms(request, c, transform_block(c));
});

const Operation kResample("resample", why_not, [](const Request& request) -> Prepared {
  const ResampleCase c(request);
  // It wants an even number of taps in each phase.
  const int64_t half = (c.taps - 1) / (2 * c.up) + 1;
  std::vector<float> taps(2 * c.up * half + 1);
  std::copy_n(input(request.buffers, 1), c.taps, taps.begin());
  const auto resampler =
      own(rresamp_rrrf_create(c.up, c.down, half, taps.data()), rresamp_rrrf_destroy);
  return {.run = in_steps(c.n, c.down, c.outputs(), c.up,
                          [resampler](float* in, float* out, bool first) {
                            if (first) rresamp_rrrf_reset(resampler.get());
                            rresamp_rrrf_execute(resampler.get(), in, out);
                          })};
});

}  // namespace
}  // namespace bench
