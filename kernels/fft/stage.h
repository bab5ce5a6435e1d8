// A planned transform of contiguous items, and how the planner offers one.
#pragma once

#include <complex>
#include <functional>
#include <memory>
#include <string>

#include "kernels/core/threads.h"
#include "kernels/fft/costs.h"

namespace kernels::fft {

/// Who runs a stage, and with what scratch memory.
template <class T>
struct Crew {
  Team team;
  /// The same for the whole team.
  std::complex<T>* shared;
  /// This thread's alone.
  std::complex<T>* own;
  /// What the caller will need next; a stage that is short of memory traffic may fetch it.
  Lookahead* ahead = nullptr;

  /// For a stage within one that keeps the first `size` values of `shared`.
  Crew beyond(int64_t size) const { return {team, shared + size, own, ahead}; }
};

/// A count of complex values rounded up so that what follows it starts on a cache line.
constexpr int64_t whole_lines(int64_t count) { return round_up(count, 8); }

template <class T>
class Stage {
 public:
  using Complex = std::complex<T>;

  virtual ~Stage() = default;

  /// Transforms `count` items. The whole team calls it, and leaves it together. `in` and `out`
  /// don't overlap unless the stage says that they may.
  virtual void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const = 0;

  /// Complex values of each kind of scratch.
  int64_t shared_size = 0;
  int64_t own_size = 0;
  /// How many items it likes to be given at once.
  int64_t grain = 1;
  /// The vectors that one item's loops report to a lookahead.
  int64_t work = 0;
  std::string name;
};

/// Fetches `bytes` at `first` and at `second`, which may be the same, during `work` vectors.
inline Lookahead lookahead(const void* first, const void* second, int64_t bytes, int64_t work) {
  constexpr int64_t kRun = 256;
  const int64_t runs = ceil_div(bytes, kRun);
  return {.next = static_cast<const char*>(first),
          .rows = runs,
          .row_bytes = kRun,
          .pitch = kRun,
          .rate = runs * Lookahead::kCost / (work + 1) + 1,
          .twin = reinterpret_cast<intptr_t>(second) - reinterpret_cast<intptr_t>(first)};
}

/// Runs a stage on one thread over items of `input` and `output` real values. Where they are too
/// many to be in cache, it fetches the next items' memory while it transforms the present ones.
template <class T>
void run_items(const Stage<T>& stage, const T* in, T* out, int64_t count, int64_t input,
               int64_t output, Crew<T> crew);

template <class T>
using StagePointer = std::unique_ptr<const Stage<T>>;

/// A way to do a transform, not yet built.
template <class T>
struct Offer {
  /// For one item.
  double cycles = kImpossible;
  std::function<StagePointer<T>()> build = {};

  /// Takes another way if it is cheaper.
  template <class Build>
  void consider(double other_cycles, Build other_build) {
    if (other_cycles >= cycles) return;
    cycles = other_cycles;
    build = std::move(other_build);
  }
};

template <class T>
std::complex<T>* as_complex(T* values) {
  return reinterpret_cast<std::complex<T>*>(values);
}

template <class T>
const std::complex<T>* as_complex(const T* values) {
  return reinterpret_cast<const std::complex<T>*>(values);
}

template <class T>
T* as_real(std::complex<T>* values) {
  return reinterpret_cast<T*>(values);
}

}  // namespace kernels::fft
