// Compares an output with the reference's result.
#pragma once

#include <string>

#include "benchmarks/api/workload.h"

namespace bench {

struct Verdict {
  /// What is wrong, naming the worst element; empty if nothing is.
  std::string failure;
  /// The error's Euclidean norm over the reference's.
  double relative_error = 0;
};

/// Where the reference is a sample, the other elements must still have been written, and with
/// `finite_elsewhere` be finite.
Verdict verify(const Tensor& output, const Expected& expected, bool finite_elsewhere);

}  // namespace bench
