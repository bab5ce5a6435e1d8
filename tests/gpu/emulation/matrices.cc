#include "tests/gpu/emulation/matrices.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/gpu/emulation/threads.h"

namespace emulation {
namespace {

using kernels::DType;

/// A lane's elements of both operands, in the manual's order.
template <class Real, int kDepth>
struct Elements {
  Real a[kDepth / 2];
  Real b[kDepth / 4];
};

struct Holder {
  int lane;
  int element;
};

// The manual gives the row and column of element i in the lane 4 · groupID + threadID_in_group.
// These tables are its formulas, inverted.
template <int kDepth>
struct Layout {
  Holder a[16][kDepth];
  Holder b[8][kDepth];

  constexpr Layout() : a(), b() {
    for (int lane = 0; lane < 32; ++lane) {
      const int group = lane >> 2;
      const int thread = lane % 4;
      for (int i = 0; i < kDepth / 2; ++i) {
        const bool upper = kDepth == 16 ? i < 2 || (i >= 4 && i < 6) : i == 0 || i == 2;
        const int column =
            kDepth == 16 ? thread * 2 + (i & 1) + (i >= 4 ? 8 : 0) : thread + (i >= 2 ? 4 : 0);
        a[upper ? group : group + 8][column] = {lane, i};
      }
      for (int i = 0; i < kDepth / 4; ++i) {
        const int row =
            kDepth == 16 ? thread * 2 + (i & 1) + (i >= 2 ? 8 : 0) : thread + (i == 1 ? 4 : 0);
        b[group][row] = {lane, i};
      }
    }
  }
};

/// Keeps one bit more than a float has below the largest term's first.
float add_truncating(float sum, const double* terms, int count) {
  double largest = std::abs(sum);
  double exact = sum;
  for (int index = 0; index < count; ++index) {
    largest = std::max(largest, std::abs(terms[index]));
    exact += terms[index];
  }
  if (!std::isfinite(exact) || largest == 0) return static_cast<float>(exact);
  const double unit = 0x1p-24 * std::bit_cast<double>(std::bit_cast<uint64_t>(largest) >> 52 << 52);
  const double inverse = 1 / unit;
  auto units = static_cast<int64_t>(sum * inverse);
  for (int index = 0; index < count; ++index) units += static_cast<int64_t>(terms[index] * inverse);
  return static_cast<float>(
      std::bit_cast<double>(std::bit_cast<uint64_t>(units * unit) >> 29 << 29));
}

template <class Real, int kDepth>
void multiply(Real (&sums)[4], const Elements<Real, kDepth>& own) {
  static constexpr Layout<kDepth> kLayout;
  const Elements<Real, kDepth>* const lanes = gather(own);
  const int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    const Holder* const row = kLayout.a[(lane >> 2) + (i >= 2 ? 8 : 0)];
    const Holder* const column = kLayout.b[lane % 4 * 2 + (i & 1)];
    double terms[kDepth];
    for (int depth = 0; depth < kDepth; ++depth) {
      terms[depth] = double{lanes[row[depth].lane].a[row[depth].element]} *
                     lanes[column[depth].lane].b[column[depth].element];
    }
    if constexpr (std::is_same_v<Real, double>) {
      for (const double term : terms) sums[i] += term;
    } else {
      sums[i] = add_truncating(sums[i], terms, kDepth / 2);
      sums[i] = add_truncating(sums[i], terms + kDepth / 2, kDepth / 2);
    }
  }
}

}  // namespace

void load_matrices(uint32_t (&words)[4], const void* row, bool transposed) {
  if (reinterpret_cast<uintptr_t>(row) % 16 != 0) fault("a misaligned row of a matrix");
  std::array<uint16_t, 8> own{};
  std::memcpy(own.data(), row, sizeof(own));
  const std::array<uint16_t, 8>* const rows = gather(own);
  const int group = threadIdx.x % 32 / 4;
  const int first = threadIdx.x % 4 * 2;
  for (int index = 0; index < 4; ++index) {
    const std::array<uint16_t, 8>* const matrix = rows + 8 * index;
    words[index] = transposed ? matrix[first][group] | uint32_t{matrix[first + 1][group]} << 16
                              : matrix[group][first] | uint32_t{matrix[group][first + 1]} << 16;
  }
}

void mma(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1, DType dtype) {
  const std::array<uint32_t, 6> words = {a[0], a[1], a[2], a[3], b0, b1};
  if (dtype == DType::f32) {
    std::array<uint32_t, 6> cut{};
    for (size_t index = 0; index < cut.size(); ++index) cut[index] = words[index] >> 13 << 13;
    return multiply(sums, std::bit_cast<Elements<float, 8>>(cut));
  }
  const auto halves = std::bit_cast<std::array<uint16_t, 12>>(words);
  std::array<float, 12> values{};
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = dtype == DType::f16 ? float{std::bit_cast<kernels::Float16>(halves[index])}
                                        : float{std::bit_cast<kernels::BFloat16>(halves[index])};
  }
  multiply(sums, std::bit_cast<Elements<float, 16>>(values));
}

void mma(double (&sums)[4], const double (&a)[4], double b0, double b1, DType /*dtype*/) {
  multiply<double, 8>(sums, {{a[0], a[1], a[2], a[3]}, {b0, b1}});
}

}  // namespace emulation
