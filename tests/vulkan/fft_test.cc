#include "kernels/vulkan/fft.h"

#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using bench::test::expect_correct;
using bench::test::expect_random_cases_correct;

using Transforms = OnDevice;

TEST_F(Transforms, EveryRadixInOnePass) {
  expect_correct("vulkan", "fft/shape:1,1024,54,1001/batch:3");
  expect_correct("vulkan", "fft/shape:40/batch:19/inverse:1");
}

TEST_F(Transforms, LongOnesInSeveralPasses) {
  expect_correct("vulkan", "fft/shape:16384/batch:2/kind:c2c,r2c,c2r");
}

TEST_F(Transforms, RealOfEvenOddAndPrimeLengths) {
  expect_correct("vulkan", "fft/shape:2,128,15,34,17/batch:3/kind:r2c,c2r");
}

TEST_F(Transforms, SeveralAxes) {
  expect_correct("vulkan", "fft/shape:3x19x8/batch:2/kind:r2c,c2r");
  expect_correct("vulkan", "fft/shape:1024x2/inverse:1");
}

TEST_F(Transforms, RandomCases) { expect_random_cases_correct("vulkan", "fft", 6, 2e-5); }

TEST_F(Transforms, MoreGroupsThanOneDispatchTakes) {
  constexpr int64_t kLength = 72;
  constexpr int64_t kBatch = 66000;
  std::vector<std::complex<float>> x(kLength * kBatch);
  x[x.size() - kLength] = {2, 3};
  const Buffer out(device(), std::ssize(x) * 8);
  Kernel kernel(device(), fft({kLength}, FftKind::forward, kBatch), {.tile = 128});
  EXPECT_EQ(kernel.plan().launches.front().groups, kBatch);
  kernel.run({uploaded(x), out});
  EXPECT_EQ(downloaded<std::complex<float>>(out).back(), std::complex<float>(2, 3));
}

TEST(TransformPlans, FitTheSmallestDeviceAndRefuseWrongShapes) {
  for (int64_t length = 1; length < 5000; length += 1 + length / 50)
    check_limits(fft({length, length}, FftKind::real_forward).plan({}, {}), {});
  EXPECT_THAT([] { fft({4, 0}); }, fails_with<std::invalid_argument>("empty axis"));
  EXPECT_THAT([] { fft({1 << 16, 1 << 16}).plan({}, {}); }, fails_with<BeyondDevice>("2^31"));
}

}  // namespace
}  // namespace kernels::vulkan
