#include "kernels/gpu/conv.h"

#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

TEST(Conv, EveryKernelInBothLayouts) {
  expect_tunings_correct("conv2d/n:2/h:6/w:6/c:16/o:24/k:3/pad:1/bias:1/act:relu/layout:nhwc,nchw");
  expect_tunings_correct(
      "conv2d/n:3/h:9/w:14/c:6/o:10/groups:2/k:3/stride:2/dilation:2/pad:3/bias:1/layout:nhwc,nchw/"
      "dtype:f32,tf32");
  expect_tunings_correct("conv1d/n:2/l:70/c:8/o:8/groups:2/k:5/pad:2/act:gelu/dtype:tf32");
}

TEST(Conv, Winograd) {
  expect_tunings_correct(
      "conv2d/n:2/h:7/w:10/c:5/o:7/k:3/pad:0,1,2/bias:1/act:silu/layout:nhwc,nchw");
  on_each_device([](const DeviceInfo& device) {
    ConvSpec spec = {8, {28, 3, 1, 1}, {28, 3, 1, 1}, 128, 128};
    // Its scratch memory is 17 MB.
    EXPECT_THAT(conv(spec, false).plan(device).label,
                testing::StartsWith(device.memory_bytes >= 1 << 30 ? "Winograd" : "implicit"));
    spec.allow_winograd = false;
    EXPECT_THAT(conv(spec, false).plan(device).label, testing::StartsWith("implicit"));
    EXPECT_THAT([&] { conv(spec, false).plan(device, {.tile = 4}); },
                fails_with<std::invalid_argument>("doesn't admit"));
  });
}

TEST(Conv, Depthwise) {
  expect_correct(
      "conv2d/n:2/h:9/w:11/c:44/o:44,88/groups:44/k:3/pad:1/bias:1/act:silu/layout:nhwc,nchw");
  expect_correct("conv2d/n:1/h:23/w:23/c:36/o:36/groups:36/k:22/pad:1");
  expect_correct("conv1d/n:1/l:1100/c:3/o:3/groups:3/k:4");
}

TEST(Conv, MoreChannelsThanATile) {
  expect_correct("conv2d/n:1/h:5/w:5/c:70/o:133/k:1/bias:1/layout:nhwc,nchw");
}

TEST(Conv, RandomCases) {
  expect_random_cases_correct("conv2d", 60, 4e-5);
  expect_random_cases_correct("conv1d", 30, 4e-5);
}

TEST(Conv, AxesMayDifferAsOnTheCpu) {
  on_each_device([](const DeviceInfo& device) {
    const ConvSpec spec = {1, {7, 2, 3, 1, 2}, {9, 4, 1, 2, 1}, 4, 4};
    std::vector<float> x(spec.input_elements()), weights(4 * 2 * 4 * 4),
        expected(spec.output_elements());
    for (size_t index = 0; index < x.size(); ++index) x[index] = index * index % 11;
    for (size_t index = 0; index < weights.size(); ++index) weights[index] = index % 5;
    kernels::Conv(spec, weights).run(x, expected);
    const std::array buffers = {uploaded(x), uploaded(weights)};
    for (const int tile : {1, 16}) {
      const Buffer y(expected.size() * sizeof(float));
      conv(spec, false)
          .plan(device, {.tile = tile})
          .run({buffers[0].data(), buffers[1].data(), y.data()});
      EXPECT_THAT(downloaded<float>(y), testing::Pointwise(testing::FloatNear(0.01), expected));
    }
  });
}

TEST(Conv, WrongCallsGetAReason) {
  EXPECT_THAT([] { conv({.in_channels = 3, .groups = 2}, false); },
              fails_with<std::invalid_argument>("groups"));
  on_each_device([](const DeviceInfo& device) {
    EXPECT_THAT([&] { conv({1, {65536}, {65536}}, false).plan(device); },
                fails_with<BeyondDevice>("padded image"));
    const Buffer any(4);
    EXPECT_THAT([&] { conv({}, true).plan(device).run({any.data(), any.data(), any.data()}); },
                fails_with<std::invalid_argument>("takes 4 arguments"));
  });
}

TEST(Conv, Cudnn) {
  expect_peer_correct("cudnn",
                      "conv2d/n:2/h:14/w:14/c:32/o:32/k:1,3/groups:1,32/bias:1/act:relu,gelu/"
                      "layout:nhwc,nchw/dtype:f32,tf32");
  expect_peer_random_cases_correct("cudnn", "conv1d", 5);
  expect_peer_random_cases_correct("cudnn", "conv2d", 5);
}

}  // namespace
}  // namespace kernels::gpu
