#include "kernels/gpu/timing.h"

#include <algorithm>
#include <bit>

#include "kernels/gpu/probes.h"

namespace kernels::gpu {
namespace {

/// Spreads the events' resolution of half a microsecond to nothing.
constexpr int64_t kMostInGraph = 512;
/// Well within the thousand or so launches that a stream queues before it blocks the host.
constexpr int64_t kMostDirect = 64;

// At 1 to 2.5 GHz, what the host needs to launch a graph, and to launch an iteration's few kernels.
constexpr int64_t kCyclesToStart = 300'000;
constexpr int64_t kCyclesForIteration = 50'000;

/// The least time of some 50 ms of runs, in which the device's clocks rise.
double best_seconds(const std::function<void(Stream)>& enqueue) {
  const OwnedStream stream;
  Timer timer(enqueue, Timer::Launches::direct);
  double best = timer.seconds(1, stream);
  double spent = best;
  for (int run = 0; run < 200 && spent < 0.05; ++run) {
    const double seconds = timer.seconds(1, stream);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

Bandwidth measure_bandwidth(const Buffer& source, const Buffer& target, int64_t span) {
  const auto rate = [&](const void* from, void* to, bool write) {
    return static_cast<double>(source.bytes()) / best_seconds([&](Stream stream) {
             probes::move(from, to, write, span, source.bytes(), stream);
           });
  };
  // The write probe goes first, and leaves the others something to read.
  const double write = rate(nullptr, source.data(), true);
  return {.read = rate(source.data(), target.data(), false),
          .write = write,
          .copy = 2 * rate(source.data(), target.data(), true)};
}

std::map<std::string, double> measure_peaks(const DeviceInfo& device, void* sink) {
  using probes::Unit;
  const auto rate = [&](Unit unit) {
    if (unit > Unit::f64 && !device.has_tensor_cores()) return 0.0;
    double flops = 0;
    // Sixteen blocks and four rounds for each multiprocessor make a millisecond on a large device.
    const double seconds = best_seconds([&](Stream stream) {
      flops =
          probes::burn(unit, 16 * device.multiprocessors, 4 * device.multiprocessors, sink, stream);
    });
    return flops / seconds;
  };
  const double f32 = rate(Unit::f32);
  // On these devices `mma` reaches only part of what the tensor cores do under the vendor's
  // libraries, which is a published multiple of the f32 rate. AMD's matrix cores have no probe.
  const bool hopper = device.capability == 90;
  const bool instinct = device.architecture == "gfx90a" || device.architecture == "gfx908";
  const double multiple = device.capability / 10 == 10 ? 32 : hopper ? 16 : instinct ? 8 : 1;
  const double half = std::max(rate(Unit::tensor_f16), multiple * f32);
  return {{"f32", f32},
          {"f64", std::max({rate(Unit::f64), rate(Unit::tensor_f64), hopper ? f32 : 0})},
          {"tf32", std::max({rate(Unit::tensor_tf32), instinct ? 0 : multiple / 2 * f32, f32})},
          {"f16", half},
          {"bf16", half}};
}

}  // namespace

Timer::Timer(std::function<void(Stream)> enqueue, Launches launches)
    : enqueue_(std::move(enqueue)), launches_(launches) {}

double Timer::seconds(int64_t iterations, Stream stream) {
  const int64_t most = launches_ == Launches::direct ? kMostDirect : kMostInGraph;
  double total = 0;
  for (; iterations > 0; iterations -= most)
    total += batch_seconds(std::min(iterations, most), stream);
  return total;
}

double Timer::batch_seconds(int64_t iterations, Stream stream) {
  const auto enqueue_all = [&](Stream target) {
    for (int64_t iteration = 0; iteration < iterations; ++iteration) enqueue_(target);
  };
  const Graph* graph = nullptr;
  if (launches_ != Launches::direct) {
    if (launches_ == Launches::recorded) graphs_.clear();
    const auto [place, is_new] = graphs_.try_emplace(iterations, enqueue_all);
    graph = &place->second;
    if (is_new) graph->upload(stream);
  }
  probes::hold(kCyclesToStart + (graph != nullptr ? 0 : iterations * kCyclesForIteration), stream);
  start_.record(stream);
  graph != nullptr ? graph->launch(stream) : enqueue_all(stream);
  stop_.record(stream);
  return stop_.seconds_since(start_);
}

Limits measure_limits(const DeviceInfo& device) {
  const auto power_of_two = [](int64_t bytes) {
    return std::max<int64_t>(std::bit_floor<uint64_t>(bytes), probes::kBlockBytes);
  };
  // Four times the largest caches.
  const int64_t bytes = power_of_two(std::min<int64_t>(1 << 30, device.memory_bytes / 8));
  const Buffer source(bytes);
  const Buffer target(bytes);
  Limits limits{measure_peaks(device, target.data()), {}, measure_bandwidth(source, target, bytes)};
  // A copy's two arrays fit in half of the cache, which is all that some devices' cores reach
  // directly.
  if (device.cache_bytes > 0)
    limits.cache =
        measure_bandwidth(source, target, std::min(bytes, power_of_two(device.cache_bytes / 4)));
  return limits;
}

}  // namespace kernels::gpu
