// What Linux says about this machine and this process.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/api/backend.h"

namespace bench {

/// The cores in the affinity mask, or the cgroup's CPU quota if that is fewer.
int usable_cores();

/// The tightest CPU quota, in cores, of a cgroup and its parents under `root`.
std::optional<double> cgroup_cores(const std::filesystem::path& root,
                                   const std::filesystem::path& group);

/// Bytes that can be allocated without swapping or passing the cgroup's limit.
double free_memory();

std::string host_name();
std::string cpu_model();

/// The data caches that `threads` threads have between them, nearest first, without bandwidths.
std::vector<MemoryLevel> cache_levels(int threads);

/// Twice all those caches: a working set this large is never in them when it comes round again.
double beyond_caches(int threads);

/// Returns once no other thread of this process, or none of `process`, is running, or after 0.3 s.
void wait_for_quiet(int process = 0);

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace bench
