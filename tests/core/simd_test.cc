// The shared vector helpers, on every instruction set.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/core/simd_test.cc"
#include <hwy/foreach_target.h>

#include "kernels/core/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

template <class T>
void check_transpose() {
  const Tag<T> d;
  constexpr int kCount = kLanes<T>;
  std::vector<T> matrix(kCount * kCount);
  std::iota(matrix.begin(), matrix.end(), T{0});
  Vector<T> rows[kCount];
  for (int row = 0; row < kCount; ++row) rows[row] = load(d, &matrix[row * kCount]);
  transpose(d, rows);
  for (int row = 0; row < kCount; ++row) store(rows[row], d, &matrix[row * kCount]);
  for (int i = 0; i < kCount * kCount; ++i) ASSERT_EQ(matrix[i], i % kCount * kCount + i / kCount);
}

/// Vector and scalar conversions agree on every 16-bit value, and on the floats between them.
template <class Stored>
void check_conversions() {
  const Tag<float> d;
  for (uint32_t bits = 0; bits < 0x10000; ++bits) {
    const auto stored = std::bit_cast<Stored>(static_cast<uint16_t>(bits));
    const float value = stored;
    const float loaded = hn::GetLane(load(d, &stored, 1));
    ASSERT_TRUE(loaded == value || (std::isnan(loaded) && std::isnan(value))) << bits;
    Stored rounded{};
    if (!std::isfinite(value)) {
      store(hn::Set(d, value), d, &rounded, 1);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(static_cast<float>(rounded)) : rounded == value)
          << bits;
    }
    if (!std::isnormal(value)) continue;
    const float next = std::bit_cast<Stored>(static_cast<uint16_t>(bits + 1));
    for (const float share : {0.F, 0.25F, 0.5F, 0.75F}) {
      const float between = std::isfinite(next) ? value + (next - value) * share : value;
      store(hn::Set(d, between), d, &rounded, 1);
      ASSERT_EQ(rounded.bits, Stored(between).bits) << between;
    }
  }
}

inline void check_flushed_exponential() {
  const Tag<float> d;
  for (int step = -11000; step <= 11000; ++step) {
    const float x = step * 0.0107F;
    ASSERT_NEAR(hn::GetLane(exp2_flushed(d, hn::Set(d, x))) / std::exp2(double{x}), 1, 3 * 0x1p-23)
        << x;
  }
  EXPECT_EQ(hn::GetLane(exp2_flushed(d, hn::Set(d, -126.F))), 0);
  EXPECT_EQ(hn::GetLane(exp2_flushed(d, hn::Neg(hn::Inf(d)))), 0);
  EXPECT_TRUE(std::isnan(hn::GetLane(exp2_flushed(d, hn::NaN(d)))));
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels {
namespace {

class Simd : public testing::TestWithParam<Isa> {};

TEST_P(Simd, Transposes) {
  KERNELS_FOR_ISA(GetParam(), check_transpose<float>());
  KERNELS_FOR_ISA(GetParam(), check_transpose<double>());
}

TEST_P(Simd, ConvertsLikeTheScalarTypes) {
  KERNELS_FOR_ISA(GetParam(), check_conversions<Float16>());
  KERNELS_FOR_ISA(GetParam(), check_conversions<BFloat16>());
}

TEST_P(Simd, FlushedExponentialKeepsItsBound) {
  KERNELS_FOR_ISA(GetParam(), check_flushed_exponential());
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, Simd,
                         testing::ValuesIn(available_isas().begin(), available_isas().end()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace kernels
#endif
