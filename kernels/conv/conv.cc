#include "kernels/conv/conv.h"

#include "kernels/conv/algorithm.h"
#include "kernels/conv/checks.h"
#include "kernels/core/trials.h"

namespace kernels {
namespace {

void validate(const ConvSpec& spec, int64_t weights, int64_t bias) {
  conv::validate(spec);
  const int64_t wanted =
      spec.out_channels * spec.height.kernel * spec.width.kernel * (spec.in_channels / spec.groups);
  require(weights == wanted, "conv: weights has ", weights, " elements, but needs ", wanted);
  require(bias == 0 || bias == spec.out_channels, "conv: bias has ", bias, " elements, but needs ",
          spec.out_channels, " or none");
}

}  // namespace

struct Conv::State {
  int64_t input_elements;
  int64_t output_elements;
  std::string path = "empty";
  /// Null if there are no images.
  std::unique_ptr<conv::Algorithm> algorithm = {};
};

Conv::Conv(const ConvSpec& spec, std::span<const float> weights, std::span<const float> bias,
           Execution execution) {
  validate(spec, std::ssize(weights), std::ssize(bias));
  state_ = std::make_unique<State>(State{spec.input_elements(), spec.output_elements()});
  const Execution resolved = execution.resolved();
  if (spec.images == 0) return;
  const std::vector<float> no_bias(bias.empty() ? spec.out_channels : 0);
  const conv::Weights constants{weights.data(), bias.empty() ? no_bias.data() : bias.data(),
                                !bias.empty()};
  conv::Candidates candidates = conv::candidates_for({spec, resolved});
  const bool measures = resolved.planning == Planning::measure;
  if (measures && resolved.threads > 1 && candidates.front().cycles < 2 * kCyclesWorthThreads) {
    candidates.insert(candidates.begin() + 1,
                      conv::candidates_for({spec, {1, resolved.isa, resolved.planning}}).front());
  }
  std::vector<double> cycles(measures ? candidates.size() : 1);
  for (size_t index = 0; index < cycles.size(); ++index) cycles[index] = candidates[index].cycles;
  std::vector<std::unique_ptr<conv::Algorithm>> built(cycles.size());
  TrialArrays arrays;
  const size_t best = fastest_candidate(cycles, [&](size_t index) {
    built[index] = candidates[index].make(constants);
    return [algorithm = built[index].get(),
            x = reinterpret_cast<float*>(arrays.at(0, spec.input_elements() * conv::kFloat)),
            y = reinterpret_cast<float*>(arrays.at(1, spec.output_elements() * conv::kFloat))] {
      algorithm->run(x, y);
    };
  });
  state_->path = candidates[best].name;
  state_->algorithm = built[best] ? std::move(built[best]) : candidates[best].make(constants);
}

Conv::Conv(Conv&&) noexcept = default;
Conv& Conv::operator=(Conv&&) noexcept = default;
Conv::~Conv() = default;

void Conv::run(std::span<const float> x, std::span<float> y) {
  require(std::ssize(x) == state_->input_elements, "conv: x has ", x.size(),
          " elements, but needs ", state_->input_elements);
  require(std::ssize(y) == state_->output_elements, "conv: y has ", y.size(),
          " elements, but needs ", state_->output_elements);
  if (state_->algorithm) state_->algorithm->run(x.data(), y.data());
}

const std::string& Conv::path() const { return state_->path; }

int64_t Conv::scratch_bytes() const {
  return state_->algorithm ? state_->algorithm->scratch_bytes() : 0;
}

}  // namespace kernels
