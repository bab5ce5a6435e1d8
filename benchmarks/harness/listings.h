// The texts of --list_workloads, --list_backends and --benchmark_list_tests.
#pragma once

#include <string>

#include "benchmarks/harness/worker.h"

namespace bench {

std::string workload_listing();
std::string backend_listing(const std::map<std::string, BackendReport>& backends);
std::string row_listing(const Agenda& agenda);

}  // namespace bench
