// Runs a job in a child process. When a back end crashes it, that row fails and a new child
// carries on, so the results are never in the hands of the code being measured.
#pragma once

#include "benchmarks/harness/worker.h"

namespace bench {

/// Returns the signal that interrupted the run, or 0. The row that was running then is reported
/// as failed. The listener hears of each step once, whatever the number of children. Call it
/// while the process has one thread. Throws UsageError.
int supervise(const Job& job, Listener& listener);

}  // namespace bench
