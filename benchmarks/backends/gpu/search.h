// Choosing among a vendor's algorithms by timing them.
#pragma once

#include <cmath>

#include "benchmarks/backends/gpu/device_module.h"
#include "kernels/gpu/timing.h"

namespace bench {

struct Algorithm {
  std::string label;
  int64_t workspace_bytes;
  /// Throws Unsupported if the library turns out not to take the work after all.
  std::function<void(const gpu::Arguments&, void* workspace, gpu::Stream)> enqueue;
};

inline std::vector<int64_t> argument_bytes(const Problem& problem) {
  std::vector<int64_t> bytes(problem.inputs.size() + 1, problem.output.bytes());
  std::ranges::transform(problem.inputs, bytes.begin(), &TensorSpec::bytes);
  return bytes;
}

/// Makes the plan run the fastest of them, as timed on arguments of these sizes. Throws
/// Unsupported, with `if_none`, if there is none.
inline void take_fastest(gpu::Plan& plan, const std::vector<int64_t>& sizes,
                         const std::vector<Algorithm>& algorithms, const std::string& if_none) {
  std::vector<gpu::Buffer> arrays;
  std::vector<const void*> addresses;
  for (const int64_t bytes : sizes) {
    // A modest normal number in every floating type.
    arrays.emplace_back(bytes).fill(0x3C);
    addresses.push_back(arrays.back().data());
  }
  const gpu::Arguments arguments(addresses);
  const gpu::OwnedStream stream;
  const Algorithm* best = nullptr;
  double least = INFINITY;
  std::string reason = if_none;
  for (const Algorithm& algorithm : algorithms) {
    try {
      const gpu::Buffer workspace(algorithm.workspace_bytes);
      const auto once = [&](gpu::Stream on) { algorithm.enqueue(arguments, workspace.data(), on); };
      // The first call may load or compile code.
      once(stream);
      stream.synchronize();
      gpu::Timer timer(once, gpu::Timer::Launches::direct);
      double seconds = timer.seconds(1, stream);
      // Those within reach get the best of three turns of up to a millisecond.
      const auto count = static_cast<int64_t>(std::clamp(1e-3 / seconds, 1.0, 20.0));
      for (int turn = 0; turn < 3 && seconds < 2 * least + 1e-5; ++turn)
        seconds = std::min(seconds, timer.seconds(count, stream) / count);
      if (seconds >= least) continue;
      least = seconds;
      best = &algorithm;
    } catch (const Unsupported& refusal) {
      reason = refusal.what();
    } catch (const gpu::BeyondDevice& refusal) {
      reason = refusal.what();
    }
  }
  if (best == nullptr) throw Unsupported(reason);
  plan.label = best->label + ", the fastest of " + std::to_string(algorithms.size());
  plan.alignment = 256;
  plan.enqueue =
      [enqueue = best->enqueue, workspace = plan.scratch<std::byte>(best->workspace_bytes)](
          const gpu::Arguments& given, gpu::Stream on) { enqueue(given, workspace, on); };
}

}  // namespace bench
