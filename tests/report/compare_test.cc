#include "tests/report/files.h"

namespace bench::test {
namespace {

using Compare = ResultFiles;

TEST_F(Compare, PairsByNameWhateverTheOrderUnitsAndRepetitions) {
  const json errored = {{"error_occurred", true}, {"error_message", "boom"}};
  const json fit = {
      {"name", "c_BigO"}, {"run_name", "c"}, {"run_type", "aggregate"}, {"aggregate_name", "BigO"}};
  const json result = compare(
      file("old", {timed("a", 1000), timed("b", 4000), timed("b", 4010), timed("b", 3990),
                   timed("gone", 1), timed("breaks", 5), timed("bad", 0, errored), fit}),
      file("new", {fit, timed("fresh", 1e9), timed("bad", 0, errored), timed("breaks", 0, errored),
                   timed("b", 1, {{"time_unit", "us"}}), timed("a", 1000)}),
      1);
  ASSERT_EQ(result["rows"].size(), 2);
  EXPECT_EQ(result["rows"][0]["verdict"], "faster");
  EXPECT_EQ(result["rows"][1]["verdict"], "same");
  EXPECT_NEAR(result["geometric_mean"], 0.5, 1e-9);
  for (const auto& [list, name] : std::map<std::string, std::string>{
           {"missing", "gone"}, {"new", "fresh"}, {"failed", "breaks"}, {"still_failing", "bad"}}) {
    ASSERT_EQ(result[list].size(), 1) << list;
    EXPECT_EQ(result[list][0]["name"], name);
  }
}

TEST_F(Compare, FailsOnlyOnASlowDownPastTheThresholdThatNoiseDoesNotExplain) {
  const std::string before = file("old", {ours("m", "x", 100)});
  const auto verdict = [&](const json& row, int status, const std::string& flags = "") {
    return compare(before, file("new", {row}), status, flags)["rows"][0]["verdict"];
  };
  EXPECT_EQ(verdict(ours("m", "x", 104), 0), "same");
  EXPECT_EQ(verdict(ours("m", "x", 108), 1), "slower");
  EXPECT_EQ(verdict(ours("m", "x", 108), 0, "--threshold=10%"), "same");
  EXPECT_EQ(
      verdict(ours("m", "x", 108, {{"samples", {80, 85, 90, 100, 108, 120, 130, 140, 150}}}), 0),
      "inconclusive");
}

TEST_F(Compare, AMachineThatDriftsUnderBothRunsGivesSame) {
  const json result = compare(
      file("old",
           {ours("m", "x", 120, {{"samples", {100, 105, 110, 115, 120, 125, 130, 135, 140}}})}),
      file("new",
           {ours("m", "x", 123, {{"samples", {143, 138, 133, 128, 123, 118, 113, 108, 103}}})}));
  EXPECT_EQ(result["rows"][0]["verdict"], "same");
}

TEST_F(Compare, SaysWhenMachinesThreadsOrVersionsDiffer) {
  const std::string text = report(
      "compare " +
      file("old", {ours("m", "x", 100)},
           {{"machine", "p"}, {"num_threads", 1}, {"backends", {{"x", {{"version", "1"}}}}}}) +
      " " +
      file("new", {ours("m", "x", 100, {{"num_threads", 2}})},
           {{"machine", "q"}, {"num_threads", 2}, {"backends", {{"x", {{"version", "2"}}}}}}));
  for (const char* line : {"machine: p before, q now", "num_threads: 1 before, 2 now",
                           "x version: 1 before, 2 now", "over 1 pairs"})
    EXPECT_THAT(text, HasSubstr(line));
}

TEST_F(Compare, KeepsThreadCountsOfOneNameApart) {
  const json two = {{"num_threads", 2}};
  const json result = compare(file("old", {ours("m", "x", 100), ours("m", "x", 50, two)}),
                              file("new", {ours("m", "x", 50, two), ours("m", "x", 100)}));
  EXPECT_EQ(result["rows"][0]["name"], "m/x (2 threads)");
  EXPECT_EQ(result["geometric_mean"], 1);
}

TEST_F(Compare, ReadsWhatKernelsBenchWrites) {
  const std::string path = scratch_ / "run.json";
  ASSERT_EQ(shell("kernels_bench --suite=quick --backends=native --shard=1/99 "
                  "--benchmark_min_time=0.002 --benchmark_repetitions=2 --benchmark_out=" +
                  path)
                .status,
            0);
  const json rows = compare(path, path)["rows"];
  ASSERT_EQ(rows.size(), 1);
  EXPECT_NEAR(rows[0]["old_seconds"].get<double>() * 1e9 /
                  json::parse(read_file(path))["benchmarks"][3]["real_time"].get<double>(),
              1, 1e-9);
}

TEST_F(Compare, EveryPublishedFileLoadsInEveryCommand) {
  const std::filesystem::path folder = shared_dir() / "gbench-json";
  if (!exists(folder)) GTEST_SKIP() << folder << " is missing";
  const std::map<std::string, size_t> rows = {{"v1.10-errors-skips-bigo", 13},
                                              {"v1.10-non-finite-counters", 1},
                                              {"v1.9.1-aggregates-only", 20},
                                              {"2019-minimal", 2},
                                              {"2018-gpu-manual-time-repetitions", 26}};
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".json") continue;
    const std::string path = entry.path();
    const json same = compare(path, path);
    EXPECT_EQ(same["geometric_mean"], 1) << path;
    EXPECT_TRUE(!rows.contains(entry.path().stem()) ||
                rows.at(entry.path().stem()) == same["rows"].size())
        << path << same["rows"].size();
    report("table " + path);
    report("html -o " + (scratch_ / "page.html") + " " + path);
    const std::string merged = scratch_ / entry.path().filename();
    report(std::string("merge -o ").append(merged).append(" ").append(path));
    EXPECT_TRUE(json::accept(read_file(merged))) << path;
    EXPECT_EQ(compare(path, merged), same) << path;
  }
}

}  // namespace
}  // namespace bench::test
