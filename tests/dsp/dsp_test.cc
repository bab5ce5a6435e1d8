#include "kernels/dsp/dsp.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "benchmarks/api/random.h"
#include "tests/dsp/signals.h"
#include "tests/support/cases.h"
#include "tests/support/command.h"

namespace bench::test {
namespace {

using kernels::Biquads;

/// Calls `feed(at, count)` over [0, size) in pieces of any length, none included.
template <class Feed>
void in_pieces(int64_t size, int64_t most, const Feed& feed) {
  Random random(most);
  for (int64_t at = 0; at < size;) {
    const int64_t count = std::min(size - at, random.size(1, most) - 1);
    feed(at, count);
    at += count;
  }
}

TEST(Dsp, RandomCases) {
  for (const char* op : {"biquad", "fir", "fftconv", "stft", "resample", "filter2d"})
    expect_random_cases_correct("native", op, 30);
}

TEST(Dsp, EdgesOfTilesAndBlocks) {
  expect_correct("native",
                 "biquad/n:4500/sections:1,2,7/channels:1,19/block:1,37,4500/dtype:f32,f64");
  expect_correct("native", "fir/n:3000/taps:1,16,33,700/block:1,63,129,3000/dtype:f32,f64");
  expect_correct("native", "fftconv/n:1,50,5000/taps:1,40,999");
  expect_correct("native", "stft/n:700/window:1,2,15,256,700/hop:1,300");
  expect_correct("native", "resample/n:1,2000/up:1,6/down:1,4,50/taps:1,5,200");
  expect_correct("native", "filter2d/h:1,5,19/w:1,17,2100/k:1,4,7/dtype:f32,f64");
}

TEST(Dsp, ConvolutionsOfEveryOuterRadix) {
  expect_correct("native", "fftconv/n:600,1500,2100,2600,3100,150000/taps:900/dtype:f32,f64");
}

TEST(Biquads, ManyChannelsGiveTheSameInPlace) {
  const Samples sos = {1, 2, 1, 9, -3, 1, 1, 0, -1, 4, 1, 2, 1, 1, 0, 3, -2, 0, 2, 1, 1, 5, 0, 1};
  for (const auto execution : every_execution()) {
    Samples x = noise(int64_t{31} * 700);
    Samples y(x.size());
    Biquads<float>(sos, 31, execution)(x, y);
    Biquads<float>(sos, 31, execution)(x, x);
    EXPECT_EQ(x, y);
  }
}

TEST(Biquads, PolesNearTheCircleAreWithinTwiceThePlainRecursionsError) {
  const Samples x = noise(60000);
  for (const double frequency : {20. / 96000, 0.01, 0.11, 0.2, 0.3, 0.499}) {
    for (const double q : {0.7071, 50.}) {
      const Samples sos = high_pass(frequency, q);
      const auto exact = plain_recursion<double>(sos, x);
      const double plain = distance(plain_recursion<float>(sos, x), exact);
      for (const auto execution : every_execution()) {
        for (const int64_t most : {100, 1000000}) {
          Biquads<float> filter(sos, 1, execution);
          Samples y = x;
          in_pieces(std::ssize(y), most, [&](int64_t at, size_t count) {
            filter({y.data() + at, count}, {y.data() + at, count});
          });
          EXPECT_LE(distance(y, exact), 2 * plain) << frequency << " Q " << q << " cut " << most;
        }
      }
    }
  }
}

TEST(Biquads, SilenceLeavesNoSubnormalsAndTheModeIsKept) {
  for (const auto execution : every_execution()) {
    Samples y(40000);
    y[0] = 1;
    Biquads<float>(high_pass(0.01, 2), 1, execution)(y, y);
    EXPECT_NE(y[100], 0);
    EXPECT_EQ(std::ranges::count_if(y, [](float v) { return std::fpclassify(v) == FP_SUBNORMAL; }),
              0);
    const volatile float least = std::numeric_limits<float>::min();
    EXPECT_EQ(std::fpclassify(least / 4), FP_SUBNORMAL);
  }
}

TEST(Fir, GivesTheSameHoweverItIsCut) {
  const Samples x = noise(20000);
  const Samples taps = noise(1500);
  for (const auto execution : every_execution()) {
    Samples whole(x.size() + taps.size() - 1);
    kernels::Convolution<float>(taps, std::ssize(x), execution)(x, whole);
    for (const int64_t block : {1, 128, 20000}) {
      kernels::Fir<float> filter(taps, block, execution);
      Samples y(x.size());
      filter(x, y);
      filter.reset();
      in_pieces(std::ssize(x), 9000, [&](int64_t at, size_t count) {
        filter({x.data() + at, count}, {y.data() + at, count});
      });
      EXPECT_LT(distance(whole, y), 3e-6) << filter.algorithm();
    }
  }
}

TEST(Resampler, ThePlainLoopPassesWhereOneTapOutweighsTheRest) {
  const auto outcome = bench::test::shell(
      "kernels_bench --check --case=resample/n:50999/up:74/down:1/dtype:f64/scalar --seed=106");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(Resampler, GivesTheSameHoweverItIsCut) {
  const Samples x = noise(9000);
  for (const auto execution : every_execution()) {
    for (const auto& [up, down, taps] : {std::array{7, 5, 100}, {9, 2, 4}, {2, 41, 300}}) {
      kernels::Resampler<float> resampler(noise(taps), up, down, execution);
      Samples whole(((x.size() - 1) * up + taps - 1) / down + 1);
      Samples y(whole.size());
      resampler.finish(std::span(whole).subspan(resampler(x, whole)));
      std::span<float> rest = y;
      in_pieces(std::ssize(x), 3000, [&](int64_t at, size_t count) {
        rest = rest.subspan(resampler({x.data() + at, count}, rest));
      });
      EXPECT_EQ(resampler.finish(rest), std::ssize(rest));
      EXPECT_LT(distance(y, whole), 1e-6);
    }
  }
}

TEST(Filter2d, AnImpulseGivesAnyWeightsReversed) {
  const Samples weights = noise(25);
  for (const auto execution : every_execution()) {
    Samples image(25);
    Samples out(25);
    image[12] = 1;
    kernels::Filter2d<float>(weights, 5, 5, 5, execution)(image, out);
    EXPECT_EQ(out, Samples(weights.rbegin(), weights.rend()));
  }
}

TEST(Dsp, NamesWhatIsWrong) {
  const auto refuses = [](const char* text) {
    return ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr(text));
  };
  Samples x(8);
  EXPECT_THAT([] { Biquads<float>(Samples{1, 0, 0, 1, -2.1F, 1.05F}); }, refuses("unstable"));
  EXPECT_THAT([] { Biquads<float>(Samples{1, 0, 0, 0, 0, 0}); }, refuses("a0 = 0"));
  EXPECT_THAT([] { Biquads<float>(Samples(5)); }, refuses("six"));
  EXPECT_THAT([] { kernels::Stft<float>(Samples(16), 4).frames(8); },
              refuses("longer than the signal"));
  EXPECT_THAT([] { kernels::Fir<float>(Samples(0)); }, refuses("taps is empty"));
  EXPECT_THAT([&] { kernels::Fir<float>(Samples(3))(x, x); }, refuses("overlap"));
  EXPECT_THAT([&] { kernels::Resampler<float>(x, 0, 1); }, refuses("up is 0"));
  EXPECT_THAT([&] { kernels::Filter2d<float>(x, 3, 4, 4); }, refuses("weights has 8"));
}

TEST(DspPeers, Scalar) {
  for (const char* op : {"biquad", "fir", "resample", "filter2d"})
    expect_random_cases_correct("scalar", op, 10);
}

TEST(DspPeers, Liquid) {
  for (const char* op : {"biquad", "fir", "fftconv", "resample"})
    expect_random_cases_correct("liquid", op, 12);
}

TEST(DspPeers, Fftw) {
  for (const char* op : {"fftconv", "stft"}) expect_random_cases_correct("fftw", op, 10);
}

}  // namespace
}  // namespace bench::test
