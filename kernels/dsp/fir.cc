// FIR filters and full convolutions: direct sums or products of spectra, whichever costs less.
#include <optional>

#include "kernels/core/overlap.h"
#include "kernels/dsp/dsp.h"
#include "kernels/dsp/overlap_save.h"
#include "kernels/dsp/spectral.h"
#include "kernels/dsp/sums.h"

namespace kernels {
namespace {

using dsp::OverlapSave;
using dsp::Partitioned;
using dsp::Signal;

template <class T>
class Direct {
 public:
  Direct(std::span<const T> taps, Execution execution)
      : loops_(dsp::sum_loops<T>(execution.isa)),
        reversed_(taps.rbegin(), taps.rend()),
        edge_(round_up(std::ssize(taps), dsp::kTileRows * loops_.lanes)),
        spare_(2 * edge_ * execution.threads),
        threads_(execution.threads) {}

  double cycles(int64_t outputs) const {
    const double taps = reversed_.size();
    // Two multiply-adds a cycle in full tiles; fewer outputs are dot products, bound by their
    // loads.
    if (outputs < 4 * loops_.lanes) return outputs * (10 + 1.5 * taps / loops_.lanes);
    return (0.55 * taps + 2) * round_up(outputs, 4 * loops_.lanes) / loops_.lanes;
  }

  int threads(int64_t outputs) const {
    return threads_ == 1 ? 1 : threads_for(cycles(outputs) / fft::kCyclesPerNanosecond, threads_);
  }

  void run(const Signal<T>& in, std::span<T> out) const {
    const int64_t before = std::ssize(reversed_) - 1;
    parallel(threads(std::ssize(out)), [&](Team team) {
      auto [at, end] = team.share(std::ssize(out), dsp::kTileRows * loops_.lanes);
      while (at < end) {
        // Outputs whose samples all lie in the input are taken at once, and others through a copy.
        const bool inside = at - before >= -in.early && at < in.size;
        const int64_t count = std::min(end - at, inside ? in.size - at : edge_);
        const T* samples = in.window(at - before, count + before, &spare_[2 * edge_ * team.index]);
        loops_.correlate(reversed_.data(), before + 1, samples, &out[at], count);
        at += count;
      }
    });
  }

 private:
  dsp::SumLoops<T> loops_;
  std::vector<T> reversed_;
  int64_t edge_;
  Buffer<T> spare_;
  int threads_;
};

template <class T>
std::span<const T> checked(const char* op, std::span<const T> taps, const char* name,
                           int64_t size) {
  require(!taps.empty(), op, ": taps is empty");
  require(size >= 1 && size <= int64_t{1} << 40, op, ": ", name, " is ", size,
          "; it must be from 1 to 2^40");
  return taps;
}

template <class T>
std::string name_of(const std::optional<OverlapSave<T>>& blocks) {
  return blocks ? "overlap-save " + std::to_string(blocks->length()) : "direct";
}

}  // namespace

template <class T>
struct Fir<T>::Plan {
  Direct<T> direct;
  dsp::History<T> history;
  std::optional<OverlapSave<T>> blocks;
  std::optional<Partitioned<T>> partitioned;

  Plan(std::span<const T> taps, int64_t block, Execution execution)
      : direct(taps, execution), history(std::ssize(taps) - 1) {
    const int64_t length = std::ssize(taps);
    const double summed = direct.cycles(block) / direct.threads(block);
    // No transform beats a few multiply-adds a sample.
    if (length <= 16) return;
    fft::Planner<T> planner(execution.isa, 1);
    const auto whole = OverlapSave<T>::best_layout(length, block, false, execution);
    const auto pieces = Partitioned<T>::best_size(planner, length, block);
    if (pieces.cycles < std::min(summed, whole.cycles)) {
      partitioned.emplace(planner, taps, pieces.length, block);
    } else if (whole.cycles < summed) {
      blocks.emplace(taps, whole, execution);
    }
  }
};

template <class T>
Fir<T>::Fir(std::span<const T> taps, int64_t block, Execution execution)
    : plan_(detail::make_opaque<Plan>(checked("fir", taps, "block", block), block,
                                      execution.resolved())) {}

template <class T>
void Fir<T>::operator()(std::span<const T> in, std::span<T> out) {
  require(out.size() == in.size(), "fir: out has ", out.size(), " samples, and in ", in.size());
  require(!overlap(in, out), "fir: in and out overlap");
  Plan& plan = *plan_;
  if (plan.partitioned) return plan.partitioned->run(in, out.data());
  plan.history.feed(in, [&](const Signal<T>& signal) {
    if (plan.blocks && plan.blocks->cycles(signal.size) < plan.direct.cycles(signal.size))
      return plan.blocks->run(signal, out);
    plan.direct.run(signal, out);
  });
}

template <class T>
void Fir<T>::reset() {
  if (plan_->partitioned) return plan_->partitioned->reset();
  plan_->history.reset();
}

template <class T>
std::string Fir<T>::algorithm() const {
  if (plan_->partitioned) return "partitioned " + std::to_string(plan_->partitioned->length());
  return name_of(plan_->blocks);
}

template <class T>
struct Convolution<T>::Plan {
  int64_t inputs, outputs;
  Direct<T> direct;
  std::optional<OverlapSave<T>> blocks;

  Plan(std::span<const T> taps, int64_t length, Execution execution)
      : inputs(length), outputs(length + std::ssize(taps) - 1), direct(taps, execution) {
    const auto layout = OverlapSave<T>::best_layout(std::ssize(taps), outputs, true, execution);
    if (layout.cycles < direct.cycles(outputs) / direct.threads(outputs))
      blocks.emplace(taps, layout, execution);
  }
};

template <class T>
Convolution<T>::Convolution(std::span<const T> taps, int64_t length, Execution execution)
    : plan_(detail::make_opaque<Plan>(checked("convolution", taps, "length", length), length,
                                      execution.resolved())) {}

template <class T>
void Convolution<T>::operator()(std::span<const T> in, std::span<T> out) {
  const Plan& plan = *plan_;
  require(std::ssize(in) == plan.inputs, "convolution: in has ", in.size(),
          " samples; the plan needs ", plan.inputs);
  require(std::ssize(out) == plan.outputs, "convolution: out has ", out.size(),
          " samples; the plan needs ", plan.outputs);
  require(!overlap(in, out), "convolution: in and out overlap");
  const Signal<T> signal{in.data(), plan.inputs};
  if (plan.blocks) return plan.blocks->run(signal, out);
  plan.direct.run(signal, out);
}

template <class T>
std::string Convolution<T>::algorithm() const {
  return name_of(plan_->blocks);
}

template class Fir<float>;
template class Fir<double>;
template class Convolution<float>;
template class Convolution<double>;

}  // namespace kernels
