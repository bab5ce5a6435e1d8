// Reductions, and softmax, which is a reduction and a second visit to its lines.
#include <cfloat>

#include "kernels/gpu/chain.cuh"
#include "kernels/gpu/math.cuh"
#include "kernels/gpu/tensor_lines.cuh"

namespace kernels::gpu::tensors {
namespace {

template <class Real, int kCount, class Cursor>
KERNELS_DEVICE void store_results(const ReduceJob& job, const Cursor& cursor,
                                  const Pack<Real, kCount>& results) {
  if constexpr (std::is_same_v<Real, float>) {
    if (job.out_dtype != DType::f32) {
      using Bits = Pack<uint16_t, kCount>;
      return cursor.store_slots(job.out, cursor.start(),
                                job.out_dtype == DType::f16
                                    ? __builtin_bit_cast(Bits, narrow<Float16>(results))
                                    : __builtin_bit_cast(Bits, narrow<BFloat16>(results)));
    }
  }
  cursor.store_slots(job.out, cursor.start(), results);
}

// A reducer has a State for one line. It can `take` values, whose positions rise; `join` the state
// of other places; `share` states within a team; and `finish` a team's lines.

template <class Real>
struct Sum {
  using State = Real;
  static constexpr Real kFill = 0;

  static KERNELS_DEVICE State empty() { return 0; }
  static KERNELS_DEVICE State join(State left, State right) { return left + right; }

  template <int kCount, class Position>
  static KERNELS_DEVICE void take(State& state, const Pack<Real, kCount>& values, Position /*of*/) {
    Real sum = values[0];
#pragma unroll
    for (int index = 1; index < kCount; ++index) sum += values[index];
    state += sum;
  }

  template <int kLines, class Cursor>
  static KERNELS_DEVICE void share(Pack<State, kLines>& states, const Cursor& cursor) {
    states = cursor.reduce(states, Plus());
  }

  template <class T, int kLines, class Cursor>
  static KERNELS_DEVICE void finish(const ReduceJob& job, const Cursor& cursor,
                                    Pack<State, kLines> states) {
#pragma unroll
    for (Real& sum : states.values) sum *= static_cast<Real>(job.scale);
    store_results(job, cursor, states);
  }
};

template <class Real>
struct Argmax {
  struct State {
    Real value;
    std::conditional_t<sizeof(Real) == 8, int64_t, int> position;
  };
  static constexpr Real kFill = -kInfinity<Real>;

  /// Position 0 is right if nothing beats it.
  static KERNELS_DEVICE State empty() { return {kFill, 0}; }
  static KERNELS_DEVICE bool beats(Real value, Real best) {
    return !(value <= best) && !is_nan(best);
  }

  static KERNELS_DEVICE State join(State left, State right) {
    const bool second = right.position < left.position ? !beats(left.value, right.value)
                                                       : beats(right.value, left.value);
    return {second ? right.value : left.value, second ? right.position : left.position};
  }

  template <int kCount, class Position>
  static KERNELS_DEVICE void take(State& state, const Pack<Real, kCount>& values, Position of) {
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
      if (beats(values[index], state.value)) state = {values[index], of(index)};
    }
  }

  template <int kLines, class Cursor>
  static KERNELS_DEVICE void share(Pack<State, kLines>& states, const Cursor& cursor) {
    states = cursor.reduce(states, [](State left, State right) { return join(left, right); });
  }

  template <class T, int kLines, class Cursor>
  static KERNELS_DEVICE void finish(const ReduceJob& job, const Cursor& cursor,
                                    const Pack<State, kLines>& states) {
    Pack<int64_t, kLines> positions;
#pragma unroll
    for (int line = 0; line < kLines; ++line) positions[line] = states[line].position;
    cursor.store_slots(job.out, cursor.start(), positions);
  }
};

template <class Real>
struct LogSum {
  /// `sum` is Σ e^(x − shift). The shift is the greatest x, but finite, so that no ∞ − ∞ arises.
  struct State {
    Real shift;
    Real sum;
  };
  static constexpr Real kFill = -kInfinity<Real>;
  static constexpr Real kLargest = sizeof(Real) == 8 ? DBL_MAX : FLT_MAX;

  static KERNELS_DEVICE State empty() { return {-kLargest, 0}; }
  static KERNELS_DEVICE Real sum_at(State state, Real shift) {
    return state.sum * fast_exp(state.shift - shift);
  }

  static KERNELS_DEVICE State join(State left, State right) {
    const Real shift = fmax(left.shift, right.shift);
    return {shift, sum_at(left, shift) + sum_at(right, shift)};
  }

  template <int kCount, class Position>
  static KERNELS_DEVICE void take(State& state, const Pack<Real, kCount>& values, Position /*of*/) {
    Real shift = state.shift;
#pragma unroll
    for (const Real value : values.values) shift = fmax(shift, value);
    shift = fmin(shift, Real{kLargest});
    Real sum = 0;
#pragma unroll
    for (const Real value : values.values) sum += fast_exp(value - shift);
    state = {shift, sum_at(state, shift) + sum};
  }

  /// In two rounds, which takes one exponential and not two at every step.
  template <int kLines, class Cursor>
  static KERNELS_DEVICE void share(Pack<State, kLines>& states, const Cursor& cursor) {
    Pack<Real, kLines> shifts;
    Pack<Real, kLines> sums;
#pragma unroll
    for (int line = 0; line < kLines; ++line) shifts[line] = states[line].shift;
    shifts = cursor.reduce(shifts, Greatest());
#pragma unroll
    for (int line = 0; line < kLines; ++line) sums[line] = sum_at(states[line], shifts[line]);
    sums = cursor.reduce(sums, Plus());
#pragma unroll
    for (int line = 0; line < kLines; ++line) states[line] = {shifts[line], sums[line]};
  }

  template <class T, int kLines, class Cursor>
  static KERNELS_DEVICE void finish(const ReduceJob& job, const Cursor& cursor,
                                    const Pack<State, kLines>& states) {
    const auto start = cursor.start();
    Pack<Real, kLines> results;
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      Real shift = states[line].shift;
      if (job.targets != nullptr && (start.slots >> line & 1) != 0) {
        const int64_t target = job.targets[start.offsets[1] + line * cursor.stride(1)];
        const T* const logits =
            static_cast<const T*>(job.x) + start.offsets[0] + line * cursor.stride(0);
        shift -= target >= 0 && target < job.classes ? widen(logits[target * job.class_stride])
                                                     : Real(NAN);
      }
      results[line] = shift + log(states[line].sum);
    }
    store_results(job, cursor, results);
  }
};

/// One block's share of its lines, in batches of kReduceTurns places a thread.
template <class T, bool kColumns, template <class> class Kind>
class Reducing {
 public:
  using Real = Compute<T>;
  using Reducer = Kind<Real>;
  using Step = ReduceJob::Step;
  static constexpr int kLines = Cursor<T, kColumns>::kLines;
  using States = Pack<typename Reducer::State, kLines>;
  static_assert(sizeof(typename Reducer::State) <= kPartialBytes);

  KERNELS_DEVICE Reducing(const ReduceJob& job, uint32_t group, uint32_t split)
      : job_(job), cursor_(job.geometry, job.x, group), group_(group), split_(split) {}

  KERNELS_DEVICE void run() {
    constexpr bool kMayBeSoftmax = std::is_same_v<Reducer, LogSum<Real>>;
    const Step step = kMayBeSoftmax ? job_.step : Step::reduce;
    const uint32_t first = split_ * job_.split_places;
    const uint32_t end = min(first + job_.split_places, job_.geometry.place_count);
    const uint32_t batch = kReduceTurns * cursor_.team_size();

    clear();
    if (step != Step::softmax_finish) {
      for (uint32_t start = first; start < end; start += batch) {
        load_batch(start);
        take_batch(start);
      }
      Reducer::share(states_, cursor_);
    }
    if (job_.splits > 1) {
      if (step != Step::softmax_finish && cursor_.place() == 0) partial(split_) = states_;
      if (step == Step::softmax_partials) return;
      if (step == Step::reduce && !is_last_block(job_.counters + group_, job_.splits)) return;
      join_partials();
    }
    if (step == Step::reduce) {
      if (cursor_.place() == 0) Reducer::template finish<T>(job_, cursor_, states_);
    } else if constexpr (kMayBeSoftmax) {
      // A sum of ∞ makes the whole line NaN.
#pragma unroll
      for (auto& state : states_.values)
        state.sum = fast_divide(Real(1), state.sum) + 0 * state.sum;
      // Backwards: the last batch is still in registers, and those just before it in the caches.
      bool loaded = step == Step::softmax;
      for (uint32_t start = first + ((end - first - 1) & -batch);; start -= batch, loaded = false) {
        if (!loaded) load_batch(start);
        normalize_batch(opaque(start));
        if (start == first) return;
      }
    }
  }

 private:
  KERNELS_DEVICE uint32_t place_at(uint32_t start, int turn) const {
    return start + turn * cursor_.team_size() + cursor_.place();
  }

  KERNELS_DEVICE States& partial(uint32_t split) const {
    return static_cast<States*>(
        job_.partials)[(size_t{group_} * job_.splits + split) * cursor_.teams() + cursor_.team()];
  }

  KERNELS_DEVICE void clear() {
#pragma unroll
    for (auto& state : states_.values) state = Reducer::empty();
  }

  KERNELS_DEVICE void load_batch(uint32_t start) {
    cursor_.load_places(place_at(start, 0), cursor_.team_size(), narrow<T>(Reducer::kFill), runs_);
  }

  KERNELS_DEVICE void take_batch(uint32_t start) {
    const auto position = [&](int turn) { return cursor_.position(place_at(start, turn)); };
    if constexpr (kColumns) {
#pragma unroll
      for (int line = 0; line < kLines; ++line) {
        Pack<Real, kReduceTurns> values;
#pragma unroll
        for (int turn = 0; turn < kReduceTurns; ++turn)
          values[turn] = widen(elements_of<T>(runs_[turn])[line]);
        Reducer::take(states_[line], values, position);
      }
    } else {
#pragma unroll
      for (int turn = 0; turn < kReduceTurns; ++turn) {
        Reducer::take(states_[0], widen(elements_of<T>(runs_[turn])),
                      [&](int slot) { return position(turn) + slot; });
      }
    }
  }

  KERNELS_DEVICE void join_partials() {
    clear();
#pragma unroll 1
    for (uint32_t split = cursor_.place(); split < job_.splits; split += cursor_.team_size()) {
      const States others = partial(split);
#pragma unroll
      for (int line = 0; line < kLines; ++line)
        states_[line] = Reducer::join(states_[line], others[line]);
    }
    Reducer::share(states_, cursor_);
  }

  /// Each state's `sum` has been inverted.
  KERNELS_DEVICE void normalize_batch(uint32_t start) const {
#pragma unroll
    for (int turn = 0; turn < kReduceTurns; ++turn) {
      auto values = widen_again<T>(runs_[turn]);
#pragma unroll
      for (int slot = 0; slot < kVector<T>; ++slot) {
        const auto& state = states_[slot % kLines];
        values[slot] = fast_exp(values[slot] - state.shift) * state.sum;
      }
      cursor_.store_place(job_.out, place_at(start, turn), narrow<T>(values));
    }
  }

  const ReduceJob& job_;
  const Cursor<T, kColumns> cursor_;
  uint32_t group_;
  uint32_t split_;
  States states_;
  RunBits<T> runs_[kReduceTurns] = {};
};

/// As many blocks as leave each thread the registers that it needs.
template <class T, bool kColumns, template <class> class Kind>
constexpr int resident_blocks() {
  if (!kColumns || sizeof(T) == 8) return 2;
  if (sizeof(T) == 4) return 4;
  return std::is_same_v<Kind<float>, LogSum<float>> ? 2 : 3;
}

template <class T, bool kColumns, template <class> class Kind>
KERNELS_GLOBAL(kColumns ? kMostColumnThreads : kMostRowThreads,
               (resident_blocks<T, kColumns, Kind>()))
void kernel(const ReduceJob argument) {
  const ReduceJob& job = in_place(argument);
  uint32_t split = blockIdx.x;
  const uint32_t group = job.geometry.groups.split(split);
  Reducing<T, kColumns, Kind>(job, group, split).run();
}

template <class T, bool kColumns>
ReduceKernel kernel_of(Reduction reduction) {
  return reduction == Reduction::sum      ? kernel<T, kColumns, Sum>
         : reduction == Reduction::argmax ? kernel<T, kColumns, Argmax>
                                          : kernel<T, kColumns, LogSum>;
}

}  // namespace

ReduceKernel reduce_kernel(Reduction reduction, DType dtype, bool columns) {
  return visit_floating(dtype, [&]<class T>(T) {
    return columns ? kernel_of<T, true>(reduction) : kernel_of<T, false>(reduction);
  });
}

}  // namespace kernels::gpu::tensors
