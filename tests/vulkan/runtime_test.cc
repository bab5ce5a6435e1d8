// The runtime: choosing a device, memory, timestamps, launches, and each way in which they fail.
#include <numeric>

#include "kernels/vulkan/context.h"
#include "kernels/vulkan/probes.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

/// Copies `quads` (a power of two) quads, `workgroup` of them to a workgroup.
Plan copying(int64_t quads, int workgroup) {
  Plan plan;
  const std::vector operands = {plan.argument("source", 16 * quads),
                                plan.argument("target", 16 * quads)};
  plan.launches.push_back({.shader = "probe_memory",
                           .groups = quads / workgroup,
                           .workgroup = workgroup,
                           .constants = {true, true, 1},
                           .operands = operands,
                           .parameters = {quads, 0}});
  return plan;
}

/// Replaces one of Vulkan's entry points while it lives.
template <class Function>
class Replaced {
 public:
  Replaced(Function& entry, std::type_identity_t<Function> stand_in)
      : entry_(entry), real_(std::exchange(entry, stand_in)) {}
  Replaced(const Replaced&) = delete;
  Replaced& operator=(const Replaced&) = delete;
  ~Replaced() { entry_ = real_; }

 private:
  Function& entry_;
  Function real_;
};

TEST(Timestamps, WrapAtTheirValidBits) {
  DeviceInfo device = {.name = "Old", .timestamp_bits = 36, .timestamp_period = 52.0833};
  EXPECT_NEAR(nanoseconds_between((uint64_t{1} << 36) - 5, 5, device), 520.833, 1e-9);
  device.timestamp_bits = 64;
  EXPECT_NEAR(nanoseconds_between(~uint64_t{0}, 9, device), 520.833, 1e-9);
  device.timestamp_bits = 0;
  EXPECT_THAT([&] { nanoseconds_between(0, 5, device); }, fails_with("Old has no timestamps"));
}

TEST(Choice, GoesByIndexOrNameAndPrefersRealDevices) {
  const std::vector<DeviceInfo> devices = {
      {.name = "llvmpipe", .kind = DeviceKind::software},
      {.name = "Old GPU", .kind = DeviceKind::discrete, .unusable = "older than Vulkan 1.2"},
      {.name = "Small GPU", .kind = DeviceKind::integrated},
      {.name = "Big GPU 4090", .kind = DeviceKind::discrete}};
  for (const auto& [selector, index] :
       {std::pair("", 3), {"0", 0}, {"2", 2}, {"sMALL", 2}, {"gpu", 3}, {"4090", 3}}) {
    EXPECT_EQ(choose_device(devices, selector), index) << selector;
  }
  EXPECT_THAT([&] { choose_device(devices, "1"); }, fails_with("unusable: older than"));
  EXPECT_THAT([&] { choose_device(devices, "4"); }, fails_with("matches '4': 0 is llvmpipe; 1 is"));
  EXPECT_THAT([] { choose_device({}, ""); }, fails_with("no Vulkan device"));
}

TEST(Memory, OfADiscreteGpuIsLocalAndNotHostVisible) {
  constexpr uint32_t kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr uint32_t kHost =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkPhysicalDeviceMemoryProperties memory = {4,
                                                   {{kHost, 1},
                                                    {kLocal | kHost, 2},
                                                    {kHost | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1},
                                                    {kLocal, 0}},
                                                   3,
                                                   {}};
  EXPECT_EQ(choose_memory_type(memory, 0b1111, Residence::device), 3);
  EXPECT_EQ(choose_memory_type(memory, 0b0111, Residence::device), 1);
  EXPECT_EQ(choose_memory_type(memory, 0b1111, Residence::staging), 2);
  EXPECT_THAT([&] { choose_memory_type(memory, 0b0101, Residence::device); },
              fails_with("no local memory"));
}

TEST_F(OnDevice, BuffersKeepWhatIsCopiedInPiecesAndAtOffsets) {
  std::vector<uint32_t> words(Context::kStagingBytes / 4 + 1001);
  std::iota(words.begin(), words.end(), 0);
  Buffer buffer = uploaded(words);
  EXPECT_EQ(downloaded<uint32_t>(buffer), words);
  buffer.fill(7);
  buffer.upload(std::as_bytes(std::span("ab", 2)), 1);
  buffer.repeat(5);
  std::string text(7, ' ');
  buffer.download(std::as_writable_bytes(std::span(text)), 1000);
  EXPECT_EQ(text, "\7ab\7\7\7a");
  EXPECT_THAT([&] { buffer.upload(std::as_bytes(std::span(words)), 1); },
              fails_with<std::invalid_argument>("outside a buffer"));
  EXPECT_THAT([&] { buffer.slice(4, 4); }, fails_with<std::invalid_argument>("multiple of 16"));
}

TEST_F(OnDevice, LaunchesExceedTheGroupsOfOneDispatch) {
  std::vector<uint32_t> words(4 << 17);
  std::iota(words.begin(), words.end(), 0);
  const Buffer target(device(), 4 * words.size());
  Kernel(device(), copying(1 << 17, 1)).run({uploaded(words), target});
  EXPECT_EQ(downloaded<uint32_t>(target), words);
}

TEST_F(OnDevice, ShadersReachBeyondTheLargestStorageRange) {
  // Twice the range that Vulkan guarantees, and that lavapipe has.
  constexpr int64_t kBytes = 256 << 20;
  Buffer source(device(), kBytes);
  const Buffer target(device(), kBytes);
  source.upload(std::as_bytes(std::span("end", 3)), kBytes - 3);
  Kernel(device(), copying(kBytes / 16, 128)).run({source, target});
  std::string text(3, ' ');
  target.download(std::as_writable_bytes(std::span(text)), kBytes - 3);
  EXPECT_EQ(text, "end");
}

TEST_F(OnDevice, TimeGrowsWithTheIterationsAndLimitsAreMeasured) {
  if (device().info().timestamp_bits == 0) GTEST_SKIP() << "no timestamps";
  const Buffer source(device(), 1 << 10);
  const Buffer target(device(), 1 << 10);
  Kernel kernel(device(), copying(64, 64));
  const std::vector<Arguments> sets = {{source, target}, {target, source}};
  EXPECT_EQ(kernel.time(sets, 0), 0);
  EXPECT_GT(kernel.time(sets, 600), 600 * 1e-8);
  const Limits limits = measure_limits(device());
  EXPECT_THAT(
      (std::array{limits.peak, limits.memory.read, limits.memory.write, limits.memory.copy}),
      testing::Each(testing::AllOf(testing::Gt(1e6), testing::Lt(1e16))));
}

TEST_F(OnDevice, WrongArgumentsAndPlansNameTheirCause) {
  const Buffer enough(device(), 1024);
  Kernel kernel(device(), copying(64, 64));
  const auto refused = fails_with<std::invalid_argument>;
  EXPECT_THAT([&] { kernel.run({enough}); }, refused("target is missing"));
  EXPECT_THAT([&] { kernel.run({enough, enough, enough}); }, refused("takes 2 arguments"));
  EXPECT_THAT([&] { kernel.run({enough.slice(0, 8), enough}); }, refused("source has 8 bytes"));
  EXPECT_THAT([&] { Kernel(device(), copying(1 << 20, 1 << 20)); },
              fails_with<BeyondDevice>("threads a workgroup"));
  EXPECT_THAT([] { copying(int64_t{1} << 31, 64); }, fails_with<BeyondDevice>("2^31"));
}

TEST_F(OnDevice, NoMemoryAndALostDeviceGiveTheirReasons) {
  EXPECT_THAT([&] { Buffer(device(), int64_t{1} << 60); },
              fails_with<BeyondDevice>("out of device memory"));
  {
    const Replaced full(vkAllocateMemory,
                        [](auto, auto, auto, auto) { return VK_ERROR_OUT_OF_DEVICE_MEMORY; });
    EXPECT_THAT([&] { Buffer(device(), 64); }, fails_with<BeyondDevice>("out of device memory"));
  }
  const Replaced lost(vkQueueSubmit, [](auto, auto, auto, auto) { return VK_ERROR_DEVICE_LOST; });
  EXPECT_THAT([&] { Buffer(device(), 64).fill(0); }, fails_with("the device was lost"));
}

TEST_F(OnDevice, TheValidationLayersAreHeard) {
  std::string heard;
  const Device listening({.on_validation_message = [&](std::string_view text) { heard += text; }});
  // No stage at all is invalid, and harmless.
  listening.context()->submit([](VkCommandBuffer commands) { barrier(commands, 0); });
  EXPECT_THAT(heard, testing::HasSubstr("VUID-vkCmdPipelineBarrier"));
}

TEST_F(OnDevice, ShaderFilesReplaceEmbeddedOnesAndAreChecked) {
  const bench::test::Scratch folder;
  const auto bytes_of = [](const char* shader) {
    const std::vector<uint32_t> code = shader_code(shader, {});
    return std::string(reinterpret_cast<const char*>(code.data()), 4 * code.size());
  };
  const Device custom = open({.shader_dir = folder / ""});
  Plan plan = copying(64, 64);
  plan.launches[0].shader = "mine";
  const auto compile = [&] { return Kernel(custom, plan); };
  EXPECT_THAT(compile, fails_with("no shader named mine"));
  folder.write("mine.spv", "#version 450\nvoid main() { return; }\n");
  EXPECT_THAT(compile, fails_with("mine.spv is not SPIR-V"));
  folder.write("mine.spv", bytes_of("probe_memory").substr(0, 400));
  EXPECT_THAT(compile, fails_with("cut short"));

  folder.write("mine.spv", bytes_of("probe_memory"));
  Buffer source(custom, 1024);
  const Buffer target(custom, 1024);
  source.fill(3);
  compile().run({source, target});
  EXPECT_THAT(downloaded<uint8_t>(target), testing::Each(3));

  folder.write("probe_peak.spv", bytes_of("probe_memory"));
  EXPECT_EQ(shader_code("probe_peak", folder / ""), shader_code("probe_memory", {}));
  EXPECT_THAT([&] { open({.shader_dir = folder / "absent"}); }, fails_with("does not exist"));
}

}  // namespace
}  // namespace kernels::vulkan
