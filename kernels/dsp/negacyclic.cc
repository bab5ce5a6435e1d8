#include "kernels/dsp/negacyclic.h"

#include <algorithm>

#include "kernels/fft/costs.h"
#include "kernels/fft/roots.h"

namespace kernels::dsp {
namespace {

/// Cycles a pair, there and back, by radix: its operations at about three a cycle.
constexpr std::array<double, kMaxSplit + 1> kSplitCycles = {0, 0, 0, 5.5, 5, 7.5, 7.5, 9, 6.8};

}  // namespace

template <class T>
auto Negacyclic<T>::recipes(int lanes, int64_t most) -> std::vector<Recipe> {
  std::vector<Recipe> all;
  for (int bits = 0; bits < 3 || int64_t{4} * lanes << bits < most; bits += bits == 0 ? 2 : 1) {
    for (int outer = 3; outer <= kMaxSplit; ++outer) {
      const int64_t pairs = int64_t{outer} << bits;
      // A square's blocks must come from splits by powers of two, to share their fine twiddles.
      if ((outer % 4 == 0 ? pairs : pairs / outer) < lanes) continue;
      Recipe recipe{2 * lanes * pairs, {outer}};
      for (int left = bits; left > 0; left -= recipe.radices.back() == 4 ? 2 : 3)
        recipe.radices.push_back(left == 2 || left == 4 ? 4 : 8);
      double bytes = recipe.length * sizeof(T);
      // The squares, and the response with the samples that pass it in the caches.
      double cycles = 4 * std::log2(lanes) + 4 + 3 * fft::memory_cycles(3 * bytes);
      // The samples come and go as two streams for each leg, and fewer streams are faster.
      if (bytes > caches().l1) cycles += outer;
      for (const int radix : recipe.radices) {
        cycles += kSplitCycles[radix] + 2 * fft::memory_cycles(1.4 * bytes);
        bytes /= radix;
      }
      recipe.cycles = cycles * pairs + 100;
      all.push_back(recipe);
    }
  }
  return all;
}

template <class T>
Negacyclic<T>::Negacyclic(const NegacyclicLoops<T>& loops, const Recipe& recipe,
                          std::span<const T> taps)
    : loops_(loops),
      near_pairs_(
          std::max<int64_t>(caches().l1 / (4 * sizeof(T) * loops.lanes), kMaxSplit * loops.lanes)),
      fine_(2 * loops.lanes * (loops.lanes - 1)),
      response_(recipe.length) {
  const int64_t lanes = loops.lanes;
  const int64_t turn = 2 * recipe.length;
  const fft::Roots<T> roots(turn, false);
  // A block of m points is a remainder modulo x^m − r^m, where r = roots(its exponent).
  std::vector<int64_t> exponents = {-1};
  int64_t points = recipe.length / 2;
  for (const int radix : recipe.radices) {
    Level level{radix, points / radix / lanes, {}};
    std::vector<int64_t> next;
    for (const int64_t exponent : exponents) {
      for (int k = 0; k < radix; ++k) {
        if (k > 0) level.twiddles.push_back(roots(turn + k * exponent * (points / radix)));
        next.push_back(exponent + k * (turn / points));
      }
    }
    exponents = std::move(next);
    points /= radix;
    levels_.push_back(std::move(level));
  }
  for (int64_t first = 0; first < std::ssize(exponents); first += lanes) {
    for (int64_t j = 1; j < lanes; ++j) coarse_.push_back(roots(turn + j * exponents[first]));
  }
  for (int64_t j = 1; j < lanes; ++j) {
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const std::complex<T> root = roots(j * (exponents[lane] + 1));
      fine_[(2 * j - 2) * lanes + lane] = root.real();
      fine_[(2 * j - 1) * lanes + lane] = root.imag();
    }
  }

  std::vector<T> padded(recipe.length);
  std::ranges::transform(taps, padded.begin(),
                         [&](T tap) { return tap / (static_cast<T>(recipe.length) / 2); });
  const Level& outer = levels_.front();
  loops_.outer[outer.radix].split(padded.data(), response_.data(), outer.leg,
                                  outer.twiddles.data());
  descend(1, {0, outer.radix}, response_.data(), nullptr);
}

template <class T>
void Negacyclic<T>::descend(size_t level, Range blocks, T* pairs, const T* response) const {
  const int64_t lanes = loops_.lanes;
  if (level == levels_.size()) {
    const int64_t at = blocks.begin * 2 * lanes;
    return loops_.squares({blocks.size() / lanes, &coarse_[blocks.begin / lanes * (lanes - 1)],
                           fine_.data(), response ? response + at : nullptr},
                          pairs + at);
  }
  const auto& [radix, leg, twiddles] = levels_[level];
  const int64_t together = blocks.size() * radix * leg <= near_pairs_ ? blocks.size() : 1;
  for (int64_t block = blocks.begin; block < blocks.end; block += together) {
    T* first = pairs + block * radix * leg * 2 * lanes;
    const std::complex<T>* factors = &twiddles[block * (radix - 1)];
    loops_.inner[radix].split(first, together, leg, factors);
    descend(level + 1, {block * radix, (block + together) * radix}, pairs, response);
    if (response != nullptr) loops_.inner[radix].join(first, together, leg, factors);
  }
}

template <class T>
void Negacyclic<T>::run(const T* in, T* out, int64_t skipped, T* scratch) const {
  const auto& [radix, leg, twiddles] = levels_.front();
  loops_.outer[radix].split(in, scratch, leg, twiddles.data());
  descend(1, {0, radix}, scratch, response_.data());
  loops_.outer[radix].join(scratch, out, leg, twiddles.data(), skipped);
}

template class Negacyclic<float>;
template class Negacyclic<double>;

}  // namespace kernels::dsp
