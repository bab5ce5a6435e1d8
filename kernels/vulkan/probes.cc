#include "kernels/vulkan/probes.h"

#include "kernels/vulkan/kernel.h"

namespace kernels::vulkan {
namespace {

constexpr int kWorkgroup = 128;

/// The least time of a few runs. A GPU gets some 50 ms of them, in which its clocks rise.
double best_seconds(const Device& device, Plan plan, const Arguments& arguments) {
  Kernel kernel(device, std::move(plan));
  double best = kernel.time({&arguments, 1}, 1);
  double spent = best;
  for (int run = 0; run < 200 && spent < 0.05; ++run) {
    const double seconds = kernel.time({&arguments, 1}, 1);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

/// Goes through as much as `source` holds, round and round the first `span` bytes.
double bandwidth(const Device& device, Slice source, Slice target, int64_t span, bool read,
                 bool write) {
  constexpr int kTurns = 8;
  Plan plan;
  const std::vector operands = {plan.argument("source", span), plan.argument("target", span)};
  plan.launches.push_back({.shader = "probe_memory",
                           .groups = source.bytes / (16 * kTurns * kWorkgroup),
                           .workgroup = kWorkgroup,
                           .constants = {read, write, kTurns},
                           .operands = operands,
                           .parameters = {span / 16, 0x5EED}});
  return (read && write ? 2 : 1) * source.bytes / best_seconds(device, plan, {source, target});
}

}  // namespace

Limits measure_limits(const Device& device) {
  const DeviceInfo& info = device.info();
  const bool software = info.kind == DeviceKind::software;
  // Four times the largest GPU caches. A software device is bound by its code, not by memory.
  const auto bytes = static_cast<int64_t>(std::bit_floor<uint64_t>(std::min<int64_t>(
      {software ? 16 << 20 : 512 << 20, info.local_memory / 8, info.max_allocation / 2})));
  const Buffer source(device, bytes);
  const Buffer target(device, bytes);
  // The write probe goes first, and leaves the others something to read.
  const auto measure = [&](int64_t span) {
    Bandwidth result;
    result.write = bandwidth(device, source, source, span, false, true);
    result.read = bandwidth(device, source, target, span, true, false);
    result.copy = bandwidth(device, source, target, span, true, true);
    return result;
  };

  Limits limits;
  limits.memory = measure(bytes);
  constexpr int64_t kLeastCache = 1 << 20;
  for (int64_t span = kLeastCache; !software && span < bytes; span *= 2) {
    if (bandwidth(device, source, target, span, true, false) < 1.25 * limits.memory.read) break;
    // The cache holds this much and not twice that; the larger figure keeps the limit a limit.
    limits.cache_bytes = 2 * span;
  }
  if (limits.cache_bytes > 0) limits.cache = measure(kLeastCache);

  const int64_t groups = 8 * groups_to_fill(info);
  const int rounds = 256;
  Plan plan;
  plan.launches.push_back({.shader = "probe_peak",
                           .groups = groups,
                           .workgroup = kWorkgroup,
                           .operands = {plan.argument("target", 4)},
                           .parameters = {rounds, 0.5F, 1.F}});
  limits.peak = 2.0 * 64 * rounds * kWorkgroup * groups / best_seconds(device, plan, {target});
  return limits;
}

}  // namespace kernels::vulkan
