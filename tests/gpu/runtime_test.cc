#include "kernels/gpu/runtime.h"

#include "kernels/gpu/launch.h"
#include "kernels/gpu/timing.h"
#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Divisors, AgreeWithDivisionOverThirtyOneBits) {
  for (const uint32_t divisor : {1, 2, 3, 7, 641, 4096, 65537, (1 << 30) + 1, INT32_MAX}) {
    const uint32_t last_multiple = INT32_MAX / divisor * divisor;
    for (const uint32_t number :
         {0U, divisor - 1, divisor, last_multiple - 1, last_multiple, uint32_t{INT32_MAX}}) {
      uint32_t quotient = number;
      EXPECT_EQ(Divisor(divisor).split(quotient), number % divisor);
      EXPECT_EQ(quotient, number / divisor);
    }
  }
}

TEST(Runtime, DevicesAreChosenByIndexOrName) {
  on_each_device([](const DeviceInfo& device) {
    EXPECT_EQ(select_device(device.name).name, device.name);
    EXPECT_EQ(select_device(std::to_string(device.index)).index, device.index);
    EXPECT_EQ(current_device().index, device.index);
    EXPECT_THAT([] { select_device("no such thing"); }, fails_with(" is " + device.name));
  });
}

TEST(Runtime, BuffersCheckTheirRanges) {
  on_each_device([](const DeviceInfo& /*device*/) {
    Buffer buffer = uploaded<uint8_t>({1, 2, 0, 0, 0});
    buffer.repeat(2);
    EXPECT_THAT(downloaded<uint8_t>(buffer), ElementsAre(1, 2, 1, 2, 1));
    EXPECT_THAT([&] { buffer.upload(std::vector<std::byte>(2), 4); },
                fails_with<std::invalid_argument>("outside its 5"));
    EXPECT_THAT([] { Buffer(int64_t{1} << 50); }, fails_with<BeyondDevice>("Malloc"));
  });
}

TEST(Runtime, AGraphRunsWhenLaunchedAndNotBefore) {
  on_each_device([](const DeviceInfo& /*device*/) {
    const Buffer buffer = uploaded<uint8_t>({0, 0});
    EXPECT_THAT([] { Graph([](Stream /*stream*/) { throw Error("halfway"); }); },
                fails_with("halfway"));
    const Graph graph([&](Stream stream) {
      EXPECT_TRUE(stream.is_capturing());
      enqueue_fill(buffer.data(), 7, 2, stream);
    });
    EXPECT_THAT(downloaded<uint8_t>(buffer), Each(0));
    const OwnedStream stream;
    graph.launch(stream);
    stream.synchronize();
    EXPECT_THAT(downloaded<uint8_t>(buffer), Each(7));
  });
}

TEST(Runtime, ATimerRecordsAGraphOnceUnlessItsWorkChanges) {
  using enum Timer::Launches;
  on_each_device([](const DeviceInfo& /*device*/) {
    const Buffer buffer(256);
    const OwnedStream stream;
    for (const auto& [launches, expected] :
         {std::pair(direct, 2060), {recorded, 2060}, {replayed, 518}}) {
      int calls = 0;
      Timer timer([&](Stream target) { enqueue_fill(buffer.data(), ++calls, 256, target); },
                  launches);
      EXPECT_GT(timer.seconds(1030, stream) + timer.seconds(1030, stream), 0);
      EXPECT_EQ(calls, expected);
    }
  });
}

}  // namespace
}  // namespace kernels::gpu
