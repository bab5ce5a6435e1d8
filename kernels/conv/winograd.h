// Winograd's minimal filtering F(m, r): m outputs of an r-tap filter from m + r − 1 products.
//
// The filter and the inputs are evaluated at that many points, multiplied there, and interpolated
// back. The points are ±p for a few p, then 0 if their number is even, and then ∞. With
// Z(x) = Π(x² − p²), times x if 0 is a point, the input's transform at a point is its dot product
// with the coefficients of Z(x) / (x − point), and at ∞ with those of Z(x).
#pragma once

#include <array>
#include <cstdint>

#include "kernels/core/activation.h"
#include "kernels/core/execution.h"

namespace kernels::conv {

inline constexpr int kMaxPoints = 8;

struct Winograd {
  int outputs;
  int points;
  /// The positive points: among multiples of 1/8, those that amplify rounding errors least.
  std::array<double, 3> positive;
  /// By how much a transform on both axes multiplies a sum's rounding error; on one, the root.
  double amplification;

  constexpr int taps() const { return points - outputs + 1; }
  constexpr int pairs() const { return (points - 1) / 2; }
  constexpr bool has_zero() const { return points % 2 == 0; }

  /// The finite points, in the order that the transforms use.
  constexpr double point(int index) const {
    if (index >= 2 * pairs()) return 0;
    return index % 2 == 0 ? positive[index / 2] : -positive[index / 2];
  }

  /// The coefficients in x², lowest first, of Π(x² − p²) over all pairs but `omitted`.
  constexpr std::array<double, 4> product_without(int omitted) const {
    std::array<double, 4> coefficients = {1};
    for (int pair = 0; pair < pairs(); ++pair) {
      if (pair == omitted) continue;
      for (int power = 3; power >= 0; --power) {
        coefficients[power] = (power > 0 ? coefficients[power - 1] : 0) -
                              positive[pair] * positive[pair] * coefficients[power];
      }
    }
    return coefficients;
  }

  /// What tap `tap` of the filter adds to its transform at point `index`.
  constexpr double filter_weight(int index, int tap) const {
    if (index == points - 1) return tap == taps() - 1 ? 1 : 0;
    double weight = 1;
    for (int power = 0; power < tap; ++power) weight *= point(index);
    for (int other = 0; other < points - 1; ++other) {
      if (other != index) weight /= point(index) - point(other);
    }
    return weight;
  }
};

/// An axis that is not transformed: each of its taps is a filter of its own.
inline constexpr Winograd kNoTransform = {1, 1, {}, 1};

inline constexpr std::array<Winograd, 6> kWinograds = {{{2, 4, {1}, 1.7},
                                                        {4, 5, {0.375, 1.25}, 2.8},
                                                        {4, 6, {0.625, 1.5}, 4.8},
                                                        {4, 7, {0.25, 0.875, 1.75}, 9.3},
                                                        {4, 8, {0.5, 1, 2}, 19.1},
                                                        {6, 8, {0.5, 1, 2}, 20.6}}};

/// Where a tile's pixels lie in an NHWC image: from (row, column) on, the given steps apart.
template <class Float>
struct TilePlace {
  Float* image;
  int64_t height, width, pixel_floats;
  int64_t row, row_step, column, column_step;
  /// Stands in for the pixels beyond the image: zeros to read, or room to write.
  Float* outside;
};

/// One tile's transforms, over `channels` contiguous channels.
struct WinogradKernels {
  /// Writes point i's channels at `to + i · point_stride`, and up to a vector of junk after them.
  void (*input)(const TilePlace<const float>& place, int64_t channels, float* to,
                int64_t point_stride);
  /// `from` and `bias` are padded to whole vectors.
  void (*output)(const float* from, int64_t point_stride, int64_t channels, const float* bias,
                 Activation activation, const TilePlace<float>& place);
};

/// `variant` indexes kWinograds. It is applied along the rows, and with `both_axes` down them too.
WinogradKernels winograd_kernels(Isa isa, int variant, bool both_axes);

}  // namespace kernels::conv
