#include "benchmarks/harness/roofline.h"

#include <sched.h>

#include <atomic>
#include <cmath>
#include <mutex>
#include <thread>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/probes.h"
#include "kernels/core/integers.h"

namespace bench {
namespace {

/// Moves this thread off the cores in `taken`, if it may run on another, and adds its own. Two new
/// threads that only ever yield can share a core for the whole of a short probe.
void take_a_core(cpu_set_t& taken) {
  cpu_set_t allowed;
  cpu_set_t vacant;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  CPU_XOR(&vacant, &allowed, &taken);
  sched_setaffinity(0, sizeof(vacant), &vacant);
  CPU_SET(sched_getcpu(), &taken);
  sched_setaffinity(0, sizeof(allowed), &allowed);
}

/// The best of several attempts' rates, with every thread doing `work(thread)` at once.
double best_rate(int threads, int attempts, const std::function<double(int thread)>& work) {
  std::atomic<int> arrivals = 0;
  std::vector<double> amounts(threads);
  double best = 0;
  cpu_set_t taken{};
  std::mutex taking;
  const auto take_part = [&](int thread) {
    if (const std::scoped_lock lock(taking); threads > 1) take_a_core(taken);
    int meetings = 0;
    const auto meet = [&] {
      ++arrivals;
      for (++meetings; arrivals < meetings * threads;) std::this_thread::yield();
    };
    for (int attempt = 0; attempt < attempts; ++attempt) {
      // Started before the others are released, so that a late start can't shorten the time.
      const Stopwatch watch;
      meet();
      amounts[thread] = work(thread);
      meet();
      if (thread == 0) best = std::max(best, amounts[0] * threads / watch.seconds());
    }
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(take_part, thread);
  take_part(0);
  return best;
}

double bandwidth(Traffic traffic, int threads, std::span<std::byte> arena, double working_set) {
  // Each attempt moves at least this much a thread: 0.1 ms or more at any level.
  constexpr int64_t kLeastTraffic = 32 << 20;
  const int64_t stride = kernels::round_down(arena.size() / threads, 4096);
  const int64_t each = std::clamp<int64_t>(
      kernels::round_down(static_cast<int64_t>(working_set) / threads, 4096), 4096, stride);
  double best = 0;
  for (int style = 0; style < kTrafficStyles; ++style) {
    best = std::max(best, best_rate(threads, each < kLeastTraffic ? 12 : 4, [&](int thread) {
                      return move_memory(traffic, style, arena.subspan(thread * stride, each),
                                         kernels::ceil_div(kLeastTraffic, each));
                    }));
  }
  return best;
}

double transfer_time(const Instance& instance, const MemoryLevel& level) {
  const auto time = [](double bytes, double rate) { return rate > 0 ? bytes / rate : 0; };
  return std::max({time(instance.bytes_read, level.read), time(instance.bytes_written, level.write),
                   time(instance.bytes(), std::max({level.read, level.write, level.copy}))});
}

}  // namespace

Ceilings measure_cpu(int threads) {
  Ceilings ceilings{{}, cache_levels(threads)};
  for (const DType dtype : {DType::f32, DType::f64, DType::bf16}) {
    ceilings.peak[std::string(name_of(dtype))] =
        best_rate(threads, 40, [&](int /*thread*/) { return burn_arithmetic(dtype, 200'000); });
  }
  // 16-bit inputs can always be widened to f32.
  ceilings.peak["f16"] = ceilings.peak["f32"];
  ceilings.peak["bf16"] = std::max(ceilings.peak["bf16"], ceilings.peak["f32"]);

  const double all_memory = std::min(2 * beyond_caches(threads), free_memory() / 4);
  const Tensor arena({"probe", DType::u8, {static_cast<int64_t>(all_memory)}});
  ceilings.levels.push_back({"memory"});
  MemoryLevel* nearer = nullptr;
  for (MemoryLevel& level : ceilings.levels) {
    // Well inside this level and, where there is room, well outside the nearer one.
    double working_set = level.capacity > 0 ? level.capacity / 2 : all_memory;
    if (nearer != nullptr && level.capacity > 0)
      working_set = std::min(working_set, 4 * nearer->capacity);
    level.read = bandwidth(Traffic::read, threads, arena.bytes(), working_set);
    level.write = bandwidth(Traffic::write, threads, arena.bytes(), working_set);
    level.copy = bandwidth(Traffic::copy, threads, arena.bytes(), working_set);
    if (nearer != nullptr && nearer->read > level.read) {
      const double mixed = bandwidth(Traffic::read, threads, arena.bytes(), 2 * nearer->capacity);
      nearer->retained =
          std::clamp((1 / level.read - 1 / mixed) / (1 / level.read - 1 / nearer->read), 0.01, 0.5);
    }
    nearer = &level;
  }
  return ceilings;
}

Limit least_time(const Instance& instance, const Ceilings& ceilings, bool cold) {
  Limit limit;
  const std::string dtype = instance.has("dtype") ? instance.text("dtype") : "f32";
  // A device without TF32 runs it as f32.
  const auto peak =
      ceilings.peak.find(dtype == "tf32" && !ceilings.peak.contains(dtype) ? "f32" : dtype);
  if (peak != ceilings.peak.end() && peak->second > 0)
    limit = {instance.flops / peak->second, "compute"};
  if (ceilings.levels.empty()) return limit;

  const auto level = std::find_if(
      ceilings.levels.begin(), ceilings.levels.end() - 1,
      [&](const MemoryLevel& cache) { return !cold && instance.bytes() <= cache.capacity; });
  double seconds = transfer_time(instance, *level);
  if (!cold && level != ceilings.levels.begin()) {
    // The nearer level's share falls from 1 at its capacity by the factor `retained` each doubling.
    const MemoryLevel& nearer = *(level - 1);
    const double share = std::pow(nearer.retained, std::log2(instance.bytes() / nearer.capacity));
    seconds = std::lerp(seconds, transfer_time(instance, nearer), share);
  }
  return seconds > limit.seconds ? Limit{seconds, level->name} : limit;
}

}  // namespace bench
