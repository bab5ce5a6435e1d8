#include "benchmarks/harness/app.h"

#include <csignal>
#include <print>

#include "benchmarks/harness/gate.h"
#include "benchmarks/harness/listings.h"
#include "benchmarks/harness/reporter.h"
#include "benchmarks/harness/suites.h"
#include "benchmarks/harness/supervisor.h"
#include "benchmarks/harness/text.h"
#include "benchmarks/harness/tuning.h"

namespace bench {
namespace {

int run(Options options, const FindPeers& find_peers) {
  std::vector<Candidate> peers = find_peers ? find_peers(options) : std::vector<Candidate>();
  if (options.list_workloads) {
    print(workload_listing());
    return 0;
  }
  resolve_policy(options);
  Job job{std::move(options), {}, {}};
  if (!job.options.list_backends) job.cases = gather_cases(job.options);
  job.candidates = select_backends(job.options, job.cases, std::move(peers));

  Reporter reporter(job.options);
  int signal = 0;
  try {
    signal = supervise(job, reporter);
  } catch (const std::exception&) {
    if (reporter.any(Status::timed) || reporter.any(Status::checked)) reporter.close(true);
    throw;
  }
  reporter.close(signal != 0);
  save_policy(reporter.results(), job.options);
  if (signal != 0) return 128 + signal;
  if (reporter.any(Status::failed) || gate_failed(reporter.results())) return 1;
  if (reporter.any(Status::skipped) && !reporter.any(Status::timed) &&
      !reporter.any(Status::checked)) {
    reject("nothing ran: every selected row was skipped");
  }
  return 0;
}

}  // namespace

int run_main(int argc, char** argv, const FindPeers& find_peers) {
  // A closed pipe is an error like any other, after which the result file is still written.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    std::optional<Options> options = parse_options(argc, argv, static_cast<bool>(find_peers));
    return options ? run(std::move(*options), find_peers) : 0;
  } catch (const UsageError& error) {
    std::print(stderr, "error: {}\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::print(stderr, "error: {}\n", printable(error.what()));
    return 1;
  }
}

}  // namespace bench
