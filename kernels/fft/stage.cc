#include "kernels/fft/stage.h"

namespace kernels::fft {

template <class T>
void run_items(const Stage<T>& stage, const T* in, T* out, int64_t count, int64_t input,
               int64_t output, Crew<T> crew) {
  const int64_t item_bytes = std::max(input, output) * sizeof(T);
  // The hardware follows rows within a page by itself. Longer ones are read in many short runs.
  const int64_t bytes = stage.grain * item_bytes;
  if (stage.work == 0 || crew.ahead != nullptr || count * item_bytes < caches().l2 ||
      bytes < 1024 || bytes > caches().l2 / 4) {
    return stage.run(in, out, count, crew);
  }
  const int64_t work = stage.work * stage.grain;
  for (; count > 0; count -= stage.grain) {
    const int64_t items = std::min(count, stage.grain);
    Lookahead ahead = lookahead(in + items * input, out + items * output, bytes, work);
    crew.ahead = count > items ? &ahead : nullptr;
    stage.run(in, out, items, crew);
    in += items * input;
    out += items * output;
  }
}

template void run_items(const Stage<float>&, const float*, float*, int64_t, int64_t, int64_t,
                        Crew<float>);
template void run_items(const Stage<double>&, const double*, double*, int64_t, int64_t, int64_t,
                        Crew<double>);

}  // namespace kernels::fft
