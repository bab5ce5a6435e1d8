// --fail_slower, on puppets whose clocks are noisy but seeded.
#include "tests/harness/puppets.h"

namespace bench::test {
namespace {

class Gating : public Puppets {
 protected:
  /// Each judged row's verdict.
  std::vector<std::string> verdicts(const std::string& old_role, const std::string& new_role,
                                    int status, const std::string& percent = "3") {
    const json results =
        run({old_role, new_role},
            "--case=matmul/m:1,2,3/n:1/k:1 --benchmark_min_time=0.2 --baseline=" + old_role +
                " --fail_slower=" + percent,
            status);
    std::vector<std::string> found;
    for (const json& row : results["benchmarks"]) {
      if (row.contains("gate")) found.push_back(row["gate"]);
    }
    return found;
  }
};

using testing::ElementsAre;

TEST_F(Gating, EqualBuildsPass) {
  EXPECT_THAT(verdicts("steady", "steady_twin", 0), ElementsAre("pass", "pass", "pass"));
}

TEST_F(Gating, ASlowDownWellInsideTheNoiseOfOneRoundIsCaught) {
  EXPECT_THAT(verdicts("steady", "slower", 1), ElementsAre("pass", "slower", "pass"));
  EXPECT_THAT(last_.err, HasSubstr("slower: matmul/m:2/n:1/k:1/slower takes +"));
}

TEST_F(Gating, ASlowDownWithinTheLimitPasses) {
  EXPECT_THAT(verdicts("steady", "slower", 0, "15%"), ElementsAre("pass", "pass", "pass"));
}

TEST_F(Gating, ACaseThatTheOldBuildLacksIsNew) {
  EXPECT_THAT(verdicts("lacks_a_case", "steady", 0), ElementsAre("pass", "new", "pass"));
}

TEST_F(Gating, ItNeedsABaselineAndARowToJudge) {
  expect_rejected(command({"steady"}, "--fail_slower=3"), "--baseline");
  expect_rejected(command({"steady"}, "--fail_slower=3 --baseline=steady"), "no row to judge");
  expect_rejected(command({"steady", "slower"}, "--fail_slower=much --baseline=steady"),
                  "not a percentage");
}

}  // namespace
}  // namespace bench::test
