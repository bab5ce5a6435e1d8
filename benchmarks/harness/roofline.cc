#include "benchmarks/harness/roofline.h"

#include <atomic>
#include <thread>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/probes.h"
#include "kernels/core/integers.h"

namespace bench {
namespace {

/// The best of several attempts' rates, with every thread doing `work(thread)` at once.
double best_rate(int threads, int attempts, const std::function<double(int thread)>& work) {
  std::atomic<int> arrivals = 0;
  std::vector<double> amounts(threads);
  double best = 0;
  const auto take_part = [&](int thread) {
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

void measure_level(MemoryLevel& level, int threads, std::span<std::byte> arena,
                   double working_set) {
  // Each attempt moves at least this much a thread: 0.1 ms or more at any level.
  constexpr int64_t kLeastTraffic = 32 << 20;
  const int64_t stride = kernels::round_down(arena.size() / threads, 4096);
  const int64_t each = std::clamp<int64_t>(
      kernels::round_down(static_cast<int64_t>(working_set) / threads, 4096), 4096, stride);
  const auto measure = [&](Traffic traffic) {
    double best = 0;
    for (int style = 0; style < kTrafficStyles; ++style) {
      best = std::max(best, best_rate(threads, level.capacity > 0 ? 8 : 3, [&](int thread) {
                        return move_memory(traffic, style, arena.subspan(thread * stride, each),
                                           kernels::ceil_div(kLeastTraffic, each));
                      }));
    }
    return best;
  };
  level.read = measure(Traffic::read);
  level.write = measure(Traffic::write);
  level.copy = measure(Traffic::copy);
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
  double nearer = 0;
  for (MemoryLevel& level : ceilings.levels) {
    // Well inside this level and, where there is room, well outside the nearer one.
    const double inside =
        nearer == 0 ? level.capacity / 2 : std::min(level.capacity / 2, 4 * nearer);
    measure_level(level, threads, arena.bytes(), level.capacity > 0 ? inside : all_memory);
    nearer = level.capacity;
  }
  return ceilings;
}

Limit least_time(const Instance& instance, const Ceilings& ceilings, bool cold) {
  Limit limit;
  const auto peak = ceilings.peak.find(instance.has("dtype") ? instance.text("dtype") : "f32");
  if (peak != ceilings.peak.end() && peak->second > 0)
    limit = {instance.flops / peak->second, "compute"};
  for (const MemoryLevel& level : ceilings.levels) {
    if (&level != &ceilings.levels.back() && (cold || instance.bytes() > level.capacity)) continue;
    const auto time = [](double bytes, double bandwidth) {
      return bandwidth > 0 ? bytes / bandwidth : 0;
    };
    const double seconds =
        std::max({time(instance.bytes_read, level.read), time(instance.bytes_written, level.write),
                  time(instance.bytes(), std::max({level.read, level.write, level.copy}))});
    if (seconds > limit.seconds) limit = {seconds, level.name};
    break;
  }
  return limit;
}

}  // namespace bench
