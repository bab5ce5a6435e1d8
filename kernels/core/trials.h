// Planning::measure: times the likeliest candidates of a plan against each other.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "kernels/core/buffer.h"

namespace kernels {

/// Which of some candidates is fastest. `cycles` holds their estimates, the least first, and
/// `make(i)` builds candidate i and returns a call that runs it. Only those with a chance are
/// built, none if they are long, and the first keeps its place unless it is clearly beaten.
size_t fastest_candidate(std::span<const double> cycles,
                         const std::function<std::function<void()>(size_t)>& make);

/// Below about 15 µs, whether threads pay depends on how far apart their cores are, so a
/// candidate on one thread is tried too.
inline constexpr double kCyclesWorthThreads = 6e4;

/// Arrays of zeros for candidates to run on, allocated when first asked for.
class TrialArrays {
 public:
  /// Each index must always come with the same size.
  std::byte* at(size_t index, int64_t bytes);

 private:
  std::array<Buffer<>, 4> arrays_;
};

}  // namespace kernels
