// Chooses among the ways to do a transform, by the cost model.
#pragma once

#include <vector>

#include "kernels/core/view.h"
#include "kernels/fft/fft.h"
#include "kernels/fft/stage.h"

namespace kernels::fft {

constexpr bool is_inverse(FftKind kind) {
  return kind == FftKind::inverse || kind == FftKind::real_inverse;
}

/// The real values in a row that a transform reads, and in one that it writes.
constexpr int64_t input_values(int64_t length, FftKind kind) {
  if (kind == FftKind::real_forward) return length;
  return 2 * (kind == FftKind::real_inverse ? length / 2 + 1 : length);
}

constexpr int64_t output_values(int64_t length, FftKind kind) {
  if (kind == FftKind::real_inverse) return length;
  return 2 * (kind == FftKind::real_forward ? length / 2 + 1 : length);
}

/// Complex transforms of contiguous rows.
struct RowProblem {
  int64_t length;
  bool inverse;
  /// How many rows a call will have.
  int64_t count = 1;
  /// Only this many inputs may be other than zero, and only this many outputs are wanted.
  int64_t inputs = length;
  int64_t outputs = length;
};

/// Its offers are to be built while it lives.
template <class T>
class Planner {
 public:
  /// `team` threads will share each item.
  Planner(Isa isa, int team) : team_(team) {
    for (const Isa each : available_isas()) {
      if (each > isa) break;
      const Loops<T>* loops = &loops_for<T>(each);
      if (!widths_.empty() && widths_.front()->lanes == loops->lanes)
        widths_.erase(widths_.begin());
      widths_.insert(widths_.begin(), loops);
    }
  }

  /// Items of any rank and kind, `count` to a call.
  Offer<T> transform(const Shape& shape, FftKind kind, int64_t count);

  Offer<T> complex_rows(const RowProblem& problem);
  Offer<T> real_rows(int64_t length, bool inverse, int64_t count);

  const Loops<T>& widest() const { return *widths_.front(); }

 private:
  /// The ways that don't pad the whole row.
  Offer<T> factored_rows(int64_t length, bool inverse, int64_t count);
  void offer_two_steps(Offer<T>& best, const Loops<T>& loops, int64_t length, bool inverse);
  /// Real rows of an odd length that has factors.
  void offer_paired(Offer<T>& best, int64_t length, bool inverse);
  void offer_dense(Offer<T>& best, int64_t length, FftKind kind);
  /// Along the first `axes` axes of items of `shape`, with an item in each lane. May be in place.
  void offer_across(Offer<T>& best, const Shape& shape, int axes, bool inverse, int64_t count);
  /// Along the first axis of items of length × width. May be in place.
  Offer<T> first_axis(int64_t length, int64_t width, bool inverse);

  int team_;
  /// The loops of each vector width, widest first: short sides fill narrow vectors better.
  std::vector<const Loops<T>*> widths_;
  ColumnPlanner<T> columns_;
};

/// Cycles that a call of a loop or a stage costs before it does anything.
inline constexpr double kCallCycles = 20;

}  // namespace kernels::fft
