#include <chrono>
#include <cstring>

#include "benchmarks/backends/fftw/fftw.h"

namespace bench {
namespace {

/// Below this many points a second thread costs more than the whole transform.
constexpr int64_t kLeastForThreads = 2048;

double best_seconds(const FftwPlan& plan, const Problem& problem) {
  const auto in = fftw_bytes(problem.inputs[0].bytes());
  const auto out = fftw_bytes(problem.output.bytes());
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> best = std::chrono::hours(1);
  const auto stop = Clock::now() + std::chrono::milliseconds(5);
  for (int runs = 0; runs < 3 || Clock::now() < stop; ++runs) {
    const auto start = Clock::now();
    plan.run(in.get(), out.get());
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return best.count();
}

template <class T>
Prepared prepare(const Request& request) {
  const FftCase c(request);
  const auto aligned = [](const void* data) { return reinterpret_cast<uintptr_t>(data) % 16 == 0; };
  // FFTW has no c2r of several dimensions that leaves its input alone, so that one gets a copy.
  const bool copies = c.kind == FftCase::Kind::c2r && c.shape.rank() > 1;
  FftwProblem problem{.shape = c.shape,
                      .batch = c.batch,
                      .kind = c.kind,
                      .inverse = c.inverse,
                      .aligned = aligned(request.buffers.in(0)) && aligned(request.buffers.out()),
                      .preserve_input = !copies};
  FftwPlan plan = request.module<FftwModule>().plan<T>(problem);
  // MEASURE uses threads whenever it is given them, even where they lose.
  problem.threads = request.settings().threads;
  if (problem.threads > 1 && c.batch * c.shape.elements() >= kLeastForThreads) {
    FftwPlan threaded = request.module<FftwModule>().plan<T>(problem);
    threaded.rigor += ", threads";
    if (request.settings().check_only ||
        best_seconds(threaded, request) < best_seconds(plan, request))
      plan = threaded;
  }
  if (!copies)
    return {.run = [run = plan.run](const Buffers& b) { run(b.in(0), b.out()); },
            .kernel = plan.rigor};
  const int64_t bytes = request.inputs[0].bytes();
  return {.run =
              [run = plan.run, bytes, copy = fftw_bytes(bytes)](const Buffers& b) {
                std::memcpy(copy.get(), b.in(0), bytes);
                run(copy.get(), b.out());
              },
          .kernel = plan.rigor};
}

const Operation kFft("fft", [](const Request& request) {
  return visit_real(request.dtype(), [&]<class T>(T) { return prepare<T>(request); });
});

}  // namespace
}  // namespace bench
