// Seeded random numbers that are the same with every compiler and standard library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <string_view>

namespace bench {

/// SplitMix64.
class Random {
 public:
  /// A stream of its own for each seed and purpose.
  explicit Random(uint64_t seed, std::string_view purpose = {}) : state_(seed) {
    for (const char letter : purpose) state_ = bits() ^ static_cast<unsigned char>(letter);
  }

  uint64_t bits() {
    uint64_t word = state_ += 0x9E3779B97F4A7C15U;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31);
  }

  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(static_cast<int64_t>(bits() >> 11)) * 0x1p-53);
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  bool chance(double probability) { return uniform() < probability; }

  /// In [low, high].
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }

  /// Log-uniform in [low, high], for low ≥ 1.
  int64_t size(int64_t low, int64_t high) {
    const double value = std::exp(uniform(std::log(low), std::log(high + 1)));
    return std::clamp(static_cast<int64_t>(value), low, high);
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int64_t>(choices.size()) - 1)];
  }

 private:
  uint64_t state_;
};

}  // namespace bench
