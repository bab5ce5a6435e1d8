// Medians and paired ratios.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace bench {

/// Of one value or more.
double median(std::vector<double> values);
double mean(std::span<const double> values);
double geometric_mean(std::span<const double> values);
/// The sample's; 0 for one value.
double standard_deviation(std::span<const double> values);

struct Interval {
  double middle = 0;
  double low = 0;
  double high = 0;
};

/// The median between the order statistics that hold the true one with at least this confidence,
/// whatever the distribution. With too few values for that (under six at 95%), their whole range.
Interval median_interval(std::vector<double> values, double confidence = 0.95);

/// baseline[i] / subject[i] for the rounds that both took part in.
std::vector<double> paired_ratios(std::span<const double> baseline,
                                  std::span<const double> subject);

/// "faster" or "slower" if the whole interval is more than 1% from 1, which code placement alone
/// can account for; otherwise "same".
std::string_view verdict_of(const Interval& speedup);

}  // namespace bench
