// Where what is slow to find out is kept between runs.
#pragma once

#include <cstdlib>
#include <filesystem>

namespace bench {

/// It need not exist yet. Empty if the user has no home.
inline std::filesystem::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool has_cache = cache != nullptr && cache[0] == '/';
  if (!has_cache && home == nullptr) return {};
  return (has_cache ? cache : std::filesystem::path(home) / ".cache") / "kernels_bench";
}

}  // namespace bench
