#include "kernels/fft/costs.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kernels::fft {
namespace {

/// Primes that a direct sum takes; up to 13 they are unrolled.
constexpr std::array kPrimes = {17, 19, 23, 29, 31, 37, 41,  43,  47,  53,  59,  61, 67,
                                71, 73, 79, 83, 89, 97, 101, 103, 107, 109, 113, 127};
static_assert(kPrimes.back() == kMaxPrime);

/// Two multiply-adds a cycle and their loads, for each pair of inputs and block of outputs.
double direct_sum_cycles(int radix) {
  const int half = radix / 2;
  return 2.5 + 1.2 * half * round_up(half, kPrimeBlock) / radix;
}

}  // namespace

double memory_cycles(double bytes) {
  const Caches& cache = caches();
  if (bytes <= cache.l1) return 0;
  return bytes <= 0.75 * cache.l2 ? 0.8 : 4;
}

double butterfly_cycles(int radix) {
  const int prime = radix == 14 ? 7 : radix == 7 || radix == 11 || radix == 13 ? radix : 1;
  const double arithmetic = 0.45 * std::log2(radix / prime) + (prime > 1 ? 0.22 * prime : 0);
  const double spills = radix > 20 ? 0.4 : 0;
  // A store a vector at least, and some three cycles of loop for each butterfly.
  return std::max(arithmetic, 0.8) + spills + 0.3 + 3.0 / radix;
}

std::vector<int64_t> smooth_lengths(int64_t least) {
  const auto most = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least)));
  std::vector<int64_t> lengths;
  // Large odd parts only cost more, and fill vectors badly.
  for (const int64_t odd : {1, 3, 5, 7, 9, 15, 21, 25, 27, 35, 45, 63, 75, 81, 105, 125, 135}) {
    int64_t length = odd;
    while (length < least) length *= 2;
    if (length <= most) lengths.push_back(length);
  }
  return lengths;
}

template <class T>
auto ColumnPlanner<T>::first_step(const Loops<T>& loops, int64_t length) -> Step {
  if (length == 1) return {0, 1};
  const std::pair key(loops.lanes, length);
  if (const auto found = steps_.find(key); found != steps_.end()) return found->second;
  Step best{kImpossible, 0};
  // Strips are seldom under two vectors wide.
  const double memory = memory_cycles(2.0 * length * loops.lanes * sizeof(std::complex<T>));
  const auto consider = [&](int radix, double cycles) {
    if (radix < length) cycles += kTwiddleCycles * (radix - 1) / radix;
    cycles += memory + first_step(loops, length / radix).cycles;
    if (cycles < best.cycles) best = {cycles, radix};
  };
  // The largest butterfly has more rows than a cache set has ways, so it is only ever used alone.
  for (int radix = 2; radix < kMaxRadix; ++radix) {
    if (loops.pass[radix] != nullptr && length % radix == 0)
      consider(radix, butterfly_cycles(radix));
  }
  for (const int prime : kPrimes) {
    if (length % prime == 0) consider(prime, direct_sum_cycles(prime));
  }
  return steps_[key] = best;
}

template <class T>
ColumnRecipe ColumnPlanner<T>::plan(const Loops<T>& loops, int64_t length) {
  if (length == kMaxRadix && loops.pass[length] != nullptr)
    return {length * butterfly_cycles(kMaxRadix), length, 0, {kMaxRadix}};
  ColumnRecipe best{.cycles = length * first_step(loops, length).cycles, .length = length};
  // Two transforms of twice the length, with their three products, cost no less than this.
  if (best.cycles > 25.0 * length) {
    for (const int64_t padded : smooth_lengths(2 * length - 1)) {
      const double product =
          1.5 + memory_cycles(2.0 * padded * loops.lanes * sizeof(std::complex<T>));
      const double cycles = padded * (2 * first_step(loops, padded).cycles + 2.5 * product);
      if (cycles < best.cycles) best = {cycles, length, padded};
    }
  }
  for (int64_t left = best.padded > 0 ? best.padded : length; left > 1;) {
    best.radices.push_back(first_step(loops, left).radix);
    left /= best.radices.back();
  }
  return best;
}

template class ColumnPlanner<float>;
template class ColumnPlanner<double>;

}  // namespace kernels::fft
