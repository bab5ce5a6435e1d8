// JSON, CSV and the console.
#include "benchmarks/harness/text.h"
#include "tests/harness/puppets.h"

namespace bench::test {
namespace {

using Output = Puppets;

TEST_F(Output, JsonIsStrictWhateverBackEndsSayOrPrint) {
  const json results = run({"chatters", "control_characters", "counts_apples"},
                           "--benchmark_repetitions=3 --benchmark_min_time=2x", 1);
  EXPECT_THAT(results["failures"][0]["reason"].get<std::string>(),
              testing::StartsWith("bell\a \"quote\"\n"));
  EXPECT_THAT(last_.err, testing::Not(HasSubstr("\a")));
  for (const json& row : results["benchmarks"]) {
    EXPECT_FALSE(row.contains("error_occurred"));
    for (const json& value : row) EXPECT_FALSE(value.is_null()) << row;
  }
  EXPECT_TRUE(results["context"]["caches"].is_array());
  EXPECT_EQ(results["context"]["json_schema_version"], 1);
}

TEST_F(Output, AnExactKernelHasFiniteAggregates) {
  // Powers of two multiply exactly.
  const std::string one = "\x93NUMPY\x01" + std::string(1, '\0') + "\x38" + std::string(1, '\0') +
                          "{'descr': '<f4', 'fortran_order': False, 'shape': (1,)}\n" +
                          std::string("\0\0\x80\x3f", 4);
  scratch_.write("a.npy", one);
  const json rows =
      run({"honest"}, "--case=matmul/m:1/n:8/k:1 --benchmark_repetitions=3 --input_dir=" +
                          (scratch_ / ""))["benchmarks"];
  ASSERT_EQ(rows.size(), 7);
  EXPECT_EQ(rows[0]["relative_error"], 0);
  EXPECT_EQ(rows[4]["name"], "matmul/m:1/n:8/k:1/honest_median");
  EXPECT_EQ(rows[6]["aggregate_unit"], "percentage");
  EXPECT_GE(rows[6]["real_time"], 0);
}

TEST_F(Output, NumbersIgnoreTheLocale) {
  const Outcome made = shell("localedef -i de_DE -f UTF-8 " + (scratch_ / "de_DE.UTF-8"));
  if (made.status != 0) GTEST_SKIP() << "no locale sources: " << made.err;
  const std::string german = "LOCPATH=" + (scratch_ / "") + " LC_ALL=de_DE.UTF-8 ";
  ASSERT_EQ(shell(german + "locale thousands_sep").out, ".\n");
  const json results = json::parse(
      shell(german + command({"honest"}, "--benchmark_format=json --benchmark_min_time=12345x"))
          .out);
  EXPECT_EQ(results["benchmarks"][0]["iterations"], 12345);
}

TEST_F(Output, ARowHasTheDesignedFields) {
  const json results =
      run({"honest", "twin"},
          "--benchmark_time_unit=us --baseline=twin --name=box --benchmark_context=a=b");
  const json& row = results["benchmarks"][0];
  for (const char* field :
       {"run_name", "run_type", "threads", "iterations", "cpu_time", "case", "backend", "device",
        "num_threads", "cold", "isa", "verified", "speedup_low", "speedup_high", "bytes_per_second",
        "roofline", "relative_error", "prepare_time"}) {
    EXPECT_TRUE(row.contains(field)) << field;
  }
  EXPECT_EQ(row["time_unit"], "us");
  EXPECT_EQ(row["baseline"], "twin");
  EXPECT_GE(row["samples"].size(), 9);
  EXPECT_NEAR(row["flops_per_second"].get<double>() * row["real_time"].get<double>() * 1e-6,
              2 * 4 * 5 * 6, 1e-6);
  EXPECT_EQ(results["context"]["machine"], "box");
  EXPECT_EQ(results["context"]["a"], "b");
  EXPECT_EQ(results["context"]["backends"]["twin"]["build_id"].get<std::string>().size(), 40);
  EXPECT_GT(results["context"]["devices"]["cpu"]["peak_flops_per_second"]["f32"], 0);
}

TEST_F(Output, CsvHasOneHeaderForAllCountersAndNoFormulas) {
  const Outcome outcome =
      shell(command({"counts_apples", "counts_pears", "formula"}, "--benchmark_format=csv"));
  const std::vector<std::string_view> lines = split(trim(outcome.out), '\n');
  ASSERT_EQ(lines.size(), 4);
  const std::vector<std::string_view> header = split(lines[0], ',');
  const auto cell = [&](size_t line, std::string_view column) {
    return split(lines[line], ',').at(std::ranges::find(header, column) - header.begin());
  };
  EXPECT_EQ(cell(1, "apples"), "3.0");
  EXPECT_EQ(cell(1, "pears"), "");
  EXPECT_EQ(cell(2, "pears"), "4.0");
  EXPECT_EQ(split(lines[1], ',').size(), header.size());
  EXPECT_THAT(std::string(lines[3]), HasSubstr(R"("'=1+1, ""twice""")"));
}

TEST_F(Output, NamesAreTheSameEverywhereAndUnderAnyTimingFlags) {
  const std::string name = kSmallCase + "/honest";
  EXPECT_EQ(shell(command({"honest"}, "--benchmark_list_tests")).out, name + "\n");
  EXPECT_THAT(shell(command({"honest"}, "--benchmark_filter='^" + name + "$' --check")).out,
              HasSubstr(name + " "));
  EXPECT_THAT(names_in(run({"honest"}, "--benchmark_min_time=5x --cold")["benchmarks"]),
              testing::ElementsAre(name));
  EXPECT_THAT(
      names_in(run({"honest", "twin"}, "--benchmark_min_time=0.01s --case=" + name)["benchmarks"]),
      testing::ElementsAre(name));
}

TEST_F(Output, TheConsoleMarksTheWinnerAndShowsAHandicap) {
  const std::string table = shell(command({"handicapped", "sleeps"}, "--baseline=handicapped")).out;
  EXPECT_THAT(table, HasSubstr("* " + kSmallCase + "/handicapped"));
  EXPECT_THAT(table, HasSubstr("0.00x! ["));
  EXPECT_THAT(table, HasSubstr("! handicapped is handicapped: one hand tied"));
  EXPECT_THAT(table, testing::ContainsRegex("matmul +sleeps +handicapped +1 "));
}

TEST_F(Output, TheContextSaysWhereTheTimeWent) {
  const json spent = run({"honest"}, "--benchmark_min_time=0.1")["context"]["seconds_spent"];
  EXPECT_GE(spent.at("timing"), 0.1);
  double total = 0;
  for (const char* item : {"starting", "inputs", "references", "preparing", "checking", "timing"})
    total += spent.at(item).get<double>();
  EXPECT_LT(total, last_.seconds);
}

TEST_F(Output, AnUnwritableOutputIsExitTwo) {
  expect_rejected(command({"honest"}, "--benchmark_out=/dev/full"), "No space left on device");
  expect_rejected(command({"honest"}, "--benchmark_out=" + (scratch_ / "missing/out.json")),
                  "No such file");
  expect_rejected(command({"honest"}, "--check >/dev/full"), "the standard output");
}

TEST_F(Output, ARefusedRunLeavesAnEarlierFileAlone) {
  const std::string out = scratch_.write("out.json", "precious");
  expect_rejected(command({"honest"}, "--benchmark_filter=nothing --benchmark_out=" + out),
                  "matches no row");
  EXPECT_EQ(read_file(out), "precious");
}

}  // namespace
}  // namespace bench::test
