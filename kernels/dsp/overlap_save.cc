#include "kernels/dsp/overlap_save.h"

#include "kernels/core/threads.h"

namespace kernels::dsp {

template <class T>
auto OverlapSave<T>::best_layout(int64_t taps, int64_t outputs, bool whole, Execution execution)
    -> Layout {
  const int lanes = negacyclic_loops<T>(execution.isa).lanes;
  // Whole vectors, so that every block is aligned as the signal is.
  const int64_t wrapped = round_up(taps - 1, lanes);
  // Beyond some 30 times the filter's length, less overlap no longer repays a longer transform.
  const int64_t most = std::min(std::max<int64_t>(32 * taps, 4096), outputs + wrapped);
  Layout best;
  for (const auto& recipe : Negacyclic<T>::recipes(lanes, most)) {
    const int64_t overlap = whole && recipe.length >= outputs ? 0 : wrapped;
    if (recipe.length <= overlap) continue;
    const int64_t blocks = ceil_div(outputs, recipe.length - overlap);
    const int used =
        threads_for(blocks * recipe.cycles / fft::kCyclesPerNanosecond, execution.threads);
    // The copies at the signal's ends take about half as long as a block.
    const double cycles = (ceil_div(blocks, used) + 0.5) * recipe.cycles;
    if (cycles < best.cycles) best = {recipe, overlap, cycles};
  }
  return best;
}

template <class T>
OverlapSave<T>::OverlapSave(std::span<const T> taps, const Layout& layout, Execution execution)
    : product_(negacyclic_loops<T>(execution.isa), layout.recipe, taps),
      length_(layout.recipe.length),
      hop_(length_ - layout.overlap),
      block_cycles_(layout.recipe.cycles),
      threads_(execution.threads),
      blocks_(2 * length_ * threads_) {}

template <class T>
void OverlapSave<T>::run(const Signal<T>& in, std::span<T> out) const {
  const int64_t count = std::ssize(out);
  const int64_t blocks = ceil_div(count, hop_);
  const int64_t overlap = length_ - hop_;
  const int threads = threads_for(cycles(count) / fft::kCyclesPerNanosecond, threads_);
  parallel(std::min<int64_t>(threads, blocks), [&](Team team) {
    T* scratch = &blocks_[2 * length_ * team.index];
    T* spare = scratch + length_;
    const Range mine = team.share(blocks);
    for (int64_t at = mine.begin * hop_; at < mine.end * hop_; at += hop_) {
      const bool inside = at + hop_ <= count;
      product_.run(in.window(at - overlap, length_, spare), inside ? &out[at] : spare, overlap,
                   scratch);
      if (!inside) std::copy_n(spare, count - at, &out[at]);
    }
  });
}

template class OverlapSave<float>;
template class OverlapSave<double>;

}  // namespace kernels::dsp
