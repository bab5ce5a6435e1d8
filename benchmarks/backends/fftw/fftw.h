// `fftw`: plans made with FFTW_MEASURE within a time limit, and kept as wisdom between runs.
#pragma once

#include <complex>
#include <filesystem>
#include <memory>

#include "benchmarks/module/module.h"
#include "benchmarks/workloads/fft.h"

namespace bench {

/// One transform as FFTW's planner sees it.
struct FftwProblem {
  Shape shape;
  int64_t batch = 1;
  FftCase::Kind kind;
  bool inverse = false;
  int threads = 1;
  /// Whether the arrays will be aligned as FFTW's vector code needs.
  bool aligned = true;
  bool preserve_input = true;
};

struct FftwPlan {
  /// Runs it on any arrays of the problem's size and alignment, from any thread.
  std::function<void(const void* in, void* out)> run;
  /// `MEASURE`, or what it had to settle for.
  std::string rigor;
};

class FftwModule : public Module {
 public:
  explicit FftwModule(const Settings& settings);

  /// Plans on arrays of its own, since measuring overwrites them.
  template <class T>
  FftwPlan plan(const FftwProblem& problem) const;

 private:
  double seconds_;
  /// Where wisdom is kept, less a suffix for the precision; empty for nowhere.
  std::filesystem::path wisdom_;
};

/// Zeroed, and aligned for FFTW.
std::shared_ptr<void> fftw_bytes(int64_t bytes);

template <class T>
std::shared_ptr<T[]> fftw_array(int64_t count) {
  return std::static_pointer_cast<T[]>(fftw_bytes(count * sizeof(T)));
}

}  // namespace bench
