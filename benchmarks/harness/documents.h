// The results as Google Benchmark's JSON, and as CSV with the same fields.
#pragma once

#include <string>

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/results.h"

namespace bench {

/// The version of what we add to Google Benchmark's schema.
inline constexpr int kResultFormatVersion = 1;

std::string json_document(const Results& results, const Options& options, bool aggregates_only);

std::string csv_document(const Results& results, const Options& options, bool aggregates_only);

/// How many of a unit (ns, us, ms or s) make a second.
double units_per_second(std::string_view unit);

/// Quoted where needed, and with a leading apostrophe if a spreadsheet would take it as a formula.
std::string csv_cell(std::string_view text);

}  // namespace bench
