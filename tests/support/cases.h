// Checks a back end against the workloads' references, as the harness does before timing.
//
// `native` runs on every instruction set of this CPU, and every back end on one thread and on
// three. Tensors end at an unmapped page and start unaligned. A back end that is not built, or
// can't open here, skips the test; one that supports none of the cases fails it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/core/execution.h"

namespace bench::test {

/// `spec` is case text, and may sweep.
void expect_correct(const std::string& backend, const std::string& spec);

/// `native`, with plans that are chosen by measurement as they are for a timed row.
void expect_measured_correct(const std::string& spec);

/// `count` seeded random cases, each of at most `nominal_seconds` of work.
void expect_random_cases_correct(const std::string& backend, const std::string& op, int count,
                                 double nominal_seconds = 2e-4);

/// Every instruction set of this CPU, on one thread and on three: for tests of the library's API.
std::vector<kernels::Execution> every_execution();

std::filesystem::path build_dir();
std::filesystem::path source_dir();

/// Material that is published apart from this project; tests skip where it doesn't exist.
std::filesystem::path shared_dir();

}  // namespace bench::test
