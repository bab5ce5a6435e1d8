// The KV shaders against the references, and the flags for devices as a user gives them.
#include "kernels/vulkan/kv.h"

#include "kernels/kv/kv.h"
#include "tests/support/cases.h"
#include "tests/vulkan/fixture.h"

namespace kernels::vulkan {
namespace {

using bench::test::expect_correct;
using bench::test::expect_rejected;
using bench::test::Outcome;
using bench::test::Scratch;
using bench::test::shell;
using testing::HasSubstr;

using Kv = OnDevice;

TEST_F(Kv, Scores) {
  for (const char* backend : {"vulkan", "vulkan_baseline"}) {
    expect_correct(backend,
                   "kv_score/format:turbo3,turbo4,turbo3_tcq,qjl,polar/n_kv:1,127,129/h:6/hkv:2");
    expect_correct(backend, "kv_score/format:polar,polar_preht/n_kv:301/h:2/hkv:2/residual:1");
  }
  expect_correct("vulkan", "kv_score/format:turbo3,qjl/n_kv:2111/h:22/hkv:2");
}

TEST_F(Kv, Attention) {
  for (const char* backend : {"vulkan", "vulkan_baseline"}) {
    expect_correct(backend, "kv_attn/v:tbq3,polar/n_kv:1,128,129,701/h:8/hkv:2");
    expect_correct(backend, "kv_attn/v:polar/n_kv:601/h:1,5/residual:1");
    expect_correct(backend, "kv_attn/v:tbq3/n_kv:601/h:3/sq:5/causal:1/pos:-9,-2,126,9000");
  }
}

TEST_F(Kv, EveryTuning) {
  expect_tunings_correct("kv_score/format:turbo4/n_kv:301/h:2/hkv:2");
  expect_tunings_correct("kv_attn/v:polar/n_kv:1101/residual:1");
}

TEST_F(Kv, MoreWorkgroupsThanOneDispatchTakes) {
  const Outcome outcome = shell(
      "kernels_bench --check --case=kv_score/format:turbo3/n_kv:65600/vulkan_baseline@tile=1");
  EXPECT_THAT(outcome.out, HasSubstr("2 verified, 0 failed")) << outcome.err;
}

TEST_F(Kv, ACacheWithRoomToGrowGivesWhatTheCpuDoes) {
  const kv::Layout keys = {kv::Format::qjl, 150, 2, false, 157};
  const kv::Layout values = {kv::Format::tbq3, 150, 2, false, 201};
  std::vector<float> x(351 * kv::kRowSize);
  for (size_t i = 0; i < x.size(); ++i) x[i] = std::sin(0.001F * i * i);
  const auto encode = [&](const kv::Layout& layout) {
    std::vector<uint8_t> bytes(layout.bytes());
    kv::Codec(layout.format)
        .encode(std::span(x).first((layout.capacity + 150) * kv::kRowSize), bytes);
    return bytes;
  };
  const std::vector<uint8_t> key_rows = encode(keys);
  const std::vector<uint8_t> value_rows = encode(values);
  x.resize(2 * kv::kSketchSize);

  std::vector<float> expected(300);
  kv::score({keys, key_rows}, x, expected);
  const Buffer scores(device(), 4 * expected.size());
  Kernel(device(), kv_score(keys, 2)).run({uploaded(x), uploaded(key_rows), scores});
  EXPECT_THAT(downloaded<float>(scores), testing::Pointwise(testing::FloatNear(1e-5), expected));

  expected.resize(2 * kv::kRowSize);
  kv::Attention().run({keys, key_rows}, {values, value_rows}, {2}, x, expected);
  const Buffer output(device(), 4 * expected.size());
  Kernel(device(), kv_attention(keys, values, {2}))
      .run({uploaded(x), uploaded(key_rows), uploaded(value_rows), output});
  EXPECT_THAT(downloaded<float>(output), testing::Pointwise(testing::FloatNear(1e-5), expected));

  Kernel(device(), kv_attention({kv::Format::qjl, 0, 2}, {kv::Format::tbq3, 0, 2}, {2}))
      .run({uploaded(x), Slice(), Slice(), output});
  EXPECT_THAT(downloaded<float>(output), testing::Each(0.F));
}

TEST(KvPlans, FillALargeGpuAndFitTheSmallest) {
  const DeviceInfo large = {
      .kind = DeviceKind::discrete, .max_workgroup = 1024, .shared_bytes = 49152};
  const kv::Layout keys = {kv::Format::qjl, 131072, 8};
  for (const Recipe& recipe : {kv_score(keys, 32), kv_score({kv::Format::polar, 131072, 8}, 64),
                               kv_attention(keys, {kv::Format::polar, 131072, 8}, {32})}) {
    EXPECT_GE(recipe.plan(large, {}).launches[0].groups, 1024) << recipe.kernel;
    check_limits(recipe.plan(large, {}), large);
    check_limits(recipe.plan({}, {}), {});
    EXPECT_THAT([&] { recipe.plan(large, {.workgroup = 48}); },
                fails_with<std::invalid_argument>("workgroup is 48"));
  }
}

const std::string kSmall =
    "kernels_bench --benchmark_min_time=1x --case=kv_score/format:qjl/n_kv:40 ";

TEST_F(Kv, ASoftwareDeviceIsTimedOnlyOnRequestAndSaysSo) {
  if (device().info().kind != DeviceKind::software) GTEST_SKIP() << "this device is real";
  const Outcome refused = shell(kSmall + "--backends=scalar,vulkan");
  EXPECT_EQ(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr("timed only with --allow_software_vulkan"));
  EXPECT_THAT(refused.out, HasSubstr("1 verified and timed"));
  const Outcome timed =
      shell(kSmall + "--backends=vulkan --allow_software_vulkan --benchmark_format=json");
  for (const char* field : {"\"device\":\"vulkan: software device", "\"roofline\"", "vendor_id",
                            "device_id", "driver", "subgroup_size", "timestamp_period"}) {
    EXPECT_THAT(timed.out, HasSubstr(field));
  }
}

TEST_F(Kv, WithoutADriverOrTheNamedDeviceTheReasonIsGiven) {
  const Outcome outcome =
      shell("VK_ICD_FILENAMES=/absent.json VK_DRIVER_FILES=/absent.json " + kSmall + "--check");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("no Vulkan driver"));
  EXPECT_THAT(outcome.out, HasSubstr("2 verified"));
  expect_rejected(kSmall + "--check --device=abacus",
                  "no usable Vulkan device matches 'abacus': 0 is");
}

TEST_F(Kv, TuningWritesAPolicyThatRunsAndTheLibraryLoad) {
  const Scratch folder;
  const std::string other = "vulkan:0:0 kv_score/qjl/group:1 40 tile=1\n";
  const std::string file = folder.write("policy", "kernels-policy 1\n" + other);
  const Outcome tuned =
      shell(kSmall + "--backends=vulkan --allow_software_vulkan --tune --policy=" + file);
  EXPECT_EQ(tuned.status, 0) << tuned.err;
  EXPECT_THAT(tuned.out, HasSubstr("n_kv:40/vulkan@workgroup=64,tile=64 "));
  const std::string key = device().info().policy_name() + " kv_score/qjl/group:1 40 ";
  EXPECT_THAT(bench::test::read_file(file),
              testing::AllOf(HasSubstr(other), HasSubstr(key + "workgroup=")));

  folder.write("policy", "kernels-policy 1\n" + key + "workgroup=32,tile=96");
  EXPECT_THAT(shell(kSmall + "--check --policy=" + file).out, HasSubstr("workgroup=32,tile=96"));
  const Kernel kernel(open({.policy = Policy::load(file)}), kv_score({kv::Format::qjl, 50}, 1));
  EXPECT_EQ(kernel.plan().tuning.text(), "workgroup=32,tile=96");

  expect_rejected(kSmall + "--policy=" + folder.write("old", "kernels-policy 0"), "version 0");
  expect_rejected(kSmall + "--policy=" + folder / "absent", "can't read");
  expect_rejected(kSmall + "--tune --policy=" + folder / "absent/policy", "absent/policy");
}

TEST_F(Kv, AUsersBrokenShaderFailsItsOwnRowAlone) {
  const Scratch folder;
  folder.write("kv_score.spv", "this is not a compiled shader");
  const Outcome outcome = shell(kSmall + "--check --shader_dir=" + folder / "");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("kv_score.spv is not SPIR-V"));
  EXPECT_THAT(outcome.out, HasSubstr("3 verified, 1 failed"));
}

}  // namespace
}  // namespace kernels::vulkan
