#include "benchmarks/harness/turn.h"

#include <benchmark/benchmark.h>

#include <exception>
#include <mutex>

namespace bench {
namespace {

class Capture : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    time = {runs.front().real_accumulated_time, runs.front().cpu_accumulated_time};
  }

  TurnTime time;
};

/// We act on these flags ourselves; the library must not also take them from the environment.
void neutralize_library_flags() {
  std::vector<std::string> flags = {"kernels_bench",
                                    "--benchmark_out=", "--benchmark_list_tests=false",
                                    "--benchmark_min_warmup_time=0"};
  std::vector<char*> arguments;
  arguments.reserve(flags.size() + 1);
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  benchmark::Initialize(&count, arguments.data());
}

void iterate(Fixture& fixture, benchmark::State& state) {
  const Prepared& first = fixture.plans.front();
  if (fixture.self_timed()) {
    while (state.KeepRunningBatch(state.max_iterations))
      state.SetIterationTime(first.time(state.max_iterations));
  } else if (fixture.rotation != nullptr) {
    for ([[maybe_unused]] auto iteration : state) {
      fixture.plans[fixture.next_plan].run(fixture.rotation->next());
      if (++fixture.next_plan == fixture.plans.size()) fixture.next_plan = 0;
    }
  } else {
    for ([[maybe_unused]] auto iteration : state) first.run(fixture.buffers);
  }
}

}  // namespace

TurnTime run_turn(Fixture& fixture, int64_t iterations) {
  static std::once_flag initialized;
  std::call_once(initialized, neutralize_library_flags);

  std::exception_ptr failure;
  benchmark::ClearRegisteredBenchmarks();
  const char* const name = fixture.name.c_str();  // as release 1.7 takes it
  auto* registered = benchmark::RegisterBenchmark(name, [&](benchmark::State& state) {
    try {
      iterate(fixture, state);
    } catch (...) {
      failure = std::current_exception();
      state.SkipWithError("the back end failed");
    }
  });
  registered->Iterations(iterations)->Repetitions(1)->MeasureProcessCPUTime();
  if (fixture.self_timed()) {
    registered->UseManualTime();
  } else {
    registered->UseRealTime();
  }
  Capture capture;
  benchmark::RunSpecifiedBenchmarks(&capture, "all");
  if (failure) std::rethrow_exception(failure);
  return capture.time;
}

}  // namespace bench
