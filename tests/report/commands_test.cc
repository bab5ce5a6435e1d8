// table, merge, and bad input to any command.
#include "tests/report/files.h"

namespace bench::test {
namespace {

using Report = ResultFiles;

TEST_F(Report, TabulatesBackEndsOrDtypesAcross) {
  const std::string path = file(
      "run",
      {ours("mul/n:1", "x", 1000), ours("mul/n:1", "y", 2e6), ours("mul/n:1/dtype:f16", "x", 500)},
      json::object(),
      {{"failures",
        {{{"name", "mul/n:1/dtype:f16/y"},
          {"case", "mul/n:1/dtype:f16"},
          {"backend", "y"},
          {"num_threads", 1}}}}});
  EXPECT_EQ(report("table --format=csv " + path),
            "Case,x,y\nmul/n:1,1e-06,0.002\nmul/n:1/dtype:f16,5e-07,failed\n");
  EXPECT_EQ(report("table --format=Markdown --across=dtype " + path),
            "| Case | f32 | f16 |\n|---|--:|--:|\n| mul/n:1/x | 1.00 us | 500 ns |\n| mul/n:1/y | "
            "2.00 ms | failed |\n");
}

TEST_F(Report, NamesStayText) {
  const std::string path = file("run", {timed("=1+1", 1), timed("a|b <script>*c*\n\x1b[2J", 1)});
  EXPECT_THAT(report("table --format=csv " + path), HasSubstr("\n'=1+1,"));
  EXPECT_THAT(report("table " + path), Not(HasSubstr("\x1b")));
  EXPECT_THAT(report("compare --format=markdown " + path + " " + path),
              HasSubstr(R"(| a\|b &lt;script&gt;\*c\*\\x0a)"));
}

TEST_F(Report, MergeKeepsTheNewestOfEachIdentityAndLosesNothingElse) {
  const auto context = [](const char* date, const char* commit, const char* backend) {
    return json{{"machine", "box"},
                {"date", date},
                {"commit", commit},
                {"backends", {{backend, {{"version", "1"}}}}}};
  };
  const std::string machine =
      file("machine",
           {ours("a", "x", 1), ours("b", "x", 2, {{"mine", 7}}),
            ours("a", "x", 3, {{"num_threads", 2}}), ours("c", "x", 4)},
           context("2027-01-01T12:00:00+00:00", "first", "x"), {{"note", "keep me"}});
  json cut_short = ours("c", "x", 0, {{"reason", "interrupted"}});
  // Later, though its clock reads earlier.
  const std::string later = file("later", {ours("a", "x", 10), ours("d", "y", 5)},
                                 context("2027-01-01T09:00:00-05:00", "second", "y"),
                                 {{"failures", {cut_short}}, {"checked", {ours("b", "x", 0)}}});
  const std::string stale =
      file("stale", {ours("b", "x", 99)}, context("2026-01-01T00:00:00+00:00", "zeroth", "x"));
  report("merge -o " + machine + " " + later);
  report("merge -o " + machine + " " + stale + " " + machine);

  const json merged = json::parse(read_file(machine));
  std::map<double, std::string> commits;
  for (const json& row : merged["benchmarks"]) commits[row["real_time"]] = row["commit"];
  EXPECT_EQ(commits, (std::map<double, std::string>{
                         {10, "second"}, {2, "first"}, {3, "first"}, {4, "first"}, {5, "second"}}));
  EXPECT_EQ(merged["benchmarks"][0]["mine"], 7);
  EXPECT_EQ(merged["note"], "keep me");
  EXPECT_EQ(merged["context"]["backends"].size(), 2);
  EXPECT_EQ(merged["context"]["merged_runs"].size(), 3);
}

TEST_F(Report, MergeRefusesAnotherMachineAndLeavesTheFileAlone) {
  const std::string machine = file("machine", {ours("a", "x", 1)}, {{"machine", "box"}});
  const std::string before = read_file(machine);
  expect_rejected(
      "kernels_report merge -o " + machine + " " + file("other", {}, {{"machine", "crate"}}),
      "'crate'");
  expect_rejected("kernels_report html -o " + machine + " " + machine, "would overwrite an input");
  EXPECT_EQ(read_file(machine), before);
}

TEST_F(Report, AFileAsPeopleSaveItReadsLikeACleanOne) {
  const std::string rows =
      R"({"benchmarks": [{"name": "a: NaN", "real_time": 5, "rate": -nan, "other": [Infinity, NaN]}]})";
  EXPECT_THAT(report("table " + scratch_.write("saved.json", "\xEF\xBB\xBF\r\n" + rows + "\r\n")),
              testing::ContainsRegex("a: NaN +5.00 ns"));
}

TEST_F(Report, BadInputIsRefusedWithItsCause) {
  const std::map<std::string, std::string> causes = {
      {R"({"benchmarks": [{"name": "a", "real)", "truncated"},
      {"", "it is empty"},
      {"name,time\n", "not JSON"},
      {R"({"results": []})", "no \"benchmarks\""},
      {"[1, 2]", "no \"benchmarks\""},
      {R"({"benchmarks": 3})", "not an array"},
      {R"({"benchmarks": [7]})", "has no name"},
      {R"({"benchmarks": [{"name": "a", "stats": {}}]})", "no numeric real_time"},
      {R"({"benchmarks": [{"name": "a", "real_time": 1, "time_unit": "weeks"}]})", "time_unit"},
      {R"({"context": {"format_version": 2}, "benchmarks": []})", "format_version 2"},
      {std::string(100'000, '['), "more than 64 deep"},
      {std::string("\xFF\xFE{\0}\0", 6), "UTF-16"}};
  for (const auto& [text, cause] : causes)
    expect_rejected("kernels_report table " + scratch_.write("bad.json", text), cause);
  std::filesystem::resize_file(scratch_ / "bad.json", 300 << 20);
  expect_rejected("kernels_report table " + (scratch_ / "bad.json"), "larger than 256 MiB");
  expect_rejected("kernels_report tabel x", "did you mean 'table'");
  expect_rejected("kernels_report compare " + file("one", {}), "two files");
}

}  // namespace
}  // namespace bench::test
