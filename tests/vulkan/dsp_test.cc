#include "kernels/vulkan/dsp.h"

#include "tests/dsp/signals.h"
#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using bench::test::expect_correct;
using bench::test::expect_random_cases_correct;
using bench::test::high_pass;
using bench::test::noise;
using bench::test::Samples;

class Biquads : public OnDevice {
 protected:
  Samples filtered(const Samples& sos, const Samples& x, const Tuning& tuning) const {
    const Buffer signal = uploaded(x);
    Kernel(device(), biquads(sos, 1, std::ssize(x)), tuning).run({signal, signal});
    return downloaded<float>(signal);
  }
};

TEST_F(Biquads, SpansChannelsAndLongCascades) {
  expect_correct("vulkan", "biquad/n:1,13000/sections:3,18/channels:2");
}

TEST_F(Biquads, MoreChannelsThanOneDispatchTakes) {
  expect_correct("vulkan", "biquad/n:2/channels:66000");
}

TEST_F(Biquads, RandomCases) { expect_random_cases_correct("vulkan", "biquad", 10, 4e-5); }

TEST_F(Biquads, PolesNearTheCircleAreWithinTwiceThePlainRecursionsError) {
  using bench::test::distance;
  using bench::test::plain_recursion;
  const Samples x = noise(60000);
  for (const double frequency : {20. / 96000, 0.01, 0.11, 0.2, 0.3, 0.499}) {
    for (const double q : {0.7071, 50.}) {
      const Samples sos = high_pass(frequency, q);
      const auto exact = plain_recursion<double>(sos, x);
      const double plain = distance(plain_recursion<float>(sos, x), exact);
      for (const Tuning& tuning : {Tuning{.splits = 1}, Tuning{.workgroup = 32, .splits = 256}})
        EXPECT_LE(distance(filtered(sos, x, tuning), exact), 2 * plain) << frequency << " Q " << q;
    }
  }
}

TEST_F(Biquads, AStreamCarriesItsState) {
  constexpr int64_t kPiece = 1301;
  const Samples sos = high_pass(0.001, 20);
  const Samples x = noise(3 * kPiece);
  for (const int splits : {1, 3}) {
    Kernel kernel(device(), biquads(sos, 1, kPiece, true), {.workgroup = 32, .splits = splits});
    const Buffer state = uploaded(Samples(2));
    Samples y;
    for (auto piece = x.begin(); piece != x.end(); piece += kPiece) {
      const Buffer signal = uploaded(Samples(piece, piece + kPiece));
      kernel.run({signal, signal, state});
      std::ranges::copy(downloaded<float>(signal), std::back_inserter(y));
    }
    EXPECT_LT(bench::test::distance(y, bench::test::plain_recursion<double>(sos, x)), 1e-6);
  }
}

TEST_F(Biquads, ANanSpoilsAllAfterItAndNothingBefore) {
  Samples x = noise(5000);
  x[1000] = NAN;
  const Samples y = filtered(high_pass(0.1, 1), x, {.workgroup = 32, .splits = 256});
  EXPECT_EQ(std::ranges::count_if(y, [](float value) { return std::isnan(value); }), 4000);
  EXPECT_FALSE(std::isnan(y[999]));
}

TEST(BiquadPlans, FitTheSmallestDeviceAndRefuseUnstableSections) {
  check_limits(biquads(high_pass(0.1, 1), 1, 1 << 24).plan({}, {}), {});
  EXPECT_THAT([] { biquads(Samples{1, 0, 0, 1, 0, 1}, 1, 1); },
              fails_with<std::invalid_argument>("unstable"));
}

}  // namespace
}  // namespace kernels::vulkan
