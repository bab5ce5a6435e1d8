// What the harness must know of a back end that works in another process.
#pragma once

#include "benchmarks/harness/results.h"

namespace bench {

/// Its plans have their own clock, and it holds one case at a time.
class SubprocessBackend : public Backend {
 public:
  /// If false, it writes no output: its rows are unverified, and never a baseline.
  virtual bool verified() const { return true; }

  /// If positive, an iteration is a run of a whole program, which the back end checks against the
  /// first. It needs no warm-up, and a repetition has at most this many rounds.
  virtual int64_t most_runs() const { return 0; }

  /// A clock of the CPU time that its processes have used.
  virtual double cpu_seconds() const = 0;

  /// Returns once its threads are idle, so that they don't spin through another's turn.
  virtual void settle() const {}

  /// Adds what only it knows to the finished row: the prepare time less start-up, and counters.
  virtual void annotate(Row& row) const = 0;
};

}  // namespace bench
