#include "kernels/gpu/fft.h"

#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

TEST(Fft, EveryPowerOfTwo) {
  expect_correct("fft/shape:1..16384/batch:3/dtype:f32,f64");
  expect_correct("fft/shape:2..32768/kind:r2c,c2r");
}

TEST(Fft, EveryRadix) {
  expect_correct("fft/shape:3,5,7,9,11,13,6,12,24,81,1000,1920,2002,6561/batch:5/inverse:0,1");
  expect_correct("fft/shape:3,9,90,143,1155/batch:3/kind:r2c,c2r/dtype:f64");
}

TEST(Fft, LargePrimeFactors) {
  expect_correct("fft/shape:17,34,257,4099/batch:2/inverse:0,1/dtype:f32,f64");
  expect_correct("fft/shape:17,34,4099,8198/batch:2/kind:r2c,c2r");
  expect_correct("fft/shape:19x6,1031x5");
}

TEST(Fft, LongLinesTakeSeveralPasses) {
  expect_correct("fft/shape:44100,10125/batch:2/kind:c2c,r2c,c2r");
  expect_correct("fft/shape:4096x5,2500x4/kind:c2c,c2r/dtype:f64");
}

TEST(Fft, ThreePasses) {
  // 13^4 · 7 has no two factors that the emulated device of warp 64 can take in f64.
  expect_correct("fft/shape:199927/dtype:f64");
  if (!is_emulated()) expect_correct("fft/shape:8388608,5000000,2200003/dtype:f32,f64");
}

TEST(Fft, SeveralAxes) {
  expect_correct("fft/shape:16x16,64x33,1x40,40x1,5x6x7,16x32x8/batch:2/kind:c2c,r2c,c2r");
}

TEST(Fft, RandomCases) { expect_random_cases_correct("fft", 60, 5e-5); }

TEST(Fft, EveryTuning) { expect_tunings_correct("fft/shape:64x100/batch:3/dtype:f32,f64"); }

TEST(Fft, WrongCallsNameTheirCause) {
  using Refusal = std::invalid_argument;
  EXPECT_THAT([] { fft({4, 0}); }, fails_with<Refusal>("empty axis"));
  EXPECT_THAT([] { fft({4}, FftKind::forward, 1, DType::f16); }, fails_with<Refusal>("f16"));
  on_each_device([](const DeviceInfo& device) {
    const Buffer memory(256);
    const Plan plan = fft({4}).plan(device);
    const auto misaligned = [&] {
      plan.run({memory.data<float>() + 1, memory.data<float>() + 32});
    };
    EXPECT_THAT(misaligned, fails_with<Refusal>("aligned to 8 bytes"));
    EXPECT_THAT([&] { fft({int64_t{1} << 30}).plan(device); }, fails_with<BeyondDevice>("2^31"));
  });
}

TEST(Fft, Cufft) {
  expect_peer_correct("cufft",
                      "fft/shape:64,1000,4099,12x1,5x6x7/batch:3/kind:c2c,r2c,c2r/dtype:f32,f64");
  expect_peer_random_cases_correct("cufft", "fft", 10);
}

}  // namespace
}  // namespace kernels::gpu
