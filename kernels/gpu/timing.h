// The device's own time for a piece of work, and the most that a device can do.
#pragma once

#include <map>

#include "kernels/gpu/runtime.h"

namespace kernels::gpu {

/// Times work between events. The stream is held busy until the work is enqueued, so the host's
/// time to launch a kernel is left out, however short the kernel.
class Timer {
 public:
  enum class Launches {
    /// One by one.
    direct,
    /// As a graph, recorded for each measurement: the work may differ from one call to the next.
    recorded,
    /// As a graph, recorded once.
    replayed,
  };

  /// `enqueue` is one iteration.
  Timer(std::function<void(Stream)> enqueue, Launches launches);

  double seconds(int64_t iterations, Stream stream);

 private:
  double batch_seconds(int64_t iterations, Stream stream);

  std::function<void(Stream)> enqueue_;
  Launches launches_;
  /// By their number of iterations.
  std::map<int64_t, Graph> graphs_;
  Event start_;
  Event stop_;
};

/// Bytes a second; `copy` counts both directions.
struct Bandwidth {
  double read = 0;
  double write = 0;
  double copy = 0;
};

struct Limits {
  /// FLOPs a second, by the inputs' type: f32 without tensor cores, and f64, tf32, f16 and bf16
  /// with them where there are any.
  std::map<std::string, double> peak;
  /// Of the L2 cache; zeros if its size is unknown.
  Bandwidth cache;
  Bandwidth memory;
};

/// Takes about a second.
Limits measure_limits(const DeviceInfo& device);

}  // namespace kernels::gpu
