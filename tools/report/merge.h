// Shards and later runs of one machine, as one result file.
#pragma once

#include "tools/report/result_file.h"

namespace report {

/// Of rows with one identity the newest stays, by date and then by the files' order. Each row
/// keeps its run's date and commit, and `context.merged_runs` each run's context. Throws
/// bench::UsageError for files of different machines.
std::string merge(std::vector<ResultFile> files);

}  // namespace report
