// The rules of measurement.
#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/roofline.h"
#include "benchmarks/harness/statistics.h"
#include "tests/harness/puppets.h"

namespace bench::test {
namespace {

using Measuring = Puppets;

TEST_F(Measuring, RatesAreWorkOverWallTime) {
  for (const int threads : {1, 2}) {
    const json row = run({"sleeps"}, "--threads=" + std::to_string(threads))["benchmarks"][0];
    // Each thread sleeps 10 ms: neither CPU time nor time divided among threads is that long.
    EXPECT_GE(row["real_time"], 10e6);
    EXPECT_NEAR(row["flops_per_second"].get<double>() * row["real_time"].get<double>(), 240e9, 1);
    EXPECT_EQ(row["num_threads"], threads);
  }
}

TEST_F(Measuring, DeviceTimeUnderHostOverheadEndsWithinTheCap) {
  // 0.1 s of this device's time would take 1000 s.
  const json rows = run({"device", "slow_device"}, "--benchmark_min_time=0.1")["benchmarks"];
  EXPECT_LT(last_.seconds, 60);
  EXPECT_NEAR(rows[0]["real_time"], 1000, 1e-6);
  EXPECT_EQ(rows[1]["baseline"], "device");
  EXPECT_NEAR(rows[1]["speedup"], 1.0 / 3, 1e-9);
  EXPECT_EQ(rows[1]["verdict"], "slower");
}

TEST_F(Measuring, ASlowMomentWhileCalibratingDoesNotLeaveTheTurnsTiny) {
  EXPECT_LT(run({"stumbles"}, "--benchmark_min_time=0.02")["benchmarks"][0]["samples"].size(), 40);
}

TEST_F(Measuring, ColdRotatesBeyondTheLastCache) {
  const double bytes = 4 * (64 + 64 + 64 * 64);
  const std::string flags = "--case=matmul/m:64/n:64/k:1 --benchmark_min_time=" +
                            std::to_string(static_cast<int64_t>(beyond_caches(1) / bytes)) + "x";
  const auto touched = [&] { return std::stod(last_.err.substr(last_.err.find("touched") + 8)); };
  run({"watches_buffers"}, flags);
  EXPECT_EQ(touched(), bytes);
  EXPECT_EQ(run({"watches_buffers"}, flags + " --cold")["benchmarks"][0]["cold"], true);
  EXPECT_GE(touched(), beyond_caches(1));
}

TEST_F(Measuring, OneThreadCountHoldsWhateverTheEnvironmentSays) {
  const std::string rest = command({"honest"}, "--check --benchmark_format=json")
                               .substr(std::string("kernels_bench --threads=1").size());
  const json context = json::parse(shell("OMP_NUM_THREADS=7 MKL_NUM_THREADS=5 taskset -c " +
                                         std::to_string(sched_getcpu()) + " kernels_bench" + rest)
                                       .out)["context"];
  EXPECT_EQ(context["num_threads"], 1);
  EXPECT_EQ(context["backends"]["honest"]["omp_threads"], "1");
}

TEST_F(Measuring, TheTightestCgroupQuotaCounts) {
  std::filesystem::create_directories(scratch_ / "outer/inner");
  EXPECT_EQ(cgroup_cores(scratch_ / "", "/outer/inner"), std::nullopt);
  scratch_.write("outer/cpu.max", "300000 100000\n");
  scratch_.write("outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores(scratch_ / "", "/outer/inner"), 3);
}

#ifdef __x86_64__
TEST(Peers, OpenBlasRunsItsBestKernelWhateverTheEnvironmentSays) {
  const Outcome listing = shell(
      "OPENBLAS_CORETYPE=${OPENBLAS_CORETYPE:-Haswell} kernels_bench --list_backends "
      "--backends=openblas");
  if (!__builtin_cpu_supports("avx512vl") || listing.out.find("unavailable") != std::string::npos) {
    GTEST_SKIP() << "needs OpenBLAS and AVX-512";
  }
  EXPECT_THAT(listing.out,
              testing::ContainsRegex("kernel (SkylakeX|Cooperlake|SapphireRapids)|handicap"));
}
#endif

TEST(Statistics, TheIntervalIsTheTextbooksOrderStatistics) {
  for (const auto& [count, low] :
       std::map<int, int>{{1, 1}, {5, 1}, {8, 1}, {9, 2}, {20, 6}, {100, 40}}) {
    std::vector<double> values;
    for (int value = count; value > 0; --value) values.push_back(value);
    const Interval interval = median_interval(values);
    EXPECT_EQ(interval.middle, (count + 1) / 2.0);
    EXPECT_EQ(interval.low, low) << count;
    EXPECT_EQ(interval.high, count + 1 - low) << count;
  }
}

TEST(Statistics, PairingCancelsDrift) {
  Random random(1);
  std::vector<double> first;
  std::vector<double> second;
  for (int round = 0; round < 25; ++round) {
    first.push_back((1 + round * 0.1) * random.uniform(0.97, 1.03));
    second.push_back((1 + round * 0.1) * random.uniform(0.97, 1.03));
  }
  EXPECT_EQ(verdict_of(median_interval(paired_ratios(first, second))), "same");
  for (double& time : second) time *= 1.08;
  EXPECT_EQ(verdict_of(median_interval(paired_ratios(first, second))), "slower");
}

TEST(Roofline, TakesTheTighterOfArithmeticAndTheLevelThatHoldsTheData) {
  const Ceilings ceilings{{{"f32", 1e9}},
                          {{"L1", 2400, 1e9, 1e9, 1e9, 0.25}, {"memory", 0, 1e8, 1e8, 1e8}}};
  const Instance small = parse_cases("matmul/m:10/n:10/k:10").front();
  EXPECT_DOUBLE_EQ(least_time(small, ceilings, false).seconds, 2000 / 1e9);
  EXPECT_EQ(least_time(small, ceilings, false).bound_by, "compute");
  EXPECT_DOUBLE_EQ(least_time(small, ceilings, true).seconds, 1200 / 1e8);
  const Limit twice_l1 = least_time(parse_cases("matmul/m:20/n:20/k:20").front(), ceilings, false);
  EXPECT_DOUBLE_EQ(twice_l1.seconds, 1200 / 1e9 + 3600 / 1e8);
  EXPECT_EQ(twice_l1.bound_by, "memory");
}

}  // namespace
}  // namespace bench::test
