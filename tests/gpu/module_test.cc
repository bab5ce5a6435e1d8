// The back end as a user meets it. The emulated one stands in for a device, to drive the code that
// times, tunes and measures ceilings; its figures mean nothing, and none is looked at.
#include "benchmarks/harness/spec.h"
#include "tests/gpu/fixture.h"
#include "tests/support/cases.h"
#include "tests/support/command.h"

namespace kernels::gpu {
namespace {

using bench::test::Outcome;
using bench::test::shell;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Module : public testing::Test {
 protected:
  void SetUp() override {
    if (bench::find_workload("relu") == nullptr) GTEST_SKIP() << "needs the tensor family";
  }

  static std::string command(const std::string& flags) {
    const std::string name(platform_name());
    const std::string emulated = " --device='warp 64' --module=" +
                                 (bench::test::build_dir() / "tests/gpu/emulated.so").string();
    return "kernels_bench --backends=" + name + (is_emulated() ? emulated : "") +
           " --benchmark_min_time=0.001 " + flags;
  }

  static bool has_device() {
    return shell(command("--list_backends")).out.find("unavailable") == std::string::npos;
  }
};

TEST_F(Module, WithoutADeviceOneLineSaysWhy) {
  if (has_device()) GTEST_SKIP() << "there is a device";
  const std::string name(platform_name());
  const Outcome outcome =
      shell("kernels_bench --check --case=relu/shape:9 --backends=native," + name);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::MatchesRegex(name + " is unavailable: [^\n]+\n"));
}

TEST_F(Module, UsersAreNotOfferedTheEmulation) {
  EXPECT_THAT(shell("kernels_bench --list_backends").out, Not(HasSubstr("emulated")));
}

TEST_F(Module, TuningWritesAPolicyThatIsThenUsed) {
  if (!has_device()) GTEST_SKIP() << "there is no device";
  const bench::test::Scratch scratch;
  const std::string flags = "--case=relu/shape:3000 --policy=" + scratch / "policy";
  const Outcome tuned = shell(command(flags + " --tune"));
  ASSERT_EQ(tuned.status, 0) << tuned.err;
  const std::string policy = bench::test::read_file(scratch / "policy");
  EXPECT_THAT(policy, ContainsRegex(":[0-9]+ +tensor/unary/runs/f32 +3000 +workgroup="));
  scratch.write("policy", policy.substr(0, policy.rfind('=')) + "=32\n");
  EXPECT_THAT(shell(command(flags + " --check")).out, HasSubstr("workgroup=32"));
}

TEST_F(Module, ColdRunsRotateAndCeilingsAreMeasured) {
  if (!has_device()) GTEST_SKIP() << "there is no device";
  const Outcome outcome = shell(command("--case=relu/shape:3000 --cold --benchmark_format=json"));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("\"copies\": *[0-9][0-9]"));
  for (const char* entry : {"\"roofline\"", "\"L2\"", "\"bf16\""})
    EXPECT_THAT(outcome.out, HasSubstr(entry));
}

}  // namespace
}  // namespace kernels::gpu
