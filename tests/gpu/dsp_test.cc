#include "kernels/gpu/dsp.h"

#include <cmath>
#include <numbers>

#include "benchmarks/api/random.h"
#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

std::vector<float> noise(int64_t count) {
  bench::Random random(1, "noise");
  std::vector<float> samples(count);
  for (float& sample : samples) sample = static_cast<float>(random.uniform(-1, 1));
  return samples;
}

template <class Real>
std::vector<Real> plain_recursion(const std::vector<float>& sos, const std::vector<float>& x) {
  std::vector<Real> y(x.size());
  Real first = 0;
  Real second = 0;
  for (size_t index = 0; index < x.size(); ++index) {
    const Real in = x[index];
    y[index] = sos[0] * in + first;
    first = sos[1] * in - sos[4] * y[index] + second;
    second = sos[2] * in - sos[5] * y[index];
  }
  return y;
}

template <class Exact>
double distance(const std::vector<float>& found, const std::vector<Exact>& exact) {
  double sum = 0;
  for (size_t index = 0; index < found.size(); ++index)
    sum += std::pow(found[index] - exact[index], 2);
  return std::sqrt(sum);
}

/// A second-order high-pass or low-pass by the bilinear transform. The cut-off is in cycles a
/// sample.
std::vector<float> section(bool high, double cutoff, double quality) {
  const double k = std::tan(std::numbers::pi * cutoff);
  const double a0 = 1 + k / quality + k * k;
  const double gain = (high ? 1 : k * k) / a0;
  const std::array row = {gain, (high ? -2 : 2) * gain, gain,
                          1.0,  2 * (k * k - 1) / a0,   (1 - k / quality + k * k) / a0};
  return {row.begin(), row.end()};
}

TEST(Biquads, RunsWarpsAndTiles) {
  expect_correct("biquad/n:1,16,17,513,4096,4097,13000/sections:3/channels:2/dtype:f32,f64");
  expect_correct("biquad/n:9000/sections:2/channels:3/block:64,1000,4200");
}

TEST(Biquads, RandomCases) { expect_random_cases_correct("biquad", 20, 1e-4); }

TEST(Biquads, HardFiltersAreWithinTwiceThePlainRecursionsError) {
  // More tiles than a chain's first level holds.
  const std::vector<float> x = noise(1'060'000);
  on_each_device([&](const DeviceInfo& /*device*/) {
    for (const auto& sos :
         {section(true, 20.0 / 96000, 0.707), section(false, 0.02, 50), section(false, 2e-4, 50),
          section(true, 0.49, 50), section(false, 0.25, 50)}) {
      Biquads<float> biquads(sos, 1, std::ssize(x));
      const Buffer signal = uploaded(x);
      biquads(signal.data<float>(), signal.data<float>(), std::ssize(x), 0);
      const auto exact = plain_recursion<double>(sos, x);
      EXPECT_LE(distance(downloaded<float>(signal), exact),
                2 * distance(plain_recursion<float>(sos, x), exact))
          << testing::PrintToString(sos);
    }
  });
}

TEST(Fir, DirectAndSpectral) {
  expect_correct("fir/n:3100/taps:1,2,12,13,127/block:3100,700/dtype:f32,f64");
  expect_correct("fir/n:1900/taps:1600/block:500/dtype:f32,f64");
  expect_correct("fir/n:9000/taps:300,2048/block:9000,5000/dtype:f32,f64");
  expect_correct("fir/n:7000/taps:4500/block:4000");
}

TEST(Fir, RandomCases) { expect_random_cases_correct("fir", 20, 2e-4); }

TEST(Filters, AStreamIsTheSameHoweverItIsCut) {
  const std::vector<float> x = noise(20000);
  on_each_device([&](const DeviceInfo& device) {
    const Buffer in = uploaded(x);
    const Buffer out(in.bytes());
    const auto expect_same = [&](auto&& filter, auto... stride) {
      filter(in.data<float>(), out.data<float>(), std::ssize(x), stride...);
      const auto whole = downloaded<float>(out);
      filter.reset();
      int64_t at = 0;
      for (const int64_t samples : {1, 0, 70, 9000, 3, 10926}) {
        filter(in.data<float>() + at, out.data<float>() + at, samples, stride...);
        at += samples;
      }
      EXPECT_LT(distance(downloaded<float>(out), whole),
                1e-5 * distance(whole, std::vector<float>(x.size())));
    };
    expect_same(Biquads<float>(section(false, 0.001, 5), 1, 5000), 0);
    for (const auto& [block, algorithm] :
         {std::pair(64, "direct"), {1 << 20, "overlap-save 4096 in 2 parts"}}) {
      Fir<float> fir(noise(2500), block, device);
      EXPECT_EQ(fir.algorithm(), algorithm);
      expect_same(fir);
    }
  });
}

TEST(Filters, WrongCallsNameTheirCause) {
  using Refusal = std::invalid_argument;
  on_each_device([](const DeviceInfo& device) {
    const Buffer memory(256);
    auto* const signal = memory.data<float>();
    EXPECT_THAT([] { Biquads<float>(std::vector<float>{1, 0, 0, 1, 0, 1}, 1, 9); },
                fails_with<Refusal>("unstable"));
    EXPECT_THAT([&] { Biquads<float>(section(true, 0.1, 1), 2, 9)(signal, signal, 9, 8); },
                fails_with<Refusal>("stride is 8"));
    EXPECT_THAT([&] { Fir<float>({}, 9, device); }, fails_with<Refusal>("0 taps"));
    EXPECT_THAT([&] { Fir<float>(noise(3), 9, device)(signal, signal + 4, 9); },
                fails_with<Refusal>("overlap"));
  });
}

}  // namespace
}  // namespace kernels::gpu
