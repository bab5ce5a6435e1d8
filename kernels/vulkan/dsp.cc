#include "kernels/vulkan/dsp.h"

#include "kernels/dsp/section.h"

namespace kernels::vulkan {
namespace {

using dsp::StateMatrix;
using Sections = std::span<const dsp::Section<float>>;

/// The shader's kRun, and the levels of a scan that its tables have room for.
constexpr int kRun = 16;
constexpr int kLevels = 8;
/// A thread for each state, in the smallest workgroup. Longer cascades take several rounds.
constexpr int64_t kMostSections = 16;
/// Each span sums over all those before it.
constexpr int64_t kMostSpans = 256;

std::vector<float> section_table(Sections sections) {
  std::vector<float> table;
  for (const auto& c : sections) {
    table.insert(table.end(), {c.direct, c.feed1, c.back1, c.feed2, c.back2, c.centre});
    StateMatrix power(Sections(&c, 1), kRun);
    for (int level = 0; level < kLevels; ++level, power = power * power) power.append_to(table);
  }
  return table;
}

std::vector<float> carry_table(Sections sections, const Splits& spans) {
  std::vector<float> table;
  const StateMatrix span(sections, spans.length);
  StateMatrix power(sections, 0);
  for (int64_t back = 0; back < spans.count; ++back, power = power * span) power.append_to(table);
  return table;
}

Plan plan_biquads(const std::vector<dsp::Section<float>>& sections, int64_t channels,
                  int64_t samples, bool streams, const DeviceInfo& device, Tuning tuning) {
  const int most = device.max_workgroup < 256 || device.shared_bytes < 32768 ? 128 : 256;
  const int workgroup = tuning.workgroup > 0 ? tuning.workgroup
                                             : static_cast<int>(std::bit_ceil<uint64_t>(
                                                   std::clamp<int64_t>(samples / kRun, 32, most)));
  require(workgroup >= 32 && workgroup <= 1 << kLevels && tuning.splits <= kMostSpans,
          "vulkan biquad: workgroup is ", workgroup, " and splits ", tuning.splits,
          "; they must be from 32 to 256, and up to 256");
  require_32_bits(1.0 * channels * (samples + kRun * workgroup), "the number of samples");
  const int64_t count = std::ssize(sections);
  const int64_t iterations = (2 * kRun + kLevels + 2) * (std::min(count, kMostSections) + 2);
  // Spans double the work, so they are for when the channels leave most of the device idle.
  if (tuning.splits == 0) {
    const int64_t wanted = std::min(groups_to_fill(device) / channels, kMostSpans);
    tuning.splits = static_cast<int>(wanted > 4 ? wanted : 1);
  }
  const Splits spans = split({.length = samples,
                              .step = kRun * workgroup,
                              .iterations_per_step = iterations,
                              .groups = channels,
                              .least_steps = 1},
                             device, tuning);

  Plan plan{.tuning = {.workgroup = workgroup, .splits = static_cast<int>(spans.count)}};
  Operand from = plan.argument("x", 4 * channels * samples);
  const Operand y = plan.argument("y", 4 * channels * samples);
  const Operand state = streams ? plan.argument("state", 8 * channels * count) : y;
  const Operand ends = plan.scratch(8 * channels * spans.count * std::min(count, kMostSections));
  for (int64_t first = 0; first < count; first += kMostSections, from = y) {
    const Sections round =
        Sections(sections).subspan(first, std::min(count - first, kMostSections));
    const std::vector<float> own = section_table(round);
    const std::vector<float> carries = carry_table(round, spans);
    const std::vector operands = {from,
                                  y,
                                  state,
                                  plan.table(std::as_bytes(std::span(own))),
                                  plan.table(std::as_bytes(std::span(carries))),
                                  ends};
    for (const bool notes_ends : {true, false}) {
      if (notes_ends && spans.count == 1) continue;
      plan.launches.push_back(
          {.shader = "dsp_biquad",
           .groups = channels * (spans.count - (notes_ends ? 1 : 0)),
           .workgroup = workgroup,
           .constants = {round.size(), notes_ends, streams},
           .operands = operands,
           .parameters = {samples, spans.count, spans.length, 2 * count, 2 * first},
           .shared_bytes = 4 * (workgroup * (kRun + 5) + 2 * kMostSections),
           .loop_iterations =
               spans.length / (kRun * workgroup) * iterations +
               (spans.count * 2 * std::ssize(round) / workgroup + 1) * 2 * kMostSections});
    }
  }
  return plan;
}

}  // namespace

Recipe biquads(std::span<const float> sos, int64_t channels, int64_t samples, bool streams) {
  const std::vector sections = dsp::sections_of(sos);
  require(channels >= 1 && samples >= 1, "vulkan biquad: channels is ", channels, " and samples ",
          samples, "; both must be 1 or more");
  Recipe recipe = {"biquad/sections:" + std::to_string(sections.size()) +
                       "/channels:" + std::to_string(std::bit_ceil<uint64_t>(channels)),
                   samples, std::bind_front(plan_biquads, sections, channels, samples, streams)};
  for (const int workgroup : {64, 128, 256}) {
    for (const int splits : {1, 16, 256}) {
      if (splits == 1 || splits * workgroup < samples)
        recipe.candidates.push_back({.workgroup = workgroup, .splits = splits});
    }
  }
  return recipe;
}

}  // namespace kernels::vulkan
