#include "kernels/fft/fft.h"

#include "kernels/core/buffer.h"
#include "kernels/core/overlap.h"
#include "kernels/fft/checks.h"
#include "kernels/fft/planner.h"

namespace kernels {
namespace {

using fft::is_real;
using fft::squeezed;

/// Threads that share one transform pass its data between their caches at every step, so each
/// needs many times the work that would pay for a thread on its own. Two start at some 50 µs, about
/// where the arrays outgrow one second-level cache.
constexpr double kTeamHandicap = 12;

}  // namespace

template <class T>
struct Fft<T>::Plan {
  fft::StagePointer<T> stage;
  FftKind kind;
  int64_t batch;
  /// Real values of one item.
  int64_t input, output;
  int threads;
  /// Whether the threads share each item, or each has items of its own.
  bool as_team;
  Buffer<Complex> scratch;
  int64_t shared_size, own_size;

  template <class In, class Out>
  void run(std::span<const In> in, std::span<Out> out) const {
    constexpr bool kRealIn = std::is_same_v<In, T>;
    constexpr bool kRealOut = std::is_same_v<Out, T>;
    if (kRealIn != (kind == FftKind::real_forward) || kRealOut != (kind == FftKind::real_inverse) ||
        in.size_bytes() != batch * input * sizeof(T) ||
        out.size_bytes() != batch * output * sizeof(T) || overlap(in, out)) [[unlikely]] {
      complain(kRealIn, kRealOut, in.size(), out.size());
    }
    const T* from = reinterpret_cast<const T*>(in.data());
    T* to = reinterpret_cast<T*>(out.data());
    if (batch > 1 || threads > 1) return share_out(from, to);
    stage->run(from, to, 1, {{}, scratch.data(), scratch.data() + shared_size});
  }

  [[gnu::noinline]] void share_out(const T* from, T* to) const {
    parallel(threads, [&](Team team) {
      if (as_team) {
        Complex* own = scratch.data() + shared_size + team.index * own_size;
        return stage->run(from, to, batch, {team, scratch.data(), own});
      }
      Complex* mine = scratch.data() + team.index * (shared_size + own_size);
      const auto [begin, end] = team.share(batch);
      fft::run_items(*stage, from + begin * input, to + begin * output, end - begin, input, output,
                     {{}, mine, mine + shared_size});
    });
  }

  int64_t input_size() const { return batch * input / (kind == FftKind::real_forward ? 1 : 2); }
  int64_t output_size() const { return batch * output / (kind == FftKind::real_inverse ? 1 : 2); }

  [[noreturn, gnu::cold]] void complain(bool real_in, bool real_out, int64_t in,
                                        int64_t out) const {
    const auto word = [](bool real) { return real ? "real" : "complex"; };
    const bool wants_in = kind == FftKind::real_forward;
    const bool wants_out = kind == FftKind::real_inverse;
    require(real_in == wants_in && real_out == wants_out, "fft: the plan is from ", word(wants_in),
            " to ", word(wants_out), " values, but in is ", word(real_in), " and out is ",
            word(real_out));
    require(in == input_size(), "fft: in has ", in, " elements; the plan needs ", input_size());
    require(out == output_size(), "fft: out has ", out, " elements; the plan needs ",
            output_size());
    refuse("fft: in and out overlap");
  }
};

template <class T>
Fft<T>::Fft(const Shape& shape, FftKind kind, int64_t batch, Execution execution)
    : plan_(std::make_unique<Plan>()) {
  const Shape axes = squeezed(shape, kind, batch);
  execution = execution.resolved();
  Plan& plan = *plan_;
  plan.kind = kind;
  plan.batch = batch;
  plan.input = axes.elements() / axes.back() * fft::input_values(axes.back(), kind);
  plan.output = axes.elements() / axes.back() * fft::output_values(axes.back(), kind);

  fft::Planner<T> alone(execution.isa, 1);
  const double nanoseconds = alone.transform(axes, kind, batch).cycles / fft::kCyclesPerNanosecond;
  const int apart = std::min<int64_t>(threads_for(nanoseconds * batch, execution.threads), batch);
  const int together = threads_for(nanoseconds / kTeamHandicap, execution.threads);
  // A team is taken to lose a fifth of its time to barriers and to moving data.
  plan.as_team = together > 1 && batch < 0.8 * together * ceil_div(batch, apart);
  plan.threads = plan.as_team ? together : apart;
  plan.stage = plan.as_team
                   ? fft::Planner<T>(execution.isa, together).transform(axes, kind, batch).build()
                   : alone.transform(axes, kind, ceil_div(batch, apart)).build();

  plan.shared_size = fft::whole_lines(plan.stage->shared_size);
  plan.own_size = fft::whole_lines(plan.stage->own_size);
  plan.scratch = Buffer<Complex>(plan.shared_size * (plan.as_team ? 1 : plan.threads) +
                                 plan.own_size * plan.threads);
}

template <class T>
Fft<T>::Fft(Fft&&) noexcept = default;
template <class T>
Fft<T>& Fft<T>::operator=(Fft&&) noexcept = default;
template <class T>
Fft<T>::~Fft() = default;

template <class T>
void Fft<T>::operator()(std::span<const Complex> in, std::span<Complex> out) {
  plan_->run(in, out);
}

template <class T>
void Fft<T>::operator()(std::span<const T> in, std::span<Complex> out) {
  plan_->run(in, out);
}

template <class T>
void Fft<T>::operator()(std::span<const Complex> in, std::span<T> out) {
  plan_->run(in, out);
}

template <class T>
int64_t Fft<T>::input_size() const {
  return plan_->input_size();
}

template <class T>
int64_t Fft<T>::output_size() const {
  return plan_->output_size();
}

template <class T>
std::string Fft<T>::algorithm() const {
  return plan_->stage->name;
}

template class Fft<float>;
template class Fft<double>;

}  // namespace kernels
