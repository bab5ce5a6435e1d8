#include "kernels/conv/conv.h"

#include "kernels/conv/algorithm.h"
#include "kernels/conv/checks.h"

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
  const conv::Candidate best = conv::candidates_for({spec, resolved}).front();
  state_->path = best.name;
  state_->algorithm =
      best.make({weights.data(), bias.empty() ? no_bias.data() : bias.data(), !bias.empty()});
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
