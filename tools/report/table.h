// Cases down, and back ends or dtypes across.
#pragma once

#include "tools/report/grid.h"
#include "tools/report/result_file.h"

namespace report {

struct TableOptions {
  /// backend or dtype.
  std::string across = "backend";
  /// time, speedup, roofline, flops, bytes or error.
  std::string value = "time";
  /// text, markdown or csv. CSV has plain numbers, with times in seconds.
  std::string format = "text";
};

/// Another program's rows have the file in place of a back end. Of two rows for one cell, the
/// later file's is shown.
Grid tabulate(const std::vector<ResultFile>& files, const TableOptions& options);

}  // namespace report
