// Back ends that are wrong, that fail or that crash.
#include "tests/harness/puppets.h"

namespace bench::test {
namespace {

using Faults = Puppets;
using testing::ElementsAre;

TEST_F(Faults, AWrongBackEndGetsNoTimeAndTheOthersDo) {
  const std::map<std::string, std::string> reasons = {{"wrong_element", "the worst, [0, 1, 2], is"},
                                                      {"overruns", "wrote outside its output"},
                                                      {"writes_nothing", "was not written"},
                                                      {"changes_input", "changed its input a"},
                                                      {"caches", "after repeated runs"}};
  std::vector<std::string> roles = {"honest"};
  for (const auto& [role, reason] : reasons) roles.insert(roles.begin(), role);
  const json results = run(roles, "", 1);
  EXPECT_THAT(names_in(results["benchmarks"]), ElementsAre(kSmallCase + "/honest"));
  ASSERT_EQ(results["failures"].size(), reasons.size());
  for (const json& failure : results["failures"]) {
    EXPECT_THAT(failure["reason"].get<std::string>(), HasSubstr(reasons.at(failure["backend"])));
    EXPECT_FALSE(failure.contains("real_time"));
  }
}

TEST_F(Faults, TheFailuresCommandRepeatsIt) {
  const json failure = run({"wrong_element", "honest"}, "--check --seed=77", 1)["failures"][0];
  const Outcome again = shell(failure["command"]);
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.out, HasSubstr(failure["reason"].get<std::string>()));
}

TEST_F(Faults, Tf32UnderAnF32LabelFails) {
  const json results = run({"tf32", "honest"}, "--check --case=matmul/m:16/n:16/k:8,1024,8192", 1);
  EXPECT_EQ(results["failures"].size(), 3);
  EXPECT_EQ(results["checked"].size(), 3);
}

TEST_F(Faults, OtherRowsSurviveAFailureInALaterRepetition) {
  const json results =
      run({"fails_later", "honest"},
          "--benchmark_repetitions=3 --benchmark_min_time=3x --case=matmul/m:128/n:128/k:256", 1);
  EXPECT_EQ(results["benchmarks"].size(), 3 + 4);
  EXPECT_EQ(results["failures"][0]["reason"], "gave up");
}

TEST_F(Faults, ACrashCostsOneRow) {
  const json results = run({"crashes", "exits", "honest"}, "--case=matmul/m:1,2,3/n:4/k:4", 1);
  EXPECT_EQ(results["benchmarks"].size(), 7);
  EXPECT_THAT(names_in(results["failures"]),
              ElementsAre("matmul/m:2/n:4/k:4/crashes", "matmul/m:2/n:4/k:4/exits"));
  EXPECT_THAT(last_.err, HasSubstr("matmul/m:2/n:4/k:4/crashes failed: crashed with signal 9"));
}

TEST_F(Faults, AnInterruptLeavesTheFinishedRowsAndNamesTheRunningOne) {
  const std::string out = scratch_ / "out.json";
  const json printed =
      run({"interrupts"}, "--case=matmul/m:1,2,3/n:4/k:4 --benchmark_out=" + out, 130);
  const json saved = json::parse(read_file(out));
  EXPECT_EQ(saved, printed);
  EXPECT_THAT(names_in(saved["benchmarks"]), ElementsAre("matmul/m:1/n:4/k:4/interrupts"));
  EXPECT_THAT(names_in(saved["failures"]), ElementsAre("matmul/m:2/n:4/k:4/interrupts"));
  EXPECT_EQ(saved["context"]["interrupted"], true);
}

TEST_F(Faults, AModuleThatCannotLoadIsListedAndHarmsNothing) {
  scratch_.write("rubbish.so", "not a library");
  const std::vector<std::string> roles = {"cannot_open", "crashes_on_load", "rubbish", "honest"};
  const json results = run(roles, "--check");
  EXPECT_EQ(results["checked"].size(), 1);
  EXPECT_EQ(results["context"]["backends"]["cannot_open"]["reason"], "no such device");
  const std::string listing = shell(command(roles, "--list_backends")).out;
  EXPECT_THAT(listing, testing::ContainsRegex("crashes_on_load +unavailable: crashed"));
  EXPECT_THAT(listing, testing::ContainsRegex("rubbish +unavailable: .*rubbish.so"));
}

TEST_F(Faults, AnUnsupportedCaseIsASkipWithItsReason) {
  const json results = run({"honest"}, "--check --case=matmul/m:4/n:4/k:4/dtype:f32,f64");
  EXPECT_EQ(results["skipped"][0]["reason"], "no f64");
  EXPECT_EQ(shell(command({"honest"}, "--check --case=matmul/m:4/n:4/k:4/dtype:f64")).status, 2);
}

TEST_F(Faults, OneBackEndsFloatingPointModeDoesNotReachAnother) {
  EXPECT_EQ(run({"rounds_up", "needs_nearest"}, "")["benchmarks"].size(), 2);
}

}  // namespace
}  // namespace bench::test
