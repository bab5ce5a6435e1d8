#include "benchmarks/harness/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace bench {

double median(std::vector<double> values) { return median_interval(std::move(values)).middle; }

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double geometric_mean(std::span<const double> values) {
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return std::exp(logarithms / values.size());
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return values.size() > 1 ? std::sqrt(squares / (values.size() - 1)) : 0;
}

Interval median_interval(std::vector<double> values, double confidence) {
  std::ranges::sort(values);
  const size_t count = values.size();
  // The number of values below the true median is binomial(count, ½). values[rank] is above it
  // with the probability that this number is at most `rank`.
  size_t rank = 0;
  double log_term = -std::numbers::ln2 * count;
  double tail = std::exp(log_term);
  for (; rank + 1 < count / 2; ++rank) {
    log_term += std::log(static_cast<double>(count - rank) / (rank + 1));
    tail += std::exp(log_term);
    if (tail > (1 - confidence) / 2) break;
  }
  return {(values[(count - 1) / 2] + values[count / 2]) / 2, values[rank],
          values[count - 1 - rank]};
}

std::vector<double> paired_ratios(std::span<const double> baseline,
                                  std::span<const double> subject) {
  std::vector<double> ratios(std::min(baseline.size(), subject.size()));
  for (size_t round = 0; round < ratios.size(); ++round)
    ratios[round] = baseline[round] / subject[round];
  return ratios;
}

std::string_view verdict_of(const Interval& speedup) {
  constexpr double kNoise = 1.01;
  return speedup.low > kNoise ? "faster" : speedup.high < 1 / kNoise ? "slower" : "same";
}

}  // namespace bench
