// Convolution of a long signal, a block at a time.
#pragma once

#include <span>

#include "kernels/dsp/history.h"
#include "kernels/dsp/negacyclic.h"
#include "kernels/fft/costs.h"

namespace kernels::dsp {

/// Each block gives length − overlap outputs; the others have wrapped round.
template <class T>
class OverlapSave {
 public:
  struct Layout {
    typename Negacyclic<T>::Recipe recipe = {};
    int64_t overlap = 0;
    /// For a call.
    double cycles = fft::kImpossible;
  };

  /// If the outputs are a `whole` convolution, one block may hold them with no overlap.
  static Layout best_layout(int64_t taps, int64_t outputs, bool whole, Execution execution);

  OverlapSave(std::span<const T> taps, const Layout& layout, Execution execution);

  double cycles(int64_t outputs) const { return ceil_div(outputs, hop_) * block_cycles_; }
  int64_t length() const { return length_; }

  void run(const Signal<T>& in, std::span<T> out) const;

 private:
  Negacyclic<T> product_;
  int64_t length_, hop_;
  double block_cycles_;
  int threads_;
  /// For each thread, a block of scratch and one for the signal's ends.
  Buffer<T> blocks_;
};

}  // namespace kernels::dsp
