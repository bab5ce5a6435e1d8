// A second-order section in the form that every device runs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/core/error.h"

namespace kernels::dsp {

/// What look-ahead tables are computed in.
using Wide = long double;

/// The transposed direct form II, expanded about z = `centre` (1, 0 or −1, whichever is nearest the
/// poles) rather than about 0:
///
///   y  = direct · x + s
///   s' = feed1 · x + back1 · y + w
///   w' = feed2 · x + back2 · y + centre · w
///
/// Near z = ±1 the plain form's two states are large and nearly cancel. Here w is their small sum,
/// so it keeps its digits, and so do the powers of the state matrix that look ahead.
template <class T>
struct Section {
  T direct, feed1, back1, feed2, back2, centre;

  template <class Real>
  constexpr Real step(Real x, Real& s, Real& w) const {
    const Real y = direct * x + s;
    s = back1 * y + (feed1 * x + w);
    w = back2 * y + (feed2 * x + centre * w);
    return y;
  }
};

/// `sos` has b0 b1 b2 a0 a1 a2 for each section. Refuses a cascade that is empty or unstable.
template <class T>
std::vector<Section<T>> sections_of(std::span<const T> sos) {
  require(!sos.empty() && sos.size() % 6 == 0, "biquad: sos has ", sos.size(),
          " values; it needs six for each of one or more sections");
  std::vector<Section<T>> sections;
  for (size_t index = 0; index < sos.size() / 6; ++index) {
    const std::span<const T> row = sos.subspan(6 * index, 6);
    require(std::ranges::all_of(row, [](T value) { return std::isfinite(value); }),
            "biquad: section ", index, " of sos has a value that is not finite");
    require(row[3] != 0, "biquad: section ", index, " of sos has a0 = 0");
    const auto at = [&](int i) { return Wide{row[i]} / row[3]; };
    const Wide a1 = at(4);
    const Wide a2 = at(5);
    require(std::abs(a2) < 1 && std::abs(a1) < 1 + a2, "biquad: section ", index,
            " of sos is unstable: a1/a0 = ", a1, " and a2/a0 = ", a2,
            " put a pole on or outside the unit circle");
    // Beyond this threshold the two feedback sums are exact for poles near the circle.
    const Wide centre =
        std::abs(a1) > std::max<Wide>(0.5, std::abs(a2)) ? std::copysign(1, -a1) : 0;
    sections.push_back({static_cast<T>(at(0)), static_cast<T>(at(1) + centre * at(0)),
                        static_cast<T>(-(a1 + centre)),
                        static_cast<T>(at(2) + centre * (at(1) + centre * at(0))),
                        static_cast<T>(-(a2 + centre * (a1 + centre))), static_cast<T>(centre)});
  }
  return sections;
}

/// The matrix that takes a cascade's state (s and w of each section) over samples of silence.
class StateMatrix {
 public:
  template <class T>
  StateMatrix(std::span<const Section<T>> sections, int64_t samples)
      : StateMatrix(2 * std::ssize(sections)) {
    StateMatrix leap = *this;
    for (int64_t column = 0; column < states_; ++column) {
      Wide* state = &leap.columns_[column * states_];
      Wide x = 0;
      for (int64_t i = 0; i < states_; i += 2) x = sections[i / 2].step(x, state[i], state[i + 1]);
    }
    for (; samples > 0; samples /= 2, leap = leap * leap) {
      if (samples % 2 == 1) *this = *this * leap;
    }
  }

  /// Over the samples of both.
  StateMatrix operator*(const StateMatrix& other) const {
    StateMatrix product(states_);
    for (int64_t column = 0; column < states_; ++column) {
      for (int64_t row = 0; row < states_; ++row) {
        Wide sum = 0;
        for (int64_t k = 0; k < states_; ++k) sum += at(row, k) * other.at(k, column);
        product.columns_[column * states_ + row] = sum;
      }
    }
    return product;
  }

  /// Appends the entries, row by row.
  template <class T>
  void append_to(std::vector<T>& table) const {
    for (int64_t row = 0; row < states_; ++row) {
      for (int64_t column = 0; column < states_; ++column)
        table.push_back(static_cast<T>(at(row, column)));
    }
  }

 private:
  /// The identity.
  explicit StateMatrix(int64_t states) : states_(states), columns_(states * states) {
    for (int64_t i = 0; i < states; ++i) columns_[i * states + i] = 1;
  }

  Wide at(int64_t row, int64_t column) const { return columns_[column * states_ + row]; }

  int64_t states_;
  std::vector<Wide> columns_;
};

}  // namespace kernels::dsp
