// The results as Google Benchmark's JSON, and as CSV with the same fields.
#pragma once

#include <string>

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/results.h"

namespace bench {

std::string json_document(const Results& results, const Options& options, bool aggregates_only);

std::string csv_document(const Results& results, const Options& options, bool aggregates_only);

/// Entries as JSON text, for each of kStatusLists.
using EntryLists = std::array<std::vector<std::string>, kStatusLists.size()>;

/// Adds the lists to `head`, an indented object that isn't empty. An entry takes one line, so that
/// the file can be searched and compared.
std::string with_lists(const std::string& head, const EntryLists& lists);

}  // namespace bench
