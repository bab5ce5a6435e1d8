#include "benchmarks/harness/machine.h"

#include <benchmark/benchmark.h>
#include <sched.h>

#include <cmath>
#include <format>
#include <fstream>
#include <thread>

#include "benchmarks/harness/text.h"
#include "kernels/core/integers.h"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCgroupRoot = "/sys/fs/cgroup";

/// What follows `prefix` on the first line that starts with it.
std::string line_after(const fs::path& path, std::string_view prefix) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return "";
}

/// 0 for a missing file or a word such as `max`.
double number_after(const fs::path& path, std::string_view prefix = "") {
  return std::strtod(line_after(path, prefix).c_str(), nullptr);
}

fs::path own_cgroup() { return line_after("/proc/self/cgroup", "0::"); }

std::vector<fs::path> with_parents(const fs::path& root, const fs::path& group) {
  std::vector<fs::path> chain = {root};
  for (const fs::path& part : group.relative_path()) chain.push_back(chain.back() / part);
  return chain;
}

}  // namespace

std::optional<double> cgroup_cores(const fs::path& root, const fs::path& group) {
  std::optional<double> tightest;
  const auto consider = [&](double quota, double period) {
    if (quota > 0 && period > 0) tightest = std::min(tightest.value_or(INFINITY), quota / period);
  };
  consider(number_after(root / "cpu/cpu.cfs_quota_us"),
           number_after(root / "cpu/cpu.cfs_period_us"));
  for (const fs::path& directory : with_parents(root, group)) {
    double quota = 0;
    double period = 0;
    std::ifstream(directory / "cpu.max") >> quota >> period;
    consider(quota, period);
  }
  return tightest;
}

int usable_cores() {
  cpu_set_t mask;
  const int allowed =
      sched_getaffinity(0, sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask) : CPU_SETSIZE;
  const double quota = cgroup_cores(kCgroupRoot, own_cgroup()).value_or(allowed);
  return static_cast<int>(std::clamp<double>(quota, 1, allowed));
}

double free_memory() {
  double bytes = number_after("/proc/meminfo", "MemAvailable:") * 1024;
  for (const fs::path& directory : with_parents(kCgroupRoot, own_cgroup())) {
    const double limit = number_after(directory / "memory.max");
    if (limit > 0)
      bytes = std::min(bytes, limit - number_after(directory / "memory.stat", "anon "));
  }
  return bytes;
}

std::string host_name() { return benchmark::SystemInfo::Get().name; }

std::string cpu_model() {
  const std::string line = line_after("/proc/cpuinfo", "model name");
  return line.empty() ? "unnamed CPU" : std::string(trim(line.substr(line.find(':') + 1)));
}

std::vector<MemoryLevel> cache_levels(int threads) {
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  std::vector<MemoryLevel> levels;
  for (const auto& cache : cpu.caches) {
    if (cache.type == "Instruction") continue;
    // The scheduler spreads threads over the instances of a cache.
    const int64_t instances =
        std::min<int64_t>(threads, kernels::ceil_div(cpu.num_cpus, std::max(cache.num_sharing, 1)));
    levels.push_back(
        {std::format("L{}", cache.level), static_cast<double>(cache.size) * instances});
  }
  std::ranges::sort(levels, {}, &MemoryLevel::name);
  return levels;
}

double beyond_caches(int threads) {
  double bytes = 0;
  for (const MemoryLevel& level : cache_levels(threads)) bytes += level.capacity;
  return std::max(2 * bytes, 64e6);
}

void wait_for_quiet(int process) {
  const std::string tasks =
      process == 0 ? "/proc/self/task" : std::format("/proc/{}/task", process);
  // CPU clocks advance only at scheduler ticks for other threads; their states are exact.
  const auto running_threads = [&] {
    int running = 0;
    std::error_code gone;
    for (const auto& task : fs::directory_iterator(tasks, gone)) {
      const std::string status = line_after(task.path() / "stat", "");
      running += status.find(") R ") != std::string::npos ? 1 : 0;
    }
    return running;
  };
  for (const Stopwatch waited;
       running_threads() > (process == 0 ? 1 : 0) && waited.seconds() < 0.3;)
    std::this_thread::yield();
}

}  // namespace bench
