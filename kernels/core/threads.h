// Fork and join on OpenMP. One thread means a plain call: the pool is not woken.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/core/integers.h"

namespace kernels {

/// A thread's place in a parallel region. The team may be smaller than was asked for (inside a
/// caller's own parallel region it is one thread), so divide work by `size`.
struct Team {
  int index = 0;
  int size = 1;

  /// Waits for the whole team.
  void barrier() const {
    if (size > 1) wait_for_team();
  }

  /// This thread's part of [0, count), cut at multiples of `step`.
  Range share(int64_t count, int64_t step = 1) const { return share_of(count, size, index, step); }

 private:
  static void wait_for_team();
};

namespace detail {
void fork_team(int threads, const void* body, void (*call)(const void* body, Team team));
}

/// Runs `body(Team)` on up to `threads` threads. The body must not throw.
template <class Body>
void parallel(int threads, const Body& body) {
  const auto call = [](const void* erased, Team team) {
    (*static_cast<const Body*>(erased))(team);
  };
  if (threads <= 1) return call(&body, Team{});
  detail::fork_team(threads, &body, call);
}

/// Runs `body(task, thread)` for each task in [0, tasks), handing tasks out in order on demand.
template <class Body>
void parallel_for(int threads, int64_t tasks, const Body& body) {
  alignas(64) std::atomic<int64_t> taken = 0;
  parallel(static_cast<int>(std::min<int64_t>(threads, tasks)), [&](Team team) {
    for (int64_t task = team.index; task < tasks;
         task =
             team.size + (team.size == 1 ? task : taken.fetch_add(1, std::memory_order_relaxed))) {
      body(task, team.index);
    }
  });
}

/// The same, but each thread takes a fixed run of neighbouring tasks. That costs nothing to hand
/// out, and a thread finds its part of the data in its own cache at the next call.
template <class Body>
void parallel_runs(int threads, int64_t tasks, const Body& body) {
  parallel(static_cast<int>(std::min<int64_t>(threads, tasks)), [&](Team team) {
    const Range mine = team.share(tasks);
    for (int64_t task = mine.begin; task < mine.end; ++task) body(task, team.index);
  });
}

/// How many of `threads` are worth waking for work that takes one core about `nanoseconds`.
/// A fork and join costs about 1 µs, so each thread should get at least twice that.
constexpr int threads_for(double nanoseconds, int threads) {
  return static_cast<int>(std::clamp(nanoseconds / 2000, 1.0, static_cast<double>(threads)));
}

}  // namespace kernels
