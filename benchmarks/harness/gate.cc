#include "benchmarks/harness/gate.h"

#include <cmath>
#include <format>

#include "benchmarks/harness/text.h"

namespace bench {
namespace {

/// The chance that a run of rows that are all just at the limit fails one.
constexpr double kFalseAlarm = 0.05;
/// Each block has fresh plans, and a slow-down must show in this many.
constexpr size_t kLeastBlocksToFail = 4;
constexpr size_t kMostBlocks = 24;
constexpr double kMostSecondsACase = 15;
/// Passing a row wrongly costs less than a false alarm, and isn't shared among the rows.
constexpr double kConfidenceToPass = 0.99;

}  // namespace

bool Gate::judges(const Contender& contender) const {
  return contender.name != options_.baseline &&
         (contender.identity.ours || std::ranges::count(options_.backends, contender.name) > 0);
}

std::string Gate::verdict(const std::vector<Measurement>& baseline,
                          const std::vector<Measurement>& subject, double seconds_spent) const {
  const double limit = 1 / (1 + *options_.fail_slower / 100);
  const std::vector<double> speedups =
      paired_ratios(joined(baseline).samples, joined(subject).samples);
  if (median_interval(speedups, kConfidenceToPass).low > limit) return "pass";

  // Bonferroni's correction, for the rows and for each look at one. Only one tail can fail a row.
  const size_t blocks = subject.size();
  const double risk = kFalseAlarm / (rows_ * (kMostBlocks - kLeastBlocksToFail + 1));
  size_t slow_blocks = 0;
  for (size_t block = 0; block < blocks; ++block) {
    slow_blocks +=
        median(paired_ratios(baseline[block].samples, subject[block].samples)) < limit ? 1 : 0;
  }
  // With too few rounds the interval is merely their range, which doesn't have that confidence.
  const bool enough_rounds = std::ldexp(risk, std::min<int>(speedups.size(), 64)) >= 1;
  if (enough_rounds && slow_blocks >= kLeastBlocksToFail && 4 * slow_blocks >= 3 * blocks &&
      median_interval(speedups, 1 - 2 * risk).high < limit)
    return "slower";

  const bool out_of_time = seconds_spent > std::max(kMostSecondsACase, 100 * options_.min_time) &&
                           blocks >= kLeastBlocksToFail && enough_rounds;
  return blocks >= kMostBlocks || out_of_time ? "inconclusive" : "";
}

Measurement joined(const std::vector<Measurement>& blocks) {
  Measurement all;
  for (const Measurement& block : blocks) {
    all.samples.insert(all.samples.end(), block.samples.begin(), block.samples.end());
    all.iterations += block.iterations;
    all.cpu_time += block.cpu_time * block.iterations;
  }
  all.cpu_time /= all.iterations;
  return all;
}

std::string gate_summary(const Results& results, const Options& options) {
  if (!options.fail_slower) return "";
  std::map<std::string, int> counts;
  std::string text;
  for (const CaseResult& result : results.cases) {
    for (const Row& row : result.rows) {
      ++counts[row.gate];
      if (row.gate.empty() || row.gate == "pass") continue;
      text += std::format(
          "  {}: {}{}\n", row.gate, result.name_of(row),
          row.gate == "new" ? "" : std::format(" takes {:+.1f}%", 100 / row.speedup.middle - 100));
    }
  }
  return std::format("Gate at {}% against {}: {} slower, {} inconclusive, {} new, {} pass\n{}",
                     *options.fail_slower, options.baseline, counts["slower"],
                     counts["inconclusive"], counts["new"], counts["pass"], text);
}

bool gate_failed(const Results& results) {
  return std::ranges::any_of(results.cases, [](const CaseResult& result) {
    return std::ranges::count(result.rows, "slower", &Row::gate) > 0;
  });
}

}  // namespace bench
