// JSON as benchmark programs really write it.
#pragma once

#include <string>

#include "tools/report/result_file.h"

namespace report {

inline constexpr size_t kLargestFile = size_t{256} << 20;
inline constexpr int kDeepestNesting = 64;

/// Reads bare NaN and infinities as null. Throws bench::UsageError.
Json read_json(const std::string& path);

/// Strictly valid, whatever bytes its strings hold.
std::string dump(const Json& value, int indent = -1);

}  // namespace report
